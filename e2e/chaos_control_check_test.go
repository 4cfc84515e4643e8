package e2e

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

// changedDuring reports whether a change of routing that matters may have taken effect within an interval.
func (h *history) changedDuring(i interval, matters func(changeEvent) bool) bool {
	return slices.ContainsFunc(h.Changes, func(e changeEvent) bool { return e.overlaps(i) && matters(e) })
}

// steadyCanary returns the canary's partitions, if one was in force, unchanged, for the whole of an interval.
func (h *history) steadyCanary(i interval) (partitions []int) {
	for _, e := range h.Changes {
		if !e.aboutCanary() || e.Start > i.End {
			continue
		}
		if partitions = e.Canaries; e.End >= i.Start {
			return nil
		}
	}
	return partitions
}

// keysArriveInOrder: the first deliveries of a key's records come in the order of their writing.
func (c *checker) keysArriveInOrder() {
	type arrival struct {
		n, partition int
		write        *writeEvent
		session      int
	}
	waiting, count, arrived := map[string]arrival{}, map[string]int{}, map[string][]arrival{}
	for i, w := range c.Writes {
		for _, body := range w.Bodies {
			count[w.Key]++
			waiting[body] = arrival{n: count[w.Key], write: &c.Writes[i]}
		}
	}
	// Within a partition nothing excuses it. Between two, a canary may have moved the key, or a claim not have waited.
	mayOvertake := func(late, early arrival) bool {
		moved := c.changedDuring(interval{late.write.Start, early.write.End}, func(e changeEvent) bool {
			return e.MovesKeys || late.write.Canary && e.aboutCanary()
		})
		return late.write.Ack.Partition != early.partition && (moved || c.claimants[early.session])
	}
	c.eachDelivery(func(call *callEvent, p int, r storedRecord) {
		at, first := waiting[r.Body]
		if !first {
			return
		}
		delete(waiting, r.Body)
		at.partition, at.session = p, call.Session
		key := at.write.Key
		if i := slices.IndexFunc(arrived[key], func(early arrival) bool { return early.n > at.n && !mayOvertake(at, early) }); i >= 0 {
			c.broke("L4", "record %d of key %s first came from partition %d at %d, after its record %d from partition %d",
				at.n, key, p, call.End, arrived[key][i].n, arrived[key][i].partition)
		}
		arrived[key] = append(arrived[key], at)
	})
}

// lanesStayApart: each record is stored in its lane, and crosses to the other's consumers only by the group's fallback.
func (c *checker) lanesStayApart() {
	writes := map[string]*writeEvent{}
	for i, w := range c.Writes {
		if lane := c.steadyCanary(w.interval); lane != nil && w.Canary != slices.Contains(lane, w.Ack.Partition) {
			c.broke("lanes", "a write to key %s went to partition %d, while the canary had %v", w.Key, w.Ack.Partition, lane)
		}
		for _, body := range w.Bodies {
			writes[body] = &c.Writes[i]
		}
	}
	c.eachDelivery(func(call *callEvent, p int, r storedRecord) {
		switch w, canary := writes[r.Body], strings.HasSuffix(call.Name, canarySuffix); {
		case w == nil:
		case canary && !w.Canary:
			c.broke("lanes", "partition %d: %s got production record %d at %d", p, call.Name, r.Offset, call.End)
		case !canary && w.Canary && c.Hold && c.steadyCanary(interval{w.Start, call.End}) != nil:
			c.broke("lanes", "partition %d: %s got held canary record %d at %d", p, call.Name, r.Offset, call.End)
		}
	})
}

