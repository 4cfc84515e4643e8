package api

import "github.com/weir/weir/internal/record"

// Assignment says who picks a consumer's partitions.
type Assignment string

// The kinds of assignment.
const (
	ServerAssigned Assignment = "server"
	ClientAssigned Assignment = "client"
)

// ConsumerSettings is the parameter set that a consumer registers with. Zero values mean the defaults.
type ConsumerSettings struct {
	TopicIDs             TopicRefs  `json:"topic_ids,omitempty"`
	HeartbeatInterval    Seconds    `json:"heartbeat_interval,omitempty"`
	DataFetchInterval    *Seconds   `json:"data_fetch_interval,omitempty"`
	OffsetStartTime      Moment     `json:"offset_start_time,omitempty"`
	OffsetEndTime        Moment     `json:"offset_end_time,omitempty"`
	MaxFetchLogGroupSize *int       `json:"max_fetch_log_group_size,omitempty"`
	MaxRecords           int        `json:"max_records,omitempty"` // in one fetch
	Query                string     `json:"query,omitempty"`
	Assignment           Assignment `json:"assignment,omitempty"`
	Lane                 Lane       `json:"lane,omitempty"`
	// Replaces makes the call conditional: a live consumer of the same name stays, unless this is the id of its
	// registration. So a call that its sender has given up on cannot arrive late and end a later one's lease.
	Replaces string `json:"replaces,omitempty"`
	// IdempotencyKey is the header of that name. While the lease lasts, a call with the same key gets that lease.
	IdempotencyKey string `json:"-"`
}

// NoRegistration is the Replaces of a registration that takes only a name that is free.
const NoRegistration = "none"

// Registration answers a consumer's registration, with the settings in force.
type Registration struct {
	ID           string         `json:"registration"` // unlike the lease, it is no secret
	Lease        string         `json:"lease"`
	LeaseTimeout Seconds        `json:"lease_timeout"`
	Resumed      bool           `json:"resumed"` // the group already had a start, so this call's was ignored
	Partitions   []PartitionRef `json:"partitions"`

	TopicIDs             []string      `json:"topic_ids"`
	HeartbeatInterval    Seconds       `json:"heartbeat_interval"`
	DataFetchInterval    Seconds       `json:"data_fetch_interval"`
	OffsetStartTime      Moment        `json:"offset_start_time"`
	OffsetEndTime        record.Millis `json:"offset_end_time,omitempty"`
	MaxFetchLogGroupSize int           `json:"max_fetch_log_group_size"`
	MaxRecords           int           `json:"max_records,omitempty"`
	Query                string        `json:"query,omitempty"`
	Assignment           Assignment    `json:"assignment"`
	Lane                 Lane          `json:"lane"`
}

// FetchRequest asks for the records after a cursor.
type FetchRequest struct {
	Lease  string         `json:"lease"`
	Cursor string         `json:"cursor,omitempty"`
	Commit bool           `json:"commit,omitempty"`
	Wait   *Seconds       `json:"wait,omitempty"`
	Paused []PartitionRef `json:"paused,omitempty"` // partitions to return no records from
}

// FetchReply answers a FetchRequest. On the wire the chunks are its "records".
type FetchReply struct {
	Chunks     []record.Chunk `json:"-"`
	Cursor     string         `json:"cursor"`
	Partitions []PartitionRef `json:"partitions"`
	// TopicIDsByName says which topics the reply's names stand for. A name can pass to another topic between fetches.
	TopicIDsByName map[string]string `json:"topic_ids_by_name,omitempty"`
	// Moving lists the partitions that wait for the consumer's commit in order to move.
	Moving []PartitionRef `json:"moving,omitempty"`
	// Started lists the partitions that went on from their checkpoints and not from the cursor, and where that was.
	Started []Position `json:"started,omitempty"`
	Gaps    []Gap      `json:"gaps"`
	Done    bool       `json:"done"`
	// DeletedTopics names the topics that the group has lost to a deletion since its topics were last set.
	DeletedTopics []string `json:"deleted_topics,omitempty"`
}

// HeartbeatRequest renews a lease.
type HeartbeatRequest struct {
	Lease   string     `json:"lease"`
	Wait    Seconds    `json:"wait,omitempty"`
	Offsets []Position `json:"offsets,omitzero"` // where the consumer is, in memory
	// Revision, if given, ends the wait as soon as the reply's would differ.
	Revision *uint64 `json:"revision,omitempty"`
}

// HeartbeatReply says what the consumer holds.
type HeartbeatReply struct {
	Partitions []PartitionRef `json:"partitions"`
	Report     bool           `json:"report"`
	Revision   uint64         `json:"revision"` // changes with the group's settings and its topics' partitions
}

// ClaimRequest claims or releases partitions.
type ClaimRequest struct {
	Lease      string  `json:"lease"`
	Partitions []Claim `json:"partitions"`
	// Sequence, if given, must rise from call to call under one lease. A repeat then does nothing, and an older call
	// that arrives late is refused.
	Sequence uint64 `json:"sequence,omitempty"`
}

// Claim is a partition, and for a claim perhaps the offset to start at.
type Claim struct {
	PartitionRef
	Offset *record.Offset `json:"offset,omitempty"`
}

// ClaimReply says what the consumer now holds.
type ClaimReply struct {
	Partitions []PartitionRef `json:"partitions"`
}
