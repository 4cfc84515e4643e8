package api

import "github.com/weir/weir/internal/record"

// GroupStatus is what a group's live consumers say of themselves.
type GroupStatus struct {
	Consumers []ConsumerStatus `json:"consumers"`
}

// ReportSource says how a consumer's offsets became known.
type ReportSource string

// The sources of a report.
const (
	FromHeartbeat ReportSource = "heartbeat" // its own, in-memory offsets
	FromFetch     ReportSource = "fetch"     // its cursor
)

// ConsumerStatus is a consumer's answer, or its last report if it gave none.
type ConsumerStatus struct {
	Name       string         `json:"name"`
	Answered   bool           `json:"answered"`
	ReportedAt record.Millis  `json:"reported_at,omitempty"`
	Source     ReportSource   `json:"source,omitempty"`
	Partitions []PartitionRef `json:"partitions"`
	Offsets    []Position     `json:"offsets"`
}

// Cause is why a group rebalanced.
type Cause string

// The causes.
const (
	CauseJoin         Cause = "join"
	CauseReplace      Cause = "replace"
	CauseLeave        Cause = "leave"
	CauseRemove       Cause = "removed" // by an admin, without its lease
	CauseExpiry       Cause = "lease_expired"
	CauseClaim        Cause = "claim"
	CauseRelease      Cause = "release"
	CauseReset        Cause = "reset"
	CauseChange       Cause = "settings_changed" // of the group, or of a topic's partitions
	CauseCommit       Cause = "commit"           // it finished a hand-over, a read-only partition or a lane's share of one
	CauseDrainTimeout Cause = "drain_timeout"
)

// GroupEvent is one rebalance.
type GroupEvent struct {
	Time     record.Millis `json:"time"`
	Cause    Cause         `json:"cause"`
	Consumer string        `json:"consumer,omitempty"`
	By       string        `json:"by,omitempty"` // the id of the key that removed the consumer
	Moved    int           `json:"moved"`        // how many partitions; Moves lists the first of them
	Moves    []Move        `json:"moves"`
}

// Move is a partition changing hands.
type Move struct {
	PartitionRef
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
	Pending bool   `json:"pending,omitempty"` // it waits for From to commit
}

// DialTest says whether a group could read its partitions. On the wire the chunks are its "records".
type DialTest struct {
	Chunks []record.Chunk `json:"-"`
	OK     bool           `json:"ok"`
	Checks []DialCheck    `json:"checks"`
}

// DialCheck is the result for one partition.
type DialCheck struct {
	PartitionRef
	OK        bool    `json:"ok"`
	LatencyMS float64 `json:"latency_ms"`
	Error     string  `json:"error,omitempty"`
}
