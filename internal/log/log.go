// Package log is the boundary of the storage engine: a region's records, in numbered partitions.
//
// Log is all that an engine must provide, and the engine is in a package beneath this one. Reader builds on it what every
// reader needs, whatever the engine: filters, caps on a reply's size, and end times. Nothing here knows topics' names,
// settings or routing, groups, or tenants' keys.
//
// docs/architecture.md has the log's invariants, L1 to L4.
package log

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/wake"
)

// Log stores a region's partitions. A partition exists, empty, before its first append. Any gateway may call any method.
type Log interface {
	// Append stores records durably, and returns the offset of the first.
	Append(ctx context.Context, key Key, a Append) (record.Offset, error)
	// Mark binds the appends that follow it, and returns the offset at which they begin.
	Mark(ctx context.Context, key Key, m Marker) (record.Offset, error)

	// Bounds returns a partition's extent, as it was at most maxAge ago.
	Bounds(ctx context.Context, key Key, maxAge time.Duration) (Bounds, error)
	// OffsetAt returns the offset of the first record received at or after t, or the end if there is none.
	OffsetAt(ctx context.Context, key Key, t record.Millis, maxAge time.Duration) (record.Offset, error)
	// TimeOf returns when the record at offset was received, or the oldest one if that is gone. It is zero at the end.
	TimeOf(ctx context.Context, key Key, offset record.Offset) (record.Millis, error)
	// Scan feeds a partition's batches to s, from s.Next on, until s has stopped or the partition has ended.
	Scan(ctx context.Context, key Key, s *Scan) error
	// Watch returns a waiter that is woken when any of the partitions grows, or is dropped.
	Watch(keys ...Key) *wake.Waiter[Key]

	// Trim removes the records received before cutoff, and then the oldest until the rest fit in maxBytes. Size alone never
	// removes the newest batch.
	Trim(ctx context.Context, key Key, cutoff record.Millis, maxBytes uint64) error
	// DropDeleted removes the partitions of the topics that have been deleted.
	DropDeleted(ctx context.Context) error
	// TakeWritten returns how many bytes of records this gateway has numbered for a partition since it was last asked.
	TakeWritten(key Key) int64
}

// Topics is what an engine may ask about the topics that it stores.
type Topics interface {
	// Exists asks the catalog's leader.
	Exists(ctx context.Context, topicID string) (bool, error)
	// Deleted reports whether this gateway knows that the topic was deleted. Data is removed only on this word.
	Deleted(topicID string) bool
}

// Key identifies a partition within a region.
type Key = record.PartitionKey

// How old a cached extent may be. Gateways tell each other of every change, so this matters only when such a message is
// still on its way, or was lost. A sole gateway's cache is always right.
const (
	Fresh  time.Duration = 0
	Recent time.Duration = 2 * time.Second
)

// Append is one request's records for a partition.
type Append struct {
	Frames  []record.Frame
	ID      string // if set, a repeat within two minutes is stored once
	Routing uint32 // the version that routed the records
}

// Marker is a promise about a partition's later records.
type Marker struct {
	NotBefore record.Millis // none is stamped earlier
	Routing   uint32        // none was routed by an older version
}

// Bounds is the extent of a partition.
type Bounds struct {
	Start, End record.Offset // the oldest retained offset, and the next to be written
	Bytes      uint64        // as stored
	// Oldest and Newest are the times of the first and last batch or marker.
	Oldest, Newest record.Millis
}

// ErrStaleRouting refuses an append that was routed by an older version than its partition has seen.
var ErrStaleRouting = errors.New("the routing has changed")

// ErrTopicGone is the error for a call that a topic's deletion overtook.
func ErrTopicGone() error { return api.Errorf(api.NotFound, "the topic has just been deleted") }