// claimsAreExclusive: a claimant reads only what it has claimed, a partition has one claimant, and a refusal names one.
func (c *checker) claimsAreExclusive() {
	var asked, won []*callEvent
	released, lastAlive := map[int]interval{}, map[int]time.Duration{}
	for i := range c.calls {
		call := &c.calls[i]
		ok := call.Status == http.StatusOK
		switch call.Kind {
		case callClaim:
			if asked = append(asked, call); ok {
				won = append(won, call)
			}
		case callRelease:
			if ok {
				released[call.Session] = call.interval
			}
		case callFetch:
			// A claimant never registers twice, so until its first release a renewal shows that its claim stands.
			if ok && !c.triedRelease(call) {
				lastAlive[call.Session] = call.Start
			}
			for p := range call.Records {
				over, gone := released[call.Session]
				gone = gone && over.End < call.Start && !c.rewoundDuring(call.interval)
				if c.claimants[call.Session] && (p != call.Claims || gone) {
					c.broke("claims", "partition %d: %s read it at %d with no claim", p, call.Name, call.End)
				}
			}
		default:
		}
	}
	for _, call := range asked {
		named := func(o *callEvent) bool {
			return o.Name == call.Owner && o.Name != call.Name && o.Claims == call.Claims && o.Start <= call.End
		}
		if call.Code == "partition_taken" && !slices.ContainsFunc(asked, named) {
			c.broke("claims", "partition %d: %s was refused in favour of %q, which had not claimed it", call.Claims, call.Name, call.Owner)
		}
	}
	for i, a := range won {
		for _, b := range won[i+1:] {
			both := interval{a.Start, b.End}
			// A claim lapses when its partition passes to the other lane.
			if a.Claims == b.Claims && a.Session != b.Session && lastAlive[a.Session] > b.End && !c.rewoundDuring(both) &&
				c.steadyLanes(both, a.Claims) {
				c.broke("claims", "partition %d: %s and %s had both claimed it at %d", a.Claims, a.Name, b.Name, b.End)
			}
		}
	}
}

func (c *checker) triedRelease(call *callEvent) bool {
	first, tried := c.releases[call.Session]
	return tried && first <= call.Start
}

// steadyLanes reports whether a claim on a partition could not have lapsed within an interval.
func (c *checker) steadyLanes(i interval, p int) bool {
	return !c.changedDuring(i, changeEvent.aboutCanary) && !slices.Contains(c.steadyCanary(i), p)
}

// movesOf returns what may have moved a partition's checkpoint back, each with the time in which it could.
func (c *checker) movesOf(p int) (moves []moveEvent) {
	for _, m := range c.Moves {
		if m.Partition != p {
			continue
		}
		for _, f := range c.Faults {
			if m.Claim && f.Rewinds && f.overlaps(m.interval) {
				m.End = max(m.End, f.End+c.Lease) // Redis may bring the claim back.
			}
		}
		moves = append(moves, m)
	}
	return moves
}

// resetsHold: once a reset is acknowledged, the tenures before it yield no records, and their commits do not count.
func (c *checker) resetsHold(p int) {
	moves, epochs := c.movesOf(p), c.epochs(p)
	commits := map[int][]*callEvent{}
	for i := range c.calls {
		if call := &c.calls[i]; call.Commits {
			commits[call.Sent[p].Next] = append(commits[call.Sent[p].Next], call)
		}
	}
	for _, call := range c.calls {
		var reset *moveEvent
		for i, m := range moves {
			if !m.Claim && m.End < call.Start {
				reset = &moves[i]
			}
		}
		if reset == nil {
			continue
		}
		ended := epochs.before(reset.Start)
		if len(call.Records[p]) > 0 && call.Got[p].Epoch <= ended && !c.rewoundDuring(call.interval) {
			c.broke("reset", "partition %d: consumer %d read in tenure %d at %d, after a reset", p, call.Session, call.Got[p].Epoch, call.End)
		}
		offset, shown := call.checkpoint(p)
		put := func(m moveEvent) bool { return m.To == offset && m.overlaps(interval{reset.Start, call.End}) }
		committed := func(o *callEvent) bool { return o.Sent[p].Epoch > ended && o.Start <= call.End }
		if shown && !slices.ContainsFunc(moves, put) && !slices.ContainsFunc(commits[offset], committed) {
			c.broke("reset", "partition %d: a %s at %d shows checkpoint %d, which undoes a reset to %d", p, call.Kind, call.End, offset, reset.To)
		}
	}
}

// movedBack: a reset, or a claim with an offset, began a tenure at or before the record between its two deliveries.
func movedBack(byClaim bool) func(*checker, repeat, interval) bool {
	return func(c *checker, r repeat, _ interval) bool {
		return r.first.Got[r.partition].Epoch != r.again.Got[r.partition].Epoch &&
			slices.ContainsFunc(c.movesOf(r.partition), func(m moveEvent) bool {
				return m.Claim == byClaim && m.To <= r.offset && m.overlaps(interval{r.first.Start, r.again.End})
			})
	}
}
