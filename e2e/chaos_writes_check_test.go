package e2e

import (
	"maps"
	"slices"
)

type copyAt struct {
	partition int
	storedRecord
}

// copies returns where each body is stored.
func (h *history) copies() map[string][]copyAt {
	copies := map[string][]copyAt{}
	for _, p := range slices.Sorted(maps.Keys(h.Log)) {
		for _, r := range h.Log[p] {
			copies[r.Body] = append(copies[r.Body], copyAt{p, r})
		}
	}
	return copies
}

// withAcks returns a history in which each key of a request with several has its Ack, if it is stored within the reply's spans.
func (h *history) withAcks() *history {
	placed, copies := *h, h.copies()
	placed.Writes = slices.Clone(h.Writes)
	for i, w := range h.Writes {
		for _, at := range copies[w.Bodies[0]] {
			holds := func(s span) bool {
				return s.Partition == at.partition && s.FirstOffset <= at.Offset && at.Offset+len(w.Bodies) <= s.FirstOffset+s.Count
			}
			if slices.ContainsFunc(w.Spans, holds) {
				placed.Writes[i].Ack = span{at.partition, at.Offset, len(w.Bodies)}
			}
		}
	}
	return &placed
}

// writesAreStored: the log holds what was acknowledged, where the reply said, stamped while the call lasted. It holds
// nothing twice, whatever came between the attempts.
func (c *checker) writesAreStored() {
	copies := c.copies()
	for _, body := range slices.Sorted(maps.Keys(copies)) {
		if len(copies[body]) > 1 {
			c.broke("S3", "a record is stored as %v", copies[body])
		}
	}
	for _, w := range c.Writes {
		for i, body := range w.Bodies {
			found := copies[body]
			delete(copies, body)
			acked := slices.IndexFunc(found, func(at copyAt) bool { return at.partition == w.Ack.Partition && at.Offset == w.Ack.FirstOffset+i })
			if acked < 0 {
				c.broke("L1", "record %d of a write acknowledged as %+v %v after %d retries is stored as %v", i, w.Ack, w.Spans, w.Retries, found)
				continue
			}
			if at := found[acked]; at.Time < w.Start.Milliseconds() || at.Time > w.End.Milliseconds() {
				c.broke("L3", "%v was written from %d to %d", at, w.Start.Milliseconds(), w.End.Milliseconds())
			}
		}
	}
	for _, body := range slices.Concat(c.Unanswered...) {
		delete(copies, body)
	}
	for _, body := range slices.Sorted(maps.Keys(copies)) {
		c.broke("L1", "nobody wrote %v", copies[body])
	}
}

// writesAreWhole: a write across partitions is stored in all of them or in none, and at one time. Two times would show that
// a repeat had completed it.
func (c *checker) writesAreWhole() {
	requests := map[string][]string{}
	for _, w := range c.Writes {
		if w.Request != "" {
			requests[w.Request] = append(requests[w.Request], w.Bodies...)
		}
	}
	copies := c.copies()
	for _, bodies := range slices.AppendSeq(slices.Clone(c.Unanswered), maps.Values(requests)) {
		var stored []copyAt
		for _, body := range bodies {
			if found := copies[body]; len(found) > 0 {
				stored = append(stored, found[0])
			}
		}
		apart := slices.ContainsFunc(stored, func(at copyAt) bool { return at.Time != stored[0].Time })
		if apart || len(stored) > 0 && len(stored) < len(bodies) {
			c.broke("S2", "a write of %d records is stored as %v", len(bodies), stored)
		}
	}
}

// acrossPartitions makes the three records one request, with the third under another key and in another partition.
func acrossPartitions(h *history, thirdAt int64) {
	afterSplit(h, 14)
	h.Log[2][0].Time, h.Calls[2].Records[2][0].Time = thirdAt, thirdAt
	h.Writes[1].Key = "other"
	for i := range h.Writes {
		w := &h.Writes[i]
		w.interval, w.Request, w.Ack, w.Spans = seconds(1, 4), "request", span{}, []span{{1, 1, 2}, {2, 1, 1}}
	}
}

var plantedInWrites = []planted{
	{"a write across partitions", "", "", func(h *history) { acrossPartitions(h, 1000) }},
	{"half a write completed by its repeat", "S2", "", func(h *history) { acrossPartitions(h, 3000) }},
	{"a key stored outside its reply's spans", "L1", "", func(h *history) {
		acrossPartitions(h, 1000)
		h.Writes[1].Spans[1].FirstOffset = 2
	}},
	{"an unanswered write that is not stored", "", "", func(h *history) { h.Unanswered = [][]string{{"x", "y"}} }},
	{"an unanswered write that is stored", "", "", func(h *history) { h.Writes, h.Unanswered = h.Writes[1:], [][]string{{"a", "b"}} }},
	{"half of an unanswered write", "S2", "", func(h *history) { h.Writes, h.Unanswered = h.Writes[:1], [][]string{{"c", "x"}} }},
	{"a record that nobody wrote", "L1", "", func(h *history) { h.Writes = h.Writes[:1] }},
	{"a retry stored again across a merge", "S3", "", func(h *history) {
		storedTwice(h, 1, seconds(2, 3))
		h.Changes[0].Kind = mergeChange
	}},
	{"a retry stored again across a change of canary", "S3", "", func(h *history) {
		storedTwice(h, 1, seconds(2, 3))
		h.Changes[0].Kind, h.Changes[0].MovesKeys = canaryMarked, true
	}},
}
