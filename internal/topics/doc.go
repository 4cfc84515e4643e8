// Package topics keeps a region's logsets and topics, and the partitioned log beneath them.
//
// Logsets and topics are documents in the region's catalog. Each partition is a JetStream stream of batches, made at
// its first append. JetStream is the authority on both; all that a Service holds is a cache.
//
// The log's invariants:
//
//	L1  An acknowledged record is on disk, and is read back whole until retention removes it.
//	L2  A partition's offsets are 1, 2, 3, … with no hole, and are never used twice.
//	L3  A record's time is when Weir received it, and never decreases within a partition.
//	L4  Records with one key, written one after another, reach an ordered group in that order.
//
// A batch is numbered from the one before it and published on condition that that one is still the last, so L2 and L3
// hold however many gateways append at once. A marker is a batch with no records. Retention leaves one behind so that a
// stream is never empty, and a reader that waits for a time asks for one to prove that nothing older is still to come.
package topics
