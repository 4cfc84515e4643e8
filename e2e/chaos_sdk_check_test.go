package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"
)

// sdkHistory is what the SDK's users saw, and what their networks carried.
type sdkHistory struct {
	Flushed map[string]int // how many records of each key
	Handled []sdkHandling  // in order of time
	Calls   []callEvent    // Session is the consumer
	Crashes []sdkCrash
	Changes []string
	Faults  []faultEvent
	Log     map[int][]storedRecord
}

// sdkRecord is the Nth record of a key.
type sdkRecord struct {
	Key string
	N   int
}

func (r sdkRecord) body() string { return fmt.Sprintf(`{"key":%q,"n":%d}`, r.Key, r.N) }

// sdkHandling is a record for which a handler returned nil.
type sdkHandling struct {
	Consumer  int
	At        time.Duration
	Partition int
	storedRecord
}

type sdkCrash struct {
	Consumer int
	At       time.Duration
}

func (h *sdkHistory) allHandled() bool {
	bodies, flushed := map[string]bool{}, 0
	for _, e := range h.Handled {
		bodies[e.Body] = true
	}
	for _, n := range h.Flushed {
		flushed += n
	}
	return len(bodies) >= flushed
}

// checkSDK: each key's records are stored once and in order, and handled in that order, again only for a cause.
func checkSDK(h *sdkHistory) findings {
	c := &checker{history: &history{Lease: chaosLease, Faults: h.Faults}, findings: findings{Repeats: map[string]int{}}}
	stored, parsed := map[string]int{}, map[string]sdkRecord{}
	for _, p := range slices.Sorted(maps.Keys(h.Log)) {
		for _, at := range h.Log[p] {
			var r sdkRecord
			if json.Unmarshal([]byte(at.Body), &r) != nil || at.Body != (sdkRecord{r.Key, stored[r.Key]}).body() {
				c.broke("L1", "partition %d has %v, where record %d of the key belongs", p, at, stored[r.Key])
			}
			stored[r.Key], parsed[at.Body] = r.N+1, r
		}
	}
	if !maps.Equal(stored, h.Flushed) {
		c.broke("L1", "the keys have %v records, but %v were flushed", stored, h.Flushed)
	}

	next, latest := map[string]int{}, map[string]sdkHandling{}
	for _, e := range h.Handled {
		if log := h.Log[e.Partition]; e.Offset < 1 || e.Offset > len(log) || log[e.Offset-1] != e.storedRecord {
			c.broke("L1", "%+v was handled, but is not stored", e)
			continue
		}
		r := parsed[e.Body]
		if r.N > next[r.Key] {
			c.broke("order", "%+v was handled before record %d of its key", e, next[r.Key])
		}
		if first, again := latest[e.Body]; again {
			if cause := h.excuse(c, first, e); cause != "" {
				c.Repeats[cause]++
			} else {
				c.broke("G2", "%+v was handled again, for no cause, by consumer %d at %d", first, e.Consumer, e.At)
			}
		}
		next[r.Key], latest[e.Body] = max(next[r.Key], r.N+1), e
	}
	for _, body := range slices.Sorted(maps.Keys(parsed)) {
		if _, handled := latest[body]; !handled {
			c.broke("G2", "%s was never handled", body)
		}
	}
	return c.findings
}

// excuse returns the cause of a repeat, or "". Either the first consumer lost the partition before it had committed the
// record, or the second had fetched ahead and did not yet know that it had lost it.
func (h *sdkHistory) excuse(c *checker, first, again sdkHandling) string {
	held := interval{first.At, again.At}
	for _, call := range h.Calls {
		if call.Session == first.Consumer && call.Status == http.StatusOK && call.Start >= first.At && call.Checkpoints[first.Partition] > first.Offset {
			held.End = min(held.End, call.End)
		}
	}
	if cause := h.lapse(c, first.Consumer, held); cause != "" || first.Consumer == again.Consumer {
		return cause
	}
	return h.lapse(c, again.Consumer, interval{again.At, again.At})
}

// lapse says why a consumer may have lost its partitions during an interval. A dead node, a lost reply, a join, a leave
// and an emptied Redis are no reason.
func (h *sdkHistory) lapse(c *checker, consumer int, during interval) string {
	if slices.ContainsFunc(h.Crashes, func(e sdkCrash) bool { return e.Consumer == consumer && e.At <= during.End }) {
		return "crashed"
	}
	var renewed time.Duration
	for _, call := range h.Calls {
		switch {
		case call.Session != consumer:
		case call.Code == "consumer_replaced" && during.overlaps(interval{renewed, call.End + time.Second}):
			return "replaced"
		case call.Status == http.StatusOK && (call.Kind == callRegister || call.Kind == callFetch || call.Kind == callHeartbeat):
			if renewed != 0 && call.End-renewed >= chaosLease && during.overlaps(interval{renewed, call.End}) {
				return "stalled"
			}
			renewed = max(renewed, call.Start)
		}
	}
	switch {
	case during.End-renewed >= chaosLease || during.End-during.Start >= chaosDrain:
		return "stalled"
	case c.rewoundDuring(during):
		return "Redis rewound"
	}
	return ""
}

func TestSDKCheckerFindsPlantedFaults(t *testing.T) {
	t.Parallel()
	at := func(offset, n int) storedRecord { return storedRecord{Offset: offset, Body: sdkRecord{"k", n}.body()} }
	repeat := func(h *sdkHistory) { h.Handled = append(h.Handled, sdkHandling{2, 9, 1, at(2, 1)}) }
	crash := func(h *sdkHistory) { repeat(h); h.Crashes = []sdkCrash{{1, 8}} }
	for _, planted := range []struct {
		name, rule string
		plant      func(h *sdkHistory)
	}{
		{"nothing", "", func(*sdkHistory) {}},
		{"a lost write", "L1", func(h *sdkHistory) { h.Flushed["k"]++ }},
		{"a write stored twice", "L1", func(h *sdkHistory) { h.Log[1] = append(h.Log[1], at(3, 1)) }},
		{"a skipped record", "G2", func(h *sdkHistory) { h.Handled = h.Handled[:1] }},
		{"records out of order", "order", func(h *sdkHistory) { slices.Reverse(h.Handled) }},
		{"a repeat", "G2", repeat},
		{"a repeat after a crash", "", crash},
		{"a repeat of what was committed before the crash", "G2", func(h *sdkHistory) {
			crash(h)
			h.Calls = []callEvent{{interval: interval{5, 6}, Kind: callCommit, Session: 1, Status: 200, Checkpoints: map[int]int{1: 3}}}
		}},
	} {
		h := &sdkHistory{
			Flushed: map[string]int{"k": 2}, Log: map[int][]storedRecord{1: {at(1, 0), at(2, 1)}},
			Handled: []sdkHandling{{1, 3, 1, at(1, 0)}, {1, 4, 1, at(2, 1)}},
		}
		planted.plant(h)
		var rules string
		for _, v := range checkSDK(h).Violations {
			rules += v.Rule
		}
		equal(t, "rules broken by "+planted.name, rules, planted.rule)
	}
}
