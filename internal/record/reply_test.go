package record_test

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"github.com/weir/weir/internal/record"
)

func stampedChunks() []record.Chunk {
	chunks := someChunks()
	packed := &chunks[1]
	packed.Stamps = []record.Stamp{{Count: 1, Time: packed.Time}, {Count: packed.Count - 1, Time: packed.Time + 300}}
	return chunks
}

func TestStampsSurviveAReply(t *testing.T) {
	want := stampedChunks()
	_, got, err := record.DecodeReply(bytes.Join(record.EncodeStampedReply([]byte("{}"), want), nil))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %d chunks, %v", len(got), err)
	}
	want[1].Stamps[0].Count++
	_, _, err = record.DecodeReply(bytes.Join(record.EncodeStampedReply([]byte("{}"), want), nil))
	if !errors.Is(err, record.ErrCorrupt) {
		t.Errorf("stamps for more records than there are gave %v", err)
	}
}

// checkStamps holds for any chunk that decodes: its stamps, if it has any, give each record one time.
func checkStamps(t *testing.T, c record.Chunk) {
	t.Helper()
	times, covered := c.Times(), 0
	for _, stamp := range c.Stamps {
		for range stamp.Count {
			covered++
			if got := times.Next(); got != stamp.Time {
				t.Fatalf("record %d has the time %d, and its stamp %d", covered, got, stamp.Time)
			}
		}
	}
	if c.Stamps != nil && covered != c.Count {
		t.Errorf("stamps cover %d records of %d", covered, c.Count)
	}
}
