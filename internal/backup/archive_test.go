package backup

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/journal/state"
)

// snapshotFrames writes all but the end of an archive of version 1.
func snapshotFrames(a *writer) error {
	return errors.Join(
		a.json(manifestFrame, Manifest{Version: snapshotsVersion, ID: "id"}),
		a.frame(tableFrame, []byte(controlTable)), a.entry("tenant.1", []byte(`{"name":"a b"}`)),
		a.frame(chunkFrame, []byte("a")), a.json(logFrame, logEntry{Name: "local_t_2"}), a.frame(dropFrame, []byte("local_t_2")),
		a.frame(chunkFrame, []byte("disowned")), a.frame(dropFrame, nil),
		a.frame(chunkFrame, []byte("kept")), a.json(logFrame, logEntry{Name: "local_t_1"}),
	)
}

func oneTopic() topicState {
	return topicState{region: "local", id: "t", topic: &state.Topic{
		Pieces: []state.Piece{{Segment: "0-A", Offset: 1, Length: 3, IndexLength: 1}}, Partitions: []*state.Partition{nil, {Start: 1, End: 3}},
	}}
}

// segmentFrames writes all but the end of an archive of version 2.
func segmentFrames(a *writer) error {
	return errors.Join(
		a.json(manifestFrame, Manifest{Version: version, ID: "id", Regions: []string{"local"}}),
		a.frame(tableFrame, []byte(controlTable)), a.entry("tenant.1", []byte(`{"name":"a b"}`)),
		a.segment("0-A", []byte("kept")), a.state(oneTopic()),
	)
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	for _, frames := range []func(*writer) error{snapshotFrames, segmentFrames} {
		var out bytes.Buffer
		a := newWriter(&out)
		if err := errors.Join(frames(a), a.finish()); err != nil {
			t.Fatal(err)
		}
		whole := out.Bytes()
		c, err := scan(bytes.NewReader(whole))
		if err != nil || c.Tenants != 1 || c.Partitions != 1 || len(c.logs)+len(c.segments) != 1 {
			t.Fatalf("the whole archive gave %+v, %v", c, err)
		}
		records := c.segments["0-A"]
		if c.Version == snapshotsVersion {
			records = c.logs[0].chunks
		}
		if got := string(whole[records.from+headSize : records.to]); got != "kept" {
			t.Fatalf("the records of version %d are %q", c.Version, got)
		}
		for i := range whole {
			changed := slices.Clone(whole)
			changed[i] ^= 1
			for what, bad := range map[string][]byte{"cut": whole[:i], "changed": changed, "added": append(slices.Clone(whole), 0)} {
				if _, err := Verify(bytes.NewReader(bad)); api.CodeOf(err) != api.InvalidArgument {
					t.Fatalf("version %d, %s at byte %d: got %v", c.Version, what, i, err)
				}
			}
		}
	}
}

func TestATopicWhoseRecordsAreNotInTheArchiveIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*topicState){
		"nothing":          func(*topicState) {},
		"a second state":   func(s *topicState) { s.id = "t" },
		"another region":   func(s *topicState) { s.region = "east" },
		"no such segment":  func(s *topicState) { s.topic.Pieces[0].Segment = "0-B" },
		"a piece too long": func(s *topicState) { s.topic.Pieces[0].Length++ },
		"no pieces":        func(s *topicState) { s.topic.Pieces = nil },
		"a tail":           func(s *topicState) { s.topic.Partitions[1].Tail = make([]state.Batch, 1) },
		"format 1":         func(s *topicState) { s.topic.Partitions[1].Format1End = 2 },
	} {
		second := oneTopic()
		second.id = "u"
		spoil(&second)
		var out bytes.Buffer
		a := newWriter(&out)
		if err := errors.Join(segmentFrames(a), a.state(second), a.finish()); err != nil {
			t.Fatal(err)
		}
		_, err := Verify(&out)
		if refused := api.CodeOf(err) == api.InvalidArgument; refused != (name != "nothing") {
			t.Errorf("with %s wrong: got %v", name, err)
		}
	}
}
