// Package groupstate describes a group's assignment as plain data. Package assignstore stores it.
package groupstate

import (
	"maps"
	"time"

	"github.com/weir/weir/internal/record"
)

// Epoch counts a partition's tenures in a group, from 1.
type Epoch uint64

// Version names one state of a group. It is random and not a counter, so that a Redis that was emptied or rewound can
// never give an old name to a new state. It is empty for a group that Redis does not know.
type Version string

// Member is a registered consumer.
type Member struct {
	Lease      string        `json:"lease"`
	Timeout    time.Duration `json:"timeout"` // how long a renewal lasts
	FetchWait  time.Duration `json:"fetch_wait"`
	MaxBytes   int           `json:"max_bytes"`
	MaxRecords int           `json:"max_records,omitempty"`
	EndTime    record.Millis `json:"end_time,omitempty"`
	Query      string        `json:"query,omitempty"`
	Canary     bool          `json:"canary,omitempty"` // its lane
	Claims     bool          `json:"claims,omitempty"` // it picks its own partitions
	// Listing marks a consumer that has no cursor, and lists its partitions in each heartbeat.
	Listing bool `json:"listing,omitempty"`
	// Kafka is set for a listing consumer that speaks Kafka's protocol.
	Kafka KafkaMember `json:"kafka,omitzero"`
	// Key is a digest of its registration's Idempotency-Key, if there was one.
	Key string `json:"key,omitempty"`
	// Sequence is that of the last numbered claim or release to be applied.
	Sequence uint64 `json:"sequence,omitempty"`
}

// KafkaMember is what a Kafka consumer has beside the rest of a Member.
type KafkaMember struct {
	// Generation is its own, and grows each time that it joins or, under KIP-848, is given a partition.
	Generation int32         `json:"generation"`
	Protocol   string        `json:"protocol,omitempty"` // the assignor that it named first; empty under KIP-848
	ClientID   string        `json:"client_id,omitempty"`
	Drain      time.Duration `json:"drain,omitempty"` // how long it may take to give a partition up
	Holds      int           `json:"holds,omitempty"` // how many partitions it knows of
}

// IsKafka reports whether the consumer speaks Kafka's protocol.
func (m Member) IsKafka() bool { return m.Kafka.Generation != 0 }

// Restarts reports whether storing m in place of old sets its lease's deadline afresh. Any other change leaves that to
// renewals, which may have come since the state was loaded.
func (m Member) Restarts(old Member) bool { return m.Lease != old.Lease || m.Timeout != old.Timeout }

// Slot says who owns a partition.
type Slot struct {
	Owner string `json:"owner,omitempty"`
	// Grant is the version that gave the partition to Owner. It changes with every new tenure, even under one name.
	Grant Version `json:"grant,omitempty"`
	// MovingTo gets the partition once Owner has committed what was delivered, or at Until.
	MovingTo string `json:"moving_to,omitempty"`
	// KeptFor, with no Owner, has until Until to register again and get the partition back.
	KeptFor string        `json:"kept_for,omitempty"`
	Until   record.Millis `json:"until,omitempty"`
	// Told says that a listing Owner knows of the partition, and so may be working on it.
	Told bool `json:"told,omitempty"`
	// ToldIn is the generation in which a Kafka Owner first heard of this tenure. A commit from an earlier one is another tenure's.
	ToldIn int32 `json:"told_in,omitempty"`
	// Restart says that the tenure must end, even if the partition stays with Owner.
	Restart bool `json:"restart,omitempty"`
	// Claimed is the consumer that has asked for the partition, whether or not it has it yet, and ClaimAt the offset
	// that it asked for. That becomes StartAt with the grant.
	Claimed string        `json:"claimed,omitempty"`
	ClaimAt record.Offset `json:"claim_at,omitempty"`
	StartAt record.Offset `json:"start_at,omitempty"`
	// Canary says that the records which the group reads next are the canary lane's.
	Canary bool `json:"canary,omitempty"`
	// Crashed is the grant of the last tenure whose owner died after a delivery, and CrashedAt the offset that follows that.
	Crashed   Version       `json:"crashed,omitempty"`
	CrashedAt record.Offset `json:"crashed_at,omitempty"`
}

// Notes is the part of a State that belongs to no one member or slot.
type Notes struct {
	Plan     uint64   `json:"plan"`               // the revision of the settings that the state was made for
	Replaced []string `json:"replaced,omitempty"` // the latest leases to be ended by a newcomer of the same name
	Rewound  Version  `json:"rewound,omitempty"`  // the last version at which a checkpoint may have moved back
}

// State is a group's assignment. One that a store has returned is shared: change a Clone.
type State struct {
	Version Version
	Notes
	Members map[string]Member // by name
	Slots   map[record.PartitionKey]Slot
}

// Clone returns a copy whose maps can be changed.
func (s State) Clone() State {
	members, slots := make(map[string]Member, len(s.Members)+1), make(map[record.PartitionKey]Slot, len(s.Slots))
	maps.Copy(members, s.Members)
	maps.Copy(slots, s.Slots)
	s.Members, s.Slots = members, slots
	return s
}

// Snapshot is a State, with the fields that change beside it.
type Snapshot struct {
	State
	Now       record.Millis
	Deadlines map[string]record.Millis // when each member's lease ends
	Fetched   map[string]record.Millis // when each member last fetched
	// Delivered is the offset after the last record handed out under each slot's grant, if any was.
	Delivered map[record.PartitionKey]record.Offset
}
