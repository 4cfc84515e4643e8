package e2e

import (
	"maps"
	"slices"
	"testing"
	"time"
)

func seconds(from, to int) interval {
	return interval{time.Duration(from) * time.Second, time.Duration(to) * time.Second}
}

// soundHistory has consumer A read two records and commit them, and then B take over and read the third.
func soundHistory() *history {
	log := []storedRecord{{1, 1000, "a"}, {2, 1000, "b"}, {3, 3000, "c"}}
	return &history{
		Lease: 20 * time.Second, Drain: time.Minute,
		Log: map[int][]storedRecord{1: slices.Clone(log)}, Ends: map[int]int{1: 4},
		Writes: []writeEvent{
			{interval: seconds(1, 4), Key: "k", Bodies: []string{"a", "b"}, Ack: span{1, 1, 2}},
			{interval: seconds(2, 4), Key: "k", Bodies: []string{"c"}, Ack: span{1, 3, 1}},
		},
		Calls: []callEvent{
			fetchAt(10, "A", 1, 1, log[:2]),
			{interval: seconds(12, 13), Kind: callCommit, Name: "A", Session: 1, Status: 200, Commits: true, Sent: map[int]mark{1: {1, 3}}},
			fetchAt(14, "B", 2, 2, log[2:]),
		},
	}
}

func fetchAt(at int, name string, session, epoch int, records []storedRecord) callEvent {
	return callEvent{
		interval: seconds(at, at+1), Kind: callFetch, Name: name, Session: session, Status: 200,
		Got:     map[int]mark{1: {epoch, records[len(records)-1].Offset + 1}},
		Records: map[int][]storedRecord{1: slices.Clone(records)},
	}
}

func describeAt(at int, checkpoint int) callEvent {
	return callEvent{interval: seconds(at, at+1), Kind: callDescribe, Status: 200, Checkpoints: map[int]int{1: checkpoint}}
}

// repeatAt has A commit nothing, and B start from the beginning.
func repeatAt(h *history, at int, more ...callEvent) {
	h.Calls = append([]callEvent{h.Calls[0], fetchAt(at, "B", 2, 2, h.Log[1])}, more...)
}

// planted is a change to soundHistory, with the one rule that it breaks and the one cause of its repeats, if any.
type planted struct {
	name, rule, cause string
	plant             func(h *history)
}

func TestChaosCheckerCatchesPlantedViolations(t *testing.T) {
	t.Parallel()
	registerAt := func(at int, name string) callEvent {
		return callEvent{interval: seconds(at, at+1), Kind: callRegister, Name: name, Session: 3, Status: 200}
	}
	for _, tc := range append([]planted{
		{"nothing", "", "", func(*history) {}},
		{"a lost record", "L1", "", func(h *history) { h.Log[1], h.Ends[1], h.Calls = h.Log[1][:2], 3, h.Calls[:2] }},
		{"a record stored twice", "S3", "", func(h *history) {
			h.Log[1], h.Ends[1] = append(h.Log[1], storedRecord{4, 3000, "c"}), 5
			h.Calls[2] = fetchAt(14, "B", 2, 2, h.Log[1][2:])
		}},
		{"a false acknowledgement", "L1", "", func(h *history) { h.Writes[1].Ack.FirstOffset = 2 }},
		{"a damaged delivery", "L1", "", func(h *history) { h.Calls[2].Records[1][0].Body = "?" }},
		{"a hole", "L2", "", func(h *history) {
			h.Log[1][2].Offset, h.Ends[1], h.Writes[1].Ack.FirstOffset, h.Calls[2].Records[1][0].Offset = 4, 5, 4, 4
		}},
		{"a missing tail", "L2", "", func(h *history) { h.Ends[1] = 5 }},
		{"time going back", "L3", "", func(h *history) { h.Log[1][1].Time, h.Calls[0].Records[1][1].Time = 3500, 3500 }},
		{"a time outside the write", "L3", "", func(h *history) { h.Writes[1].interval = seconds(4, 5) }},
		{"a key out of order", "L4", "", func(h *history) { slices.Reverse(h.Writes) }},
		{"two owners in a tenure", "G1", "", func(h *history) { h.Calls[2] = fetchAt(14, "B", 2, 1, h.Log[1][2:]) }},
		{"a read in an ended tenure", "G1", "", func(h *history) { h.Calls[0].Got[1], h.Calls[1].Sent[1] = mark{3, 3}, mark{3, 3} }},
		{"a stale commit counted", "G1", "crashed or stalled", func(h *history) {
			late := h.Calls[1]
			late.interval = seconds(50, 51)
			repeatAt(h, 40, late, describeAt(52, 3))
		}},
		{"a record never delivered", "G2", "", func(h *history) { h.Calls = h.Calls[:2] }},
		{"a checkpoint going back", "G3", "", func(h *history) { h.Calls = append(h.Calls, describeAt(20, 1)) }},

		{"a repeat with no cause", "G2", "", func(h *history) { repeatAt(h, 14) }},
		{"a repeat after a crash", "", "crashed or stalled", func(h *history) { repeatAt(h, 40) }},
		{"a repeat though the lease was renewed", "G2", "", func(h *history) {
			repeatAt(h, 40, callEvent{interval: seconds(25, 26), Kind: callHeartbeat, Session: 1, Status: 200})
		}},
		{"a repeat of what was committed before a crash", "G2", "", func(h *history) { repeatAt(h, 40, h.Calls[1]) }},
		{"a repeat after a replacement", "", "replaced", func(h *history) { repeatAt(h, 14, registerAt(12, "A")) }},
		{"a repeat after another's replacement", "G2", "", func(h *history) { repeatAt(h, 14, registerAt(12, "C")) }},
		{"a repeated cursor", "", "repeated cursor", func(h *history) {
			again := fetchAt(14, "A", 1, 1, h.Log[1])
			again.Sent = map[int]mark{1: {1, 1}}
			h.Calls = []callEvent{h.Calls[0], again}
		}},
		{"a repeated fetch with no cursor", "", "repeated cursor", func(h *history) {
			h.Calls = []callEvent{h.Calls[0], fetchAt(14, "A", 1, 1, h.Log[1])}
		}},
		{"a repeat though the cursor was past it", "G2", "", func(h *history) {
			again := fetchAt(14, "A", 1, 1, h.Log[1])
			again.Sent = map[int]mark{1: {1, 3}}
			h.Calls = []callEvent{h.Calls[0], again}
		}},
		{"a repeat in a failover", "", "Redis rewound", func(h *history) {
			repeatAt(h, 14)
			h.Faults = []faultEvent{{interval: seconds(12, 13), Rewinds: true}}
		}},
		{"a repeat before a failover, in another fault", "G2", "", func(h *history) {
			repeatAt(h, 14)
			h.Faults = []faultEvent{{interval: seconds(12, 13)}, {interval: seconds(16, 17), Rewinds: true}}
		}},
	}, slices.Concat(plantedInControl, plantedInWrites)...) {
		t.Run(tc.name, func(t *testing.T) {
			h := soundHistory()
			tc.plant(h)
			got, rules := check(h), map[string]bool{}
			for _, v := range got.Violations {
				rules[v.Rule] = true
			}
			only := func(s string) []string {
				if s == "" {
					return nil
				}
				return []string{s}
			}
			equal(t, "rules broken", slices.Sorted(maps.Keys(rules)), only(tc.rule))
			equal(t, "causes of repeats", slices.Sorted(maps.Keys(got.Repeats)), only(tc.cause))
		})
	}
}
