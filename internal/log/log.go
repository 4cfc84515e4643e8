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
	"fmt"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/wake"
)

// Log stores a region's partitions. A partition exists, empty, before its first write. Any gateway may call any method.
// Retention is the engine's work, by the settings that Topics gives.
type Log interface {
	// Append stores a write's records durably, in all their partitions or in none, and returns where they are.
	Append(ctx context.Context, w Write) ([]Span, error)
	// Transact stores writes and checkpoints, all or none, and returns the checkpoints' new revision. It fails with
	// broker.ErrConflict if one of them is no longer at its Revision.
	Transact(ctx context.Context, t Transaction) (revision uint64, err error)
	// MarkRouting refuses later writes that were routed by an older version. It returns the ends of that many partitions.
	MarkRouting(ctx context.Context, topicID string, version uint32, partitions int) ([]record.Offset, error)
	// MarkTime returns once no more of the topic's records can be stamped before t, a time that has passed.
	MarkTime(ctx context.Context, topicID string, t record.Millis) error
	// Present says how far the topic's records are known for good. That covers all that were acknowledged before the call.
	Present(ctx context.Context, topicID string) (Present, error)
	// Drop removes a topic that has been deleted, and had that many partitions. If it fails, the engine does it later.
	Drop(ctx context.Context, topicID string, partitions int) error

	// Bounds returns a partition's extent, as it was at most maxAge ago.
	Bounds(ctx context.Context, key Key, maxAge time.Duration) (Bounds, error)
	// Usage returns the totals of a topic's partitions, likewise.
	Usage(ctx context.Context, topicID string, maxAge time.Duration) (Usage, error)
	// OffsetAt returns the offset of the first record received at or after t, or the end if there is none.
	OffsetAt(ctx context.Context, key Key, t record.Millis, maxAge time.Duration) (record.Offset, error)
	// TimeOf returns when the record at offset was received, or the oldest one if that is gone. It is zero at the end.
	TimeOf(ctx context.Context, key Key, offset record.Offset) (record.Millis, error)
	// Scan feeds a partition's batches to s, from s.Next on, until s has stopped or the partition has ended.
	Scan(ctx context.Context, key Key, s *Scan) error
	// Watch returns a waiter that is woken when any of the partitions grows, or is dropped.
	Watch(keys ...Key) *wake.Waiter[Key]
}

// Checkpoints keeps groups' progress beside their topics' records, and removes it with a topic. Groups are named by id, and the
// partitions of one call must be in one logset.
type Checkpoints interface {
	// Checkpoints returns those of the partitions, in order, as they were at most maxAge ago.
	Checkpoints(ctx context.Context, group string, keys []Key, maxAge time.Duration) ([]Checkpoint, error)
	// SwapCheckpoints stores each one that is still at its Revision, with one sync for all. It returns their new
	// revisions, in order, with zero for one that was not stored.
	SwapCheckpoints(ctx context.Context, group string, swaps []Checkpoint) ([]uint64, error)
	// DropCheckpoints removes all of a group's.
	DropCheckpoints(ctx context.Context, group string) error
}

// Checkpoint is a value that the engine does not look into.
type Checkpoint struct {
	Key      Key
	Value    string
	Revision uint64 // grows with each change; zero if nothing is stored
}

// Topics is what an engine may ask about the topics that it stores. It answers from this gateway's copy of the catalog.
type Topics interface {
	// Find returns a topic that exists.
	Find(topicID string) (TopicInfo, bool)
	// Deleted reports whether the topic was deleted. Data is removed only on this word, and never for a topic's absence.
	Deleted(topicID string) bool
	// Sync brings the copy up to date.
	Sync(ctx context.Context) error
}

// TopicInfo is a topic's settings for storage.
type TopicInfo struct {
	Tenant         string
	Journal        int // that its logset is placed on, from 1
	Retention      time.Duration
	RetentionBytes uint64 // zero for no limit
}

// Key identifies a partition within a region.
type Key = record.PartitionKey

// How old an answer may be. Gateways tell each other of every change, so this matters only when such a message is
// still on its way, or was lost. A sole gateway is always right.
const (
	Recent time.Duration = 2 * time.Second
	// Fresh asks the store's leader. One that has been cut off may be behind, until it notices.
	Fresh time.Duration = 0
	// Confirmed is for an answer on which something lasting will rest (S4). It costs a sync, which callers share.
	Confirmed time.Duration = -1
)

// Write is one request's records for a topic.
type Write struct {
	Topic   string
	Routing uint32  // the version that routed the records
	Frames  []Frame // a partition's are neighbours

	// A write may name its producer and sequence, or have an idempotency id. A repeat is then stored once (S3).
	Producer      string
	Sequence      uint64
	NextSequence  uint64 // zero for one more
	Digest        uint64 // of the records, with a producer
	IdempotencyID string
	// OnlyRepeat asks for the first reply to a write that can no longer be routed. If there is none, it is ErrStaleRouting.
	OnlyRepeat bool
}

// Transaction is writes to topics of one logset, with no producer or idempotency id, and one or more of a group's checkpoints there.
type Transaction struct {
	Writes []Write
	Group  string
	Swaps  []Checkpoint
}

// Present is a topic at a time before which no more records can be stamped.
type Present struct {
	Time      record.Millis
	Routing   uint32        // the newest version that can have routed them
	TrimmedTo record.Millis // retention has removed no later record
}

// Frame is records of one partition, or of several that have few each.
type Frame struct {
	record.Frame
	Shares []record.Share // in the frame's order
}

// Span is the records that a write gave one partition.
type Span = record.Span

// Bounds is the extent of a partition.
type Bounds struct {
	Start, End record.Offset // the oldest retained offset, and the next to be written
	Oldest     record.Millis // when the record at Start was received
	Bytes      uint64        // of the retained records, as they were stored when they were written
	Written    uint64        // uncompressed bytes ever
}

// Usage is the sum of a topic's Bounds.
type Usage struct{ Bytes, Written uint64 }

// OutOfSequenceError refuses a write that is neither its producer's next, nor an unchanged repeat of one of its last five.
type OutOfSequenceError struct{ Expected uint64 }

func (e *OutOfSequenceError) Error() string {
	return fmt.Sprintf("the producer's next sequence is %d", e.Expected)
}

// ErrStaleRouting refuses an append that was routed by an older version than its topic has seen.
var ErrStaleRouting = errors.New("the routing has changed")

// ErrTopicGone is the error for a call that a topic's deletion overtook.
func ErrTopicGone() error { return api.Errorf(api.NotFound, "the topic has just been deleted") }
