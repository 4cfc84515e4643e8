package journal

import (
	"errors"
	"slices"

	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/record"
)

// ownEntry follows the sequencer's tries to store some requests as one entry. The journal's mutex guards it.
//
// A conflict does not prove that a try was not stored: a leader that has been replaced, and does not know it yet, hears the
// publish too, and may refuse it before the real one takes it. So the requests go into a later entry only once the place
// that they were published for is known to hold another. Until then they are published for the same place, which holds one at most.
type ownEntry struct {
	open     state.Seq     // the place of the tries, until its entry has been applied; otherwise zero
	ids      []uint64      // of the tries for that place
	earliest record.Millis // of their times
	outcomes []state.Outcome
}

var errOvertaken = errors.New("a snapshot has overtaken the entry")

// try notes an entry that is about to be published.
func (o *ownEntry) try(entry *state.Entry) {
	if o.open == 0 || entry.Time < o.earliest {
		o.earliest = entry.Time
	}
	o.open, o.ids = entry.Seq, append(o.ids, entry.ID)
}

// noteApplied is told of every entry, whoever applies it. A nil ownEntry has no tries.
func (o *ownEntry) noteApplied(entry *state.Entry, outcomes []state.Outcome) {
	if o == nil || entry.Seq != o.open {
		return
	}
	if slices.Contains(o.ids, entry.ID) {
		o.outcomes = outcomes
	}
	o.open, o.ids = 0, nil
}

// noteLoaded is told of a snapshot that replaces the state. One that holds a try has reached its time.
func (o *ownEntry) noteLoaded(s *state.State) {
	if o != nil && o.overtaken(s) && s.Time < o.earliest {
		o.open, o.ids = 0, nil
	}
}

// overtaken reports whether a state has got past the tries' place without applying its entry, so that their fate cannot be known.
func (o *ownEntry) overtaken(s *state.State) bool { return o.open != 0 && s.Seq >= o.open }
