package journal

import (
	"bytes"
	"encoding/binary"
	"testing"
)

// FuzzAddressed: a message between gateways reaches the journal that it names with the rest intact, and never makes one past the limit.
func FuzzAddressed(f *testing.F) {
	for _, number := range []uint16{0, 1, MaxJournals, MaxJournals + 1, 1<<16 - 1} {
		f.Add(append(binary.BigEndian.AppendUint16(nil, number), "an entry"...))
	}
	f.Add([]byte{0, 1})
	f.Add([]byte{1})
	e := &Engine{journals: map[int]*journal{}}
	for number := 1; number <= MaxJournals; number++ {
		e.journals[number] = &journal{number: number}
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		j, rest := e.addressed(message)
		if len(e.journals) != MaxJournals {
			t.Fatalf("there are now %d journals", len(e.journals))
		}
		var want *journal
		for number, candidate := range e.journals {
			if bytes.HasPrefix(message, []byte{byte(number >> 8), byte(number)}) {
				want = candidate
			}
		}
		if j != want {
			t.Fatalf("%q has not reached the journal that it names, or names none and has reached one", message)
		}
		if j != nil && !bytes.Equal(rest, message[2:]) {
			t.Fatalf("the rest of %q is %q", message, rest)
		}
	})
}
