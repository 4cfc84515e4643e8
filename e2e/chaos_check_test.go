package e2e

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"
)

// violation is a broken invariant, named as in the architecture page.
type violation struct{ Rule, Detail string }

// findings are the checker's verdict.
type findings struct {
	Violations []violation
	Repeats    map[string]int // records delivered again, by the cause that excuses them
	Stale      int            // commits sent after their tenure had ended
}

type checker struct {
	*history
	findings
	calls     []callEvent           // by their end
	claimants map[int]bool          // by session
	releases  map[int]time.Duration // when each first tried to release
}

// check is a pure function of a history in which the group read to the end.
func check(h *history) findings {
	c := &checker{history: h.withAcks(), calls: h.byEnd(), findings: findings{Repeats: map[string]int{}}}
	c.claimants, c.releases = map[int]bool{}, map[int]time.Duration{}
	for _, call := range slices.Backward(c.calls) {
		if call.Claims != 0 {
			c.claimants[call.Session] = true
		}
		if call.Kind == callRelease {
			c.releases[call.Session] = call.Start
		}
	}
	c.writesAreStored()
	c.writesAreWhole()
	for _, p := range slices.Sorted(maps.Keys(h.Ends)) {
		c.logIsDense(p)
		c.oneOwner(p)
		c.checkpointsAreEarned(p)
		c.checkpointsRise(p)
		c.resetsHold(p)
		c.deliveredOnce(p)
	}
	c.keysArriveInOrder()
	c.lanesStayApart()
	c.claimsAreExclusive()
	return c.findings
}

func (c *checker) broke(rule, format string, args ...any) {
	c.Violations = append(c.Violations, violation{rule, fmt.Sprintf(format, args...)})
}

func (c *checker) logIsDense(p int) {
	var last storedRecord
	for _, r := range c.Log[p] {
		if r.Offset != last.Offset+1 {
			c.broke("L2", "partition %d: offset %d follows %d", p, r.Offset, last.Offset)
		}
		if r.Time < last.Time {
			c.broke("L3", "partition %d: time goes back from %d to %d at offset %d", p, last.Time, r.Time, r.Offset)
		}
		last = r
	}
	if c.Ends[p] != last.Offset+1 {
		c.broke("L2", "partition %d ends at %d, but its last record is %d", p, c.Ends[p], last.Offset)
	}
}

func (c *checker) eachDelivery(visit func(call *callEvent, p int, r storedRecord)) {
	for i := range c.calls {
		for _, p := range slices.Sorted(maps.Keys(c.calls[i].Records)) {
			for _, r := range c.calls[i].Records[p] {
				visit(&c.calls[i], p, r)
			}
		}
	}
}

// highWater answers "what is the most that had been seen before this moment?". It is fed in order of time.
type highWater struct {
	at     []time.Duration
	values []int
}

func (w *highWater) saw(at time.Duration, value int) {
	if len(w.values) == 0 || value > w.values[len(w.values)-1] {
		w.at, w.values = append(w.at, at), append(w.values, value)
	}
}

func (w *highWater) before(at time.Duration) int {
	if i := sort.Search(len(w.at), func(i int) bool { return w.at[i] >= at }); i > 0 {
		return w.values[i-1]
	}
	return 0
}

func (c *checker) epochs(p int) *highWater {
	epochs := &highWater{}
	for _, call := range c.calls {
		epochs.saw(call.End, call.Got[p].Epoch)
	}
	return epochs
}

// oneOwner: a tenure belongs to one consumer, and yields no records once a later one has begun.
func (c *checker) oneOwner(p int) {
	epochs, owners := c.epochs(p), map[int]int{}
	for _, call := range c.calls {
		at, holds := call.Got[p]
		if !holds || len(call.Records[p]) == 0 {
			continue
		}
		if owner, known := owners[at.Epoch]; known && owner != call.Session {
			c.broke("G1", "partition %d: consumers %d and %d both read in tenure %d", p, owner, call.Session, at.Epoch)
		}
		owners[at.Epoch] = call.Session
		if latest := epochs.before(call.Start); at.Epoch < latest && !c.rewoundDuring(call.interval) {
			c.broke("G1", "partition %d: consumer %d read in tenure %d at %d, when %d had begun", p, call.Session, at.Epoch, call.Start, latest)
		}
	}
}

