package metrics

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/log/journal"
)

var (
	journalLabels = []string{"region", "journal"}

	journalSequencer = journalDesc("sequencer", "Whether this gateway sequences the journal, and does its upkeep.")
	journalEntries   = journalDesc("entries_total", "Entries that the journal has ever stored.")
	backlogBytes     = journalDesc("backlog_bytes", "What is waiting to be flushed to segments.")
	backlogLimit     = journalDesc("backlog_limit_bytes", "The backlog above which writers wait.")
	journalSegments  = journalDesc("segments", "Segments that hold the journal's older records.")
	segmentBytes     = journalDesc("segment_bytes", "The size of one copy of those segments.")
	liveBytes        = journalDesc("live_bytes", "The part of those segments that has not expired or been deleted.")
	journalFlushes   = journalDesc("flushes_total", "Flushes to segments that this gateway made.")
	journalMerges    = journalDesc("merges_total", "Merges of segments that this gateway made.")
	checkedBytes     = journalDesc("checked_bytes_total", "Bytes of segments that this gateway read to check them for damage.")
	upkeepFailures   = journalDesc("upkeep_failures_total", "Rounds of this gateway's upkeep that failed.")
)

func journalDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("weir_journal_"+name, help, journalLabels, nil)
}

// journalWatch is a collector for one region. It reads this gateway's memory, and so needs no survey.
type journalWatch struct {
	region string
	stats  func() []journal.Stats
}

// Describe names nothing, since every region has the same series.
func (journalWatch) Describe(chan<- *prometheus.Desc) {}

// Collect gives the series of each journal that is open.
func (w journalWatch) Collect(out chan<- prometheus.Metric) {
	for _, s := range w.stats() {
		labels := []string{w.region, strconv.Itoa(s.Journal)}
		out <- flag(journalSequencer, s.Sequencer, labels...)
		out <- counted(journalEntries, s.Entries, labels...)
		out <- gauge(backlogBytes, float64(s.BacklogBytes), labels...)
		out <- gauge(backlogLimit, float64(s.BacklogLimit), labels...)
		out <- gauge(journalSegments, float64(s.Segments), labels...)
		out <- gauge(segmentBytes, float64(s.SegmentBytes), labels...)
		out <- gauge(liveBytes, float64(s.LiveBytes), labels...)
		out <- counted(journalFlushes, s.Flushes, labels...)
		out <- counted(journalMerges, s.Merges, labels...)
		out <- counted(checkedBytes, s.CheckedBytes, labels...)
		out <- counted(upkeepFailures, s.UpkeepFailures, labels...)
	}
}

func counted(desc *prometheus.Desc, value uint64, labels ...string) prometheus.Metric {
	m, err := prometheus.NewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	if err != nil {
		return prometheus.NewInvalidMetric(desc, err)
	}
	return m
}
