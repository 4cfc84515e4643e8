package sample_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/sample"
)

func TestTheSeedFixesTheRecords(t *testing.T) {
	first := sample.New(1).Lines(100)
	if !bytes.Equal(first, sample.New(1).Lines(100)) || bytes.Equal(first, sample.New(2).Lines(100)) {
		t.Error("records must be the same for one seed, and differ between seeds")
	}
}

// Benchmarks on these records mean something only while they are as large as real logs, and compress no better.
func TestRecordsResembleRealLogs(t *testing.T) {
	const count = 10_000
	var (
		g           = sample.New(1)
		builder     record.Builder
		raw, stored int
	)
	for seq := 1; seq <= count; seq++ {
		body := g.Append(nil)
		var fields struct{ Seq int }
		if err := json.Unmarshal(body, &fields); err != nil || fields.Seq != seq {
			t.Fatalf("record %d is %s: %v", seq, body, err)
		}
		builder.Add(&record.Record{Body: body})
	}
	for _, f := range builder.Frames() {
		raw, stored = raw+f.Size, stored+len(f.Data)
	}
	t.Logf("%.1f bytes a record, %.1f stored", float64(raw)/count, float64(stored)/count)
	if raw < 230*count || raw > 250*count || stored < 17*count || stored > 24*count {
		t.Error("want 230 to 250 bytes a record, and 17 to 24 stored")
	}
}
