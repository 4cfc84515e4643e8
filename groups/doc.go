// Package groups shares topics' partitions among a group's consumers, and keeps their progress.
//
// The decisions are made by the pure functions in internal/rules. This package does the I/O, waiting and retries: a
// [Coordinator] loads a group's state from Redis, applies an event, and stores the result by compare-and-set. So every
// gateway is a coordinator, and none is a leader. docs/architecture.md states the invariants, under "Groups".
//
// The package is Weir's own wiring. [Open] needs stores of internal types, so no other program can open a Coordinator. Such a
// program joins and manages groups with package client.
//
// # Terms
//
//   - lease: a consumer's registration. It ends unless the consumer's calls renew it.
//   - member: a consumer that has a lease, as the state records it.
//   - slot: the state's entry for one partition: who owns it, and where it is moving.
//   - state: a group's members and slots, in Redis. Each state has a random version.
//   - step: one run of the rules, for an event or for time passing.
//   - tenure: one owner's unbroken time with a partition. Redis names it by its grant, the version that began it.
//   - epoch: the number of a tenure, in the checkpoint. A commit counts only in the epoch that it was fetched in.
//   - checkpoint: the next offset that the group reads in a partition, with its epoch. It is in JetStream.
//   - cursor: a consumer's epoch and offset in each of its partitions, passed from one fetch to the next.
//   - hand-over: a partition's move, which waits until its owner has committed all that was delivered.
//   - claim: a consumer's request for a partition that it has picked itself.
//   - listing consumer: one with no lease token or cursor, whose heartbeats list its partitions, as in CLS.
//   - lane: default or canary. Each lane's partitions are balanced among its own consumers.
//   - threshold: an offset at which a partition changes lane or ends, and so may need another owner.
//   - barrier: an offset that an ordered group may not pass until it has read another partition far enough.
//   - plan: a group's settings and topics, at one revision of the catalog.
//   - view: a gateway's copy of a state, with its plan.
//   - pulse: the state's version and Redis's time, which tell a call whether its view is current.
//   - signal: a message that wakes waiting calls, on any gateway.
package groups
