package api

import (
	"encoding/json"
	"slices"
)

// Limits on a commit that carries records.
const (
	MaxCommitWrites = 100  // entries of writes
	MaxCommitRanges = 4096 // entries of offsets
	MaxReason       = 1024 // bytes of a rejection's reason; the rest is cut off
)

// CommitRequest stores a cursor's positions, or lower ones.
type CommitRequest struct {
	Cursor  string        `json:"cursor"`
	Offsets []Position    `json:"offsets,omitempty"`
	Writes  []CommitWrite `json:"writes,omitzero"`
	Reject  []Rejection   `json:"reject,omitzero"`
}

// IsAtomic reports whether the commit counts whole or not at all, with its records, and moves only the partitions that it lists.
func (r CommitRequest) IsAtomic() bool {
	hasFrom := func(o Position) bool { return o.From != 0 }
	return r.Writes != nil || r.Reject != nil || slices.ContainsFunc(r.Offsets, hasFrom)
}

// CommitWrite is the records that a commit writes to one topic. It has Records or Batch.
type CommitWrite struct {
	Topic    string            `json:"topic"`
	KeyField string            `json:"key_field,omitempty"`
	Records  []json.RawMessage `json:"records,omitempty"` // envelopes
	Batch    []byte            `json:"batch,omitempty"`   // the body of a binary write, compressed with zstd
}

// Rejection sends a record to its group's dead-letter topic.
type Rejection struct {
	Position
	Reason string `json:"reason,omitempty"`
}

// CommitReply gives the checkpoints after a commit.
type CommitReply struct {
	Committed []Position `json:"committed"`
	Written   int        `json:"written,omitempty"`  // records, in all of its writes
	Rejected  int        `json:"rejected,omitempty"` // records that became dead letters
}
