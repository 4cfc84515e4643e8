package api

import "github.com/weir/weir/internal/record"

// Page asks for part of a list that is sorted by name.
type Page struct {
	Limit int    // 1 or more
	After string // the previous page's next
}

// Logset is a tenant's folder of topics and groups in one region.
type Logset struct {
	ID        string        `json:"id"`
	Name      string        `json:"name"`
	CreatedAt record.Millis `json:"created_at"`
}

// LogsetSettings creates or renames a logset.
type LogsetSettings struct {
	Name string `json:"name,omitempty"`
}

// LogsetList is a page of logsets.
type LogsetList struct {
	Logsets []Logset `json:"logsets"`
	Next    string   `json:"next,omitempty"`
}

// TopicSettings creates a topic or changes one. What is absent keeps its default or its value.
type TopicSettings struct {
	Name           string     `json:"name,omitempty"`
	Partitions     *int       `json:"partitions,omitempty"`
	Retention      *Seconds   `json:"retention,omitempty"`
	RetentionBytes *int64     `json:"retention_bytes,omitempty"` // 0 lifts the limit
	AutoSplit      *AutoSplit `json:"auto_split,omitempty"`      // the empty one turns it off
}

// AutoSplit splits a partition that stays above a rate, counted in the records' uncompressed bytes.
type AutoSplit struct {
	MaxPartitions       int   `json:"max_partitions,omitempty"` // writable ones
	WriteBytesPerSecond int64 `json:"write_bytes_per_second,omitempty"`
}

// CanarySettings says which partitions make up a topic's canary lane, and which records go to it.
type CanarySettings struct {
	Partitions []record.PartitionID `json:"partitions,omitzero"` // existing ones
	Add        int                  `json:"add,omitempty"`       // how many new ones there should be, in all
	Percent    float64              `json:"percent,omitempty"`
	When       string               `json:"when,omitempty"` // a filter
}

// Topic is a partitioned log.
type Topic struct {
	ID             string          `json:"id"`
	Name           string          `json:"name"`
	Retention      Seconds         `json:"retention"`
	RetentionBytes int64           `json:"retention_bytes,omitempty"`
	AutoSplit      *AutoSplit      `json:"auto_split,omitempty"`
	Canary         *CanarySettings `json:"canary,omitempty"`
	CreatedAt      record.Millis   `json:"created_at"`
	Partitions     []Partition     `json:"partitions"`
}

// TopicList is a page of topics.
type TopicList struct {
	Topics []Topic `json:"topics"`
	Next   string  `json:"next,omitempty"`
}

// Lane separates canary traffic from the rest.
type Lane string

// The lanes.
const (
	DefaultLane Lane = "default"
	CanaryLane  Lane = "canary"
)

// Check refuses a lane that is neither of the two, nor absent.
func (l Lane) Check(field string) error {
	if l != "" && l != DefaultLane && l != CanaryLane {
		return Errorf(InvalidArgument, "%s is %q; give default or canary", field, Clip(string(l)))
	}
	return nil
}

// PartitionStatus says whether a partition takes writes.
type PartitionStatus string

// The statuses of a partition.
const (
	Writable PartitionStatus = "writable"
	ReadOnly PartitionStatus = "read_only"
)

// Partition is one log of a topic.
type Partition struct {
	Partition record.PartitionID `json:"partition"`
	Status    PartitionStatus    `json:"status"`
	Lane      Lane               `json:"lane"`
	Start     record.Offset      `json:"start"` // the oldest retained offset
	End       record.Offset      `json:"end"`   // the next offset to be written
	Bytes     uint64             `json:"bytes"` // as stored, after compression
	// The first and last key hashes that it takes, as 32 hex digits. One that was added for a canary has none.
	HashFirst string `json:"hash_first,omitempty"`
	HashLast  string `json:"hash_last,omitempty"`
}

// The headers that number a producer's writes to a topic, so that a repeat is stored once.
const (
	ProducerHeader = "Weir-Producer"
	SequenceHeader = "Weir-Sequence"
)

// WriteReply says where a write's records went. It lists each partition once.
type WriteReply struct {
	Count      int       `json:"count"`
	Partitions []Written `json:"partitions"`
	// Invalid is how many of the records have the header weir-invalid. It is counted only with invalid=keep.
	Invalid int `json:"invalid,omitempty"`
}

// Written is the part of a write that went to one partition.
type Written struct {
	Partition record.PartitionID `json:"partition"`
	// FirstOffset is absent only in the reply to a repeated write whose records retention has already removed.
	FirstOffset record.Offset `json:"first_offset,omitempty"`
	Count       int           `json:"count"`
}

// ReadRequest reads one partition with no group. The zero one reads from the beginning.
type ReadRequest struct {
	Offset    record.Offset // 0 means from StartTime
	StartTime Moment
	EndTime   Moment
	Query     string
	MaxBytes  int // 0 means the default
	Wait      Seconds
}

// ReadReply answers a ReadRequest. On the wire the chunks are its "records".
type ReadReply struct {
	Chunks     []record.Chunk `json:"-"`
	NextOffset record.Offset  `json:"next_offset"`
	Gaps       []Gap          `json:"gaps"`
	Done       bool           `json:"done"` // no record before end_time is left from next_offset on
}

// Gap tells of records that are gone, unread. To is excluded.
type Gap struct {
	Topic     string             `json:"topic"`
	Partition record.PartitionID `json:"partition"`
	From      record.Offset      `json:"from"`
	To        record.Offset      `json:"to"`
	// Reason is empty for records that retention removed.
	Reason GapReason `json:"reason,omitempty"`
}

// GapReason says why a gap's records are gone.
type GapReason string

// GapDamaged is for records that were lost to damage, which the operator has accepted. Not every such offset need have had one.
const GapDamaged GapReason = "damaged"

// Bounds on the uncompressed bytes of the records in one reply.
const (
	DefaultFetchBytes = 2 << 20
	MaxFetchBytes     = 10 << 20
)
