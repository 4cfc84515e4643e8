package rules

import (
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

// The rules that find a record which crashes its consumers. A crash is a tenure that ends in an expiry or a replacement, with
// records uncommitted. The slot notes it, and the next tenure's BeginEpoch counts it in the checkpoint, so it counts once.

const (
	// crashesToSuspect is how many in a row, over the same records, have those delivered one at a time.
	crashesToSuspect = 2
	// MaxDeadLettersInARow is how many a group makes with no commit between. After that its consumers are at fault.
	MaxDeadLettersInARow = 3
)

// noteCrash marks the slots of a consumer that has died, unless it may have fallen silent because Weir was away.
func (s *step) noteCrash(name string) {
	m := s.Members[name]
	lastSeen := s.Deadlines[name].Add(-m.Timeout)
	if !s.Settings.CountCrashes || m.Listing || s.Now.Add(-s.ServingFor) > lastSeen {
		return
	}
	for key, slot := range s.next.Slots {
		if slot.Owner == name && slot.Grant == s.Slots[key].Grant && s.Delivered[key] != 0 {
			slot.Crashed, slot.CrashedAt = slot.Grant, s.Delivered[key]
			s.next.Slots[key] = slot
		}
	}
}

// countCrash returns what is known once the checkpoint's tenure has given way to the slot's.
func countCrash(cp Checkpoint, slot groupstate.Slot) groupstate.Crashes {
	c := cp.Crashes
	if cp.Offset >= c.Until || slot.StartAt != 0 {
		c = groupstate.Crashes{DeadLetters: c.DeadLetters, DeadLetteredAt: c.DeadLetteredAt}
	}
	crashed := slot.Crashed != "" && slot.Crashed == cp.Grant && slot.CrashedAt > cp.Offset && slot.StartAt == 0
	alone := slot.CrashedAt - 1
	switch {
	case !crashed:
	case c.Count == 0:
		c.Count, c.Until = 1, slot.CrashedAt
	case c.Count < crashesToSuspect:
		c.Count, c.Until = c.Count+1, min(c.Until, slot.CrashedAt)
	case c.Suspect == alone:
		c.Failures++
	default:
		c.Suspect, c.Failures = alone, 1
	}
	return c
}

// Singly reports whether the records at a checkpoint are to be delivered one at a time.
func Singly(cp Checkpoint) bool {
	return cp.Crashes.Count >= crashesToSuspect && cp.Offset < cp.Crashes.Until
}

// Failures is how often an uncommitted record has crashed a consumer that was given it alone.
func Failures(cp Checkpoint) int {
	if !Singly(cp) || cp.Crashes.Suspect < cp.Offset {
		return 0
	}
	return cp.Crashes.Failures
}

// DeadLettersInARow counts those that a group has made for crashes since its last commit, and gives the time of that.
func DeadLettersInARow(checkpoints []Checkpoint) (count int, lastCommit record.Millis) {
	for _, cp := range checkpoints {
		lastCommit = max(lastCommit, cp.LastCommit())
	}
	for _, cp := range checkpoints {
		if cp.Crashes.DeadLetteredAt > lastCommit {
			count += cp.Crashes.DeadLetters
		}
	}
	return count, lastCommit
}

// PassSuspect returns the checkpoint after its suspect has been dead-lettered. The owner goes on from there in a new epoch.
func PassSuspect(cp Checkpoint, lastCommit, now record.Millis) Checkpoint {
	c := &cp.Crashes
	if c.DeadLetteredAt <= lastCommit {
		c.DeadLetters = 0
	}
	c.DeadLetters++
	c.DeadLetteredAt = max(now, lastCommit+1)
	cp.Offset = c.Suspect + 1
	c.Suspect, c.Failures = 0, 0
	return Restart(cp)
}
