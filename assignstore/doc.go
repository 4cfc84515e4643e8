// Package assignstore stores who holds which partition, and how far each group has got. It knows no rules.
//
// Leases are in Redis, which decides who should work. Redis may forget everything, or rewind at a failover; consumers
// then register again. Checkpoints are in JetStream, which decides whose commit counts, and forgets nothing.
//
// A group is one Redis hash. Its State changes only by compare-and-set on its version. Renewals and deliveries write
// single fields beside the state and leave the version alone, so they cost the same in a group of any size. All times
// are Redis's. Every script can safely run twice.
//
// A backend that does not answer is reported as an error with the code "unavailable".
//
// The package is exported for Weir's own use. Another program can make [Leases] from a Redis client, but would bypass the rules
// that keep a group sound, and cannot open [Checkpoints], which need an internal connection. It should use package client.
package assignstore
