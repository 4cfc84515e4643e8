package groups

import (
	"bytes"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// FuzzDeadLetter: a dead letter gives back its record's metadata, its topic and its group, whatever headers the writer had set.
func FuzzDeadLetter(f *testing.F) {
	f.Add("trace", []byte("abc"), "logs", "indexer", "it is not JSON")
	f.Add(api.TopicHeader, []byte("another"), "logs", "indexer", "\xff")
	f.Add(api.ReasonHeader, []byte{}, "", "", "")
	f.Fuzz(func(t *testing.T, name string, value []byte, topic, group, reason string) {
		written := record.Record{Meta: record.AppendHeader(nil, record.MetaHeader{Name: []byte(name), Value: value})}
		if _, _, _, is := original(&written); is {
			t.Fatal("a record with one header was taken for a dead letter")
		}
		var at api.Position
		at.Topic = topic
		got, gotTopic, gotGroup, is := original(deadLetter(&written, at, group, reason))
		if !is || gotTopic != topic || gotGroup != group || !bytes.Equal(got.Meta, written.Meta) {
			t.Fatalf("%q came back as %q, of topic %q and group %q (%t)", written.Meta, got.Meta, gotTopic, gotGroup, is)
		}
	})
}
