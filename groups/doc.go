// Package groups shares a topic's partitions among a group's consumers, and keeps their progress.
//
// The invariants:
//
//	G1  A partition has at most one owner in a group. A commit from an earlier tenure never counts.
//	G2  Every retained record that a consumer's settings admit is delivered at least once. Joins, clean leaves, gateway
//	    restarts and an emptied Redis repeat nothing.
//	G3  A checkpoint is the next offset to read, and a commit never lowers it.
//	G4  With the sticky strategy, a change moves the fewest partitions that restore balance, and the rest never pause.
//	G5  Rebalancing follows events, never a cycle. A consumer that is silent for two heartbeat intervals is gone.
//
// The rules are pure functions: rules.go, handover.go, balance.go and tenure.go have no clock, store or goroutine. The
// Coordinator loads a state, runs a rule, and stores the result by compare-and-set, so every gateway is a coordinator
// and none is a leader. Whichever call comes next notices an expired lease.
//
// Redis says who should work on a partition. The partition's checkpoint, in JetStream, says whose commit counts: each
// new owner raises its epoch, and a cursor carries the epoch that it was made in. So commits need no Redis, and stay
// fenced when Redis is emptied or rewound.
//
// What each failure does:
//
//   - A consumer dies: its partitions move when its lease ends, and what it had not committed is repeated.
//   - A gateway dies: nothing. Work that it left half done is finished by the next call.
//   - Redis is emptied: each partition is kept, for one lease time, for the owner that its checkpoint names. That owner's
//     next fetch commits its cursor and is told to register again.
package groups
