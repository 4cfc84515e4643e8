package state

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/weir/weir/internal/codec/wire"
)

// The targets add the checksum themselves, since hardly any input would get past it.

func FuzzEntry(f *testing.F) {
	base, _ := played(1, 20)
	snapshot := base.Encode()
	_, messages := played(1, 40)
	imported := &Entry{Requests: []Request{&Import{ID: "imported", Topic: &Topic{Partitions: []*Partition{nil, {Start: 2, End: 5, Format1End: 5}}}}}}
	for _, message := range append(messages[20:], imported.Encode(0)) {
		f.Add(message[entryPrefix : len(message)-wire.ChecksumSize])
	}
	f.Fuzz(func(t *testing.T, directory []byte) {
		_, _ = DecodeEntry(directory) // It must not panic.
		message := binary.BigEndian.AppendUint32([]byte{entryVersion}, uint32(len(directory)+wire.ChecksumSize))
		e, err := DecodeEntry(wire.AppendChecksum(append(message, directory...), entryPrefix))
		if err != nil {
			return
		}
		s, err := Decode(snapshot)
		if err != nil {
			t.Fatal(err)
		}
		e.Seq, e.Prev = s.Seq+1, s.LastID
		outcomes, err := s.Apply(e)
		if err != nil || len(outcomes) != len(e.Requests) {
			t.Fatalf("%d requests gave %d outcomes and %v", len(e.Requests), len(outcomes), err)
		}
	})
}

func FuzzSnapshot(f *testing.F) {
	for _, entries := range []int{0, 3, 30} {
		s, _ := played(2, entries)
		snapshot := s.Encode()
		f.Add(snapshot[1 : len(snapshot)-wire.ChecksumSize])
	}
	_, messages := played(2, 40)
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = Decode(body) // It must not panic.
		s, err := Decode(wire.AppendChecksum(append([]byte{snapshotVersion}, body...), 1))
		if err != nil {
			return
		}
		once := restored(t, s)
		if !bytes.Equal(restored(t, once).Encode(), once.Encode()) {
			t.Fatal("a snapshot changes each time that it is restored")
		}
		for _, message := range messages[30:] {
			e, _ := DecodeEntry(message)
			e.Seq, e.Prev = s.Seq+1, s.LastID
			if _, err := s.Apply(e); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestEveryAlteredByteIsNoticed(t *testing.T) {
	t.Parallel()
	s, messages := played(3, 10)
	alter := func(what string, data []byte, decode func([]byte) error) {
		for i := range data {
			altered := slices.Clone(data)
			altered[i] ^= 0x10
			if decode(altered) == nil || decode(data[:i]) == nil {
				t.Fatalf("%s that is altered or cut at byte %d is read", what, i)
			}
		}
	}
	alter("an entry", messages[9], func(data []byte) error {
		_, err := DecodeEntry(data)
		return err
	})
	alter("a snapshot", s.Encode(), func(data []byte) error {
		_, err := Decode(data)
		return err
	})
}
