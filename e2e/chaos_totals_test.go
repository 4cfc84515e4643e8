package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// count adds a round to the totals, which show what a run has really exercised.
func (r *round) count(found findings, totals map[string]int) {
	for _, w := range r.h.Writes {
		totals["records acknowledged"] += len(w.Bodies)
		if len(w.Spans) > 1 {
			totals["records in writes across partitions"] += len(w.Bodies)
		}
		if w.Retries > 0 {
			totals["records in repeated writes"] += len(w.Bodies)
		}
	}
	for _, f := range r.h.Faults {
		totals["fault: "+f.Name]++
	}
	for _, e := range r.h.Changes {
		totals["routing: "+string(e.Kind)]++
	}
	for _, m := range r.h.Moves {
		if !m.Claim {
			totals["partitions reset"]++
		}
	}
	for _, call := range r.h.Calls {
		if call.Kind == callClaim && call.Status != 0 {
			totals["claims: "+cmp.Or(call.Code, "won")]++
		}
		for _, records := range call.Records {
			if strings.HasSuffix(call.Name, canarySuffix) {
				totals["records read by canary consumers"] += len(records)
			} else if call.Claims != 0 {
				totals["records read by claimants"] += len(records)
			}
		}
	}
	totals["writes left unanswered"] += len(r.h.Unanswered)
	for cause, n := range found.Repeats {
		totals["records repeated: "+cause] += n
	}
	totals["calls on the group"] += len(r.h.Calls)
	totals["stale commits, by partition"] += found.Stale
}

func table(counts map[string]int) (text string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		text += fmt.Sprintf("%9d  %s\n", counts[name], name)
	}
	return text
}
