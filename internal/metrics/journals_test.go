package metrics

import (
	"fmt"
	"maps"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/log/journal"
)

func TestEachJournalHasItsOwnSeries(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(journalWatch{"east", func() []journal.Stats {
		return []journal.Stats{{Journal: 1}, {
			Journal: 2, Sequencer: true, Entries: 2, BacklogBytes: 3, BacklogLimit: 4, Segments: 5, SegmentBytes: 6, LiveBytes: 7,
			Flushes: 8, Merges: 9, UpkeepFailures: 10, CheckedBytes: 11,
		}}
	}}, journalWatch{"west", func() []journal.Stats { return []journal.Stats{{Journal: 2}} }})
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, family := range families {
		if len(family.GetMetric()) != 3 {
			t.Errorf("%s has %d series, want 3", family.GetName(), len(family.GetMetric()))
		}
		for _, m := range family.GetMetric() {
			if labels := m.GetLabel(); labels[0].GetValue() == "2" && labels[1].GetValue() == "east" {
				got[family.GetName()] = fmt.Sprint(family.GetType(), " ", m.GetGauge().GetValue()+m.GetCounter().GetValue())
			}
		}
	}
	want := map[string]string{
		"weir_journal_sequencer": "GAUGE 1", "weir_journal_entries_total": "COUNTER 2", "weir_journal_backlog_bytes": "GAUGE 3",
		"weir_journal_backlog_limit_bytes": "GAUGE 4", "weir_journal_segments": "GAUGE 5", "weir_journal_segment_bytes": "GAUGE 6",
		"weir_journal_live_bytes": "GAUGE 7", "weir_journal_flushes_total": "COUNTER 8", "weir_journal_merges_total": "COUNTER 9",
		"weir_journal_upkeep_failures_total": "COUNTER 10", "weir_journal_checked_bytes_total": "COUNTER 11",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
