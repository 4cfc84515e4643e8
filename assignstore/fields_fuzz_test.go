package assignstore

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/record"
)

// FuzzFields: a group's fields in Redis are read back as they were written, whatever a user's name or filter holds, and
// whatever is read from a damaged field can be written and read again.
func FuzzFields(f *testing.F) {
	f.Add("a@canary", `op_eq(v("{a}"), "b c")`, uint32(1), "m:a", `L 5 {"lease":"L","timeout":5}`)
	f.Add("m:", "\u2028<", uint32(0), "s:t.7", `G- {"owner":"a","grant":"G","moving_to":"b"}`)
	for _, field := range []string{notesField, "d:a", "f:a", "x:t.1", "x:", "s:."} {
		f.Add("a", "", uint32(1<<32-1), field, "1 2")
	}
	f.Fuzz(func(t *testing.T, name, query string, partition uint32, field, value string) {
		name, query = strings.ToValidUTF8(name, "?"), strings.ToValidUTF8(query, "?") // Both are checked on arrival.
		s := Snapshot{
			State: State{}.Clone(), Deadlines: map[string]record.Millis{}, Fetched: map[string]record.Millis{},
			Delivered: map[record.PartitionKey]record.Offset{},
		}
		if readRest(&s, field, value) != nil || readState(&s.State, field, value) != nil {
			s.State = State{}.Clone()
		}
		// Leases and grants are Weir's own random text, which is all that may stand before the JSON.
		maps.DeleteFunc(s.Members, func(_ string, m Member) bool { return strings.Contains(m.Lease, "{") })
		maps.DeleteFunc(s.Slots, func(_ record.PartitionKey, slot Slot) bool { return strings.Contains(string(slot.Grant), "{") })
		s.Members[name] = Member{Lease: "LEASE", Timeout: time.Duration(partition), Query: query}
		s.Slots[record.PartitionKey{Topic: "topic", Partition: record.PartitionID(partition)}] = Slot{Owner: name, Grant: "GRANT", MovingTo: query}

		back := State{}.Clone()
		read := func(field, value string) {
			if err := readState(&back, field, value); err != nil {
				t.Fatalf("%q = %q: %v", field, value, err)
			}
		}
		for name, m := range s.Members {
			read(memberField+name, encodeMember(m))
		}
		for key, slot := range s.Slots {
			read(slotField+partitionName(key), encode(stamp(slot), slot))
		}
		if !maps.Equal(back.Members, s.Members) || !maps.Equal(back.Slots, s.Slots) {
			t.Fatalf("%+v came back as %+v", s.State, back)
		}
	})
}

// FuzzPulse: a reply that is taken has a timeout just if its lease holds, and loses nothing by being written out and read again.
func FuzzPulse(f *testing.F) {
	f.Add("V 1798176800000 1798176830000 30000 FETCH 7 1798176801000")
	f.Add(" 1798176800000 0 0  0 0")
	f.Add("V 1 2 9223372036855 FETCH 0 0")
	f.Add("V 1 soon 3 FETCH 0 0")
	f.Add("V 1")
	f.Fuzz(func(t *testing.T, reply string) {
		p, err := parsePulse(strings.Split(reply, " "))
		if err != nil {
			return
		}
		if p.Alive != (p.Timeout > 0) {
			t.Fatalf("took %+v", p)
		}
		asking := p.Now
		if p.Asking {
			asking++
		}
		written := fmt.Sprintf("%s %d %d %d %s %d %d", p.Version, p.Now, p.Due, p.Timeout.Milliseconds(), p.Fetch, p.Ask, asking)
		if again, err := parsePulse(strings.Split(written, " ")); err != nil || again != p {
			t.Fatalf("%+v came back as %+v, %v", p, again, err)
		}
	})
}
