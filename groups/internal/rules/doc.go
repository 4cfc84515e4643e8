// Package rules decides which consumer of a group has which partition, and whose commit counts.
//
// It is pure: it has no store, clock, context or goroutine. [Apply] takes an [Input] and an [Event], and returns a
// [Result]: the new state, and the effects that package groups must carry out. Package groups defines the terms, and
// docs/architecture.md states the invariants.
//
// For example, A owns partitions 1 and 2, and B joins. That step sets 2 moving to B, so A gets no more of it. Once A has
// committed what it was given, the next step grants 2 to B. [BeginEpoch] then raises the checkpoint's epoch, and
// [ClassifyCommit] finds any later commit of A's to be stale. testdata/lessons has more such stories.
//
// To add a balancing strategy, see strategy.go.
package rules
