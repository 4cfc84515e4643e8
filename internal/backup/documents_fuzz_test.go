package backup

import (
	"errors"
	"testing"

	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/log/journal"
)

// FuzzArchivedCheckpoint: a checkpoint of either version can be stored under the key that it was read from.
func FuzzArchivedCheckpoint(f *testing.F) {
	f.Add("group.topic.1", []byte(groupstate.Checkpoint{Offset: 5, Epoch: 2}.Encode()))
	f.Add("group.topic.65536", []byte(`{"offset":5,"epoch":2}`))
	f.Fuzz(func(t *testing.T, text string, value []byte) {
		if key, err := parseCheckpointKey(text); err == nil {
			if again, err := parseCheckpointKey(key.String()); err != nil || again != key {
				t.Fatalf("%v came back as %v, %v", key, again, err)
			}
		}
		for _, v := range []int{snapshotsVersion, version} {
			r := &restore{}
			r.Version = v
			cp, err := r.decodeCheckpoint(value)
			if err != nil {
				continue
			}
			if again, err := groupstate.DecodeCheckpoint(cp.Encode(), 1); err != nil || again.Offset != cp.Offset || again.Epoch != cp.Epoch {
				t.Fatalf("%+v of version %d came back as %+v, %v", cp, v, again, err)
			}
		}
	})
}

// FuzzArchivedLayout: a topic that is taken is unpacked, and lies on a journal that can exist.
func FuzzArchivedLayout(f *testing.F) {
	f.Add([]byte(`{"id":"l","journal":2}`), []byte(`{"id":"t","parent":"l","even":4}`))
	f.Add([]byte(`{"id":"l","journal":-1}`), []byte(`{"id":"t","parent":"l","even":1000000000}`))
	f.Add([]byte(`null`), []byte(`{"partitions":[{"id":1,"first":"00000000000000000000000000000000"}]}`))
	f.Fuzz(func(t *testing.T, logset, topic []byte) {
		l, err := newLayout(func(put putFunc) error {
			return errors.Join(put(logsetKind+".l", logset), put(topicKind+".t", topic))
		})
		if err != nil {
			return
		}
		if number := l.journalOf("t"); number < 1 || number > journal.MaxJournals || l.topics["t"].Even != 0 {
			t.Fatalf("took %+v on journal %d", l.topics["t"], number)
		}
	})
}