// checkpoint returns the checkpoint that a reply shows: outright, or as the place at which a tenure starts.
func (e *callEvent) checkpoint(p int) (offset int, shown bool) {
	if at, holds := e.Got[p]; holds && at.Epoch != e.Sent[p].Epoch {
		return at.Next - len(e.Records[p]), true
	}
	offset, shown = e.Checkpoints[p]
	return offset, shown
}

// checkpointsAreEarned: each checkpoint is an offset that was sent for commit before its tenure was seen to be over,
// or one that a reset or a claim gave.
func (c *checker) checkpointsAreEarned(p int) {
	epochs, earned := c.epochs(p), map[int]time.Duration{1: 0}
	for _, m := range c.movesOf(p) {
		if since, known := earned[m.To]; !known || m.Start < since {
			earned[m.To] = m.Start
		}
	}
	for _, call := range c.calls {
		at, sent := call.Sent[p]
		if !sent || !call.Commits {
			continue
		}
		if at.Epoch < epochs.before(call.Start) {
			c.Stale++
		} else if since, known := earned[at.Next]; !known || call.Start < since {
			earned[at.Next] = call.Start
		}
	}
	for _, call := range c.calls {
		if offset, shown := call.checkpoint(p); shown {
			if since, known := earned[offset]; !known || since > call.End {
				c.broke("G1", "partition %d: a %s at %d shows checkpoint %d, which no current owner had committed", p, call.Kind, call.End, offset)
			}
		}
	}
}

// checkpointsRise: no reply shows a checkpoint below one that was shown or acknowledged before the call began, unless a
// reset or a claim may have moved it that far back in between.
func (c *checker) checkpointsRise(p int) {
	type sighting struct {
		interval
		offset int
	}
	var seen []sighting
	floor, moves := &highWater{}, c.movesOf(p)
	for _, call := range c.calls {
		offset, shown := call.checkpoint(p)
		if at, holds := call.Got[p]; !shown {
			if !holds || !call.Commits || at.Epoch != call.Sent[p].Epoch || c.rewoundDuring(call.interval) {
				continue
			}
			offset = call.Sent[p].Next
		} else if offset < floor.before(call.Start) {
			var since time.Duration
			for _, m := range moves {
				if m.Start <= call.End && m.To <= offset {
					since = max(since, m.End)
				}
			}
			for i := len(seen) - 1; i >= 0 && seen[i].End > since; i-- {
				if s := seen[i]; s.Start > since && s.End < call.Start && s.offset > offset {
					c.broke("G3", "partition %d: a %s at %d shows checkpoint %d, after %d", p, call.Kind, call.End, offset, s.offset)
					break
				}
			}
		}
		floor.saw(call.End, offset)
		seen = append(seen, sighting{call.interval, offset})
	}
}

// deliveredOnce: every record reached a consumer as it is stored, and came again only for a cause.
func (c *checker) deliveredOnce(p int) {
	stored, latest := map[int]storedRecord{}, map[int]*callEvent{}
	for _, r := range c.Log[p] {
		stored[r.Offset] = r
	}
	for i := range c.calls {
		call := &c.calls[i]
		causes := map[*callEvent]string{} // the records that two replies share have one cause
		for _, r := range call.Records[p] {
			if r != stored[r.Offset] {
				c.broke("L1", "partition %d: %v was delivered, but %v is stored", p, r, stored[r.Offset])
			}
			if earlier := latest[r.Offset]; earlier != nil {
				if _, judged := causes[earlier]; !judged {
					if causes[earlier] = c.excuse(repeat{p, r.Offset, earlier, call}); causes[earlier] == "" {
						c.broke("G2", "partition %d: offset %d went to consumer %d at %d, and for no cause to consumer %d at %d",
							p, r.Offset, earlier.Session, earlier.End, call.Session, call.End)
					}
				}
				if cause := causes[earlier]; cause != "" {
					c.Repeats[cause]++
				}
			}
			latest[r.Offset] = call
		}
	}
	for _, r := range c.Log[p] {
		if latest[r.Offset] == nil {
			c.broke("G2", "partition %d: offset %d was never delivered", p, r.Offset)
		}
	}
}
