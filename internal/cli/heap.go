package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets a heap double between collections. A gateway keeps little and passes much through, so a small heap would be
// collected hundreds of times a second. A large one is mostly JetStream's blocks, which are cheap to collect, and which
// count as live for a while after their last use, so that doubling runs away.
const (
	extraHeadroom = 48 << 20
	mostHeadroom  = 160 << 20
	leastPercent  = 25
	// leastLive keeps the percentage sane before the first collection. It also scales Go's smallest heap, of 4 MiB.
	leastLive = 8 << 20
)

// gcPercent is how far a heap may grow before its next collection. It moves in steps, since a change stops the world.
func gcPercent(live uint64) int {
	live = max(live, leastLive)
	percent := int(100 * min(live+extraHeadroom, mostHeadroom) / live)
	return max(percent/leastPercent, 1) * leastPercent
}

// paceCollector sets that percentage after each collection, until ctx ends. GOGC overrides it, and GOMEMLIMIT works beside it.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	var pace func(current int)
	pace = func(current int) {
		if ctx.Err() != nil {
			return
		}
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		percent := gcPercent(live[0].Value.Uint64())
		if percent != current {
			debug.SetGCPercent(percent)
		}
		runtime.AddCleanup(new(*byte), pace, percent)
	}
	pace(0)
}
