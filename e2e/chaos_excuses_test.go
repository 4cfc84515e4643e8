package e2e

import (
	"net/http"
	"slices"
)

// repeat is a record that came in two replies.
type repeat struct {
	partition, offset int
	first, again      *callEvent
}

// passedBy reports whether a call's cursor lies beyond the record. One from before the tenure, or none, asks for all that
// follows the checkpoint, whatever its offset.
func (r repeat) passedBy(call callEvent) bool {
	sent := call.Sent[r.partition]
	return sent.Next > r.offset && sent.Epoch >= r.first.Got[r.partition].Epoch
}

// excuses are the causes that G2 allows. Apart from a checkpoint moved back, each concerns the consumer that had
// the record first, and the time for which it held the record uncommitted.
// A dead node, a lost reply, a join, a leave and an emptied Redis are not among them.
var excuses = []struct {
	cause   string
	applies func(c *checker, r repeat, held interval) bool
}{
	{"reset", movedBack(false)},
	{"claim with an offset", movedBack(true)},
	{"repeated cursor", (*checker).cursorRepeated},
	{"replaced", (*checker).replaced},
	{"crashed or stalled", (*checker).stalled},
	{"Redis rewound", (*checker).rewound},
}

// excuse returns the cause of a repeat, or "".
func (c *checker) excuse(r repeat) string {
	held := interval{r.first.Start, r.again.End}
	for _, call := range c.calls {
		answered := call.Status == http.StatusOK || call.Status == http.StatusGone || call.Status == http.StatusConflict
		if call.Session == r.first.Session && call.Commits && answered && call.Start >= r.first.End && r.passedBy(call) {
			held.End = min(held.End, call.End)
			break
		}
	}
	for _, e := range excuses {
		if e.applies(c, r, held) {
			return e.cause
		}
	}
	return ""
}

// cursorRepeated: the consumer asked for the record again, or a paused node woke up to an old fetch that did.
func (c *checker) cursorRepeated(r repeat, held interval) bool {
	return slices.ContainsFunc(c.calls, func(call callEvent) bool {
		if call.Kind != callFetch || call.Session != r.first.Session || r.passedBy(call) {
			return false
		}
		if call.Start >= r.first.End {
			return call.Start <= held.End
		}
		return call.Status == 0 && slices.ContainsFunc(c.Faults, func(f faultEvent) bool {
			return f.Paused == call.Node+1 && f.overlaps(call.interval) && f.overlaps(held)
		})
	})
}

// replaced: another consumer registered the name, or the consumer was told that one had.
func (c *checker) replaced(r repeat, held interval) bool {
	return slices.ContainsFunc(c.calls, func(call callEvent) bool {
		if call.Session == r.first.Session {
			return call.Code == "consumer_replaced" && call.overlaps(held)
		}
		return call.Kind == callRegister && call.Name == r.first.Name && call.overlaps(held)
	})
}

// stalled: the consumer let a lease time pass with no renewal, or a drain time with no commit.
func (c *checker) stalled(r repeat, held interval) bool {
	renewed := held.Start
	for _, call := range c.calls {
		renews := call.Status == http.StatusOK && (call.Kind == callFetch || call.Kind == callHeartbeat)
		if call.Session == r.first.Session && renews && call.Start >= held.Start && call.End <= held.End {
			if call.End-renewed >= c.Lease {
				return true
			}
			renewed = call.Start
		}
	}
	return held.End-renewed >= c.Lease || held.End-held.Start >= c.Drain
}

// rewound: the partition changed hands while Redis was going back.
func (c *checker) rewound(r repeat, held interval) bool {
	return r.first.Got[r.partition].Epoch != r.again.Got[r.partition].Epoch && c.rewoundDuring(held)
}

// rewoundDuring allows a lease time after a failover, which is how long the leases that it revived can last.
func (c *checker) rewoundDuring(i interval) bool {
	return slices.ContainsFunc(c.Faults, func(f faultEvent) bool {
		return f.Rewinds && i.overlaps(interval{f.Start, f.End + c.Lease})
	})
}
