package api

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/weir/weir/internal/record"
)

// TopicRefs names topics, by name or id. On the wire it is a list, or one string with commas.
type TopicRefs []string

// UnmarshalJSON takes either form.
func (t *TopicRefs) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]string)(t))
	}
	var joined string
	if err := json.Unmarshal(data, &joined); err != nil {
		return err
	}
	*t = TopicRefs{}
	for ref := range strings.SplitSeq(joined, ",") {
		ref = strings.TrimSpace(ref)
		if ref != "" {
			*t = append(*t, ref)
		}
	}
	return nil
}

// GroupSettings creates a group or changes one. What is absent keeps its default or its value.
type GroupSettings struct {
	Name               string      `json:"name,omitempty"`
	TopicIDs           TopicRefs   `json:"topic_ids,omitzero"`
	Strategy           string      `json:"strategy,omitempty"`
	Ordered            *bool       `json:"ordered,omitempty"`
	CanaryFallback     Fallback    `json:"canary_fallback,omitempty"`
	DrainTimeout       *Seconds    `json:"drain_timeout,omitempty"` // 0 restores the default
	OffsetStartTime    Moment      `json:"offset_start_time,omitempty"`
	LeaseTimeout       *Seconds    `json:"lease_timeout,omitempty"` // for CLS consumers; 0 restores the default
	AllowMixedSettings *bool       `json:"allow_mixed_settings,omitempty"`
	DeadLetter         *DeadLetter `json:"dead_letter,omitempty"` // the empty one turns it off
}

// Fallback says what becomes of canary partitions while no canary consumer is alive.
type Fallback string

// The fallbacks.
const (
	FallBackToDefault Fallback = "default" // lend them to the default lane
	Hold              Fallback = "hold"    // leave them unread
)

// Group is a group's settings.
type Group struct {
	ID                 string        `json:"id"`
	Name               string        `json:"name"`
	TopicIDs           []string      `json:"topic_ids"`
	Topics             []string      `json:"topics"` // the same topics, by name
	Strategy           string        `json:"strategy"`
	Ordered            bool          `json:"ordered"`
	CanaryFallback     Fallback      `json:"canary_fallback"`
	DrainTimeout       Seconds       `json:"drain_timeout,omitempty"`
	OffsetStartTime    Moment        `json:"offset_start_time,omitempty"`
	LeaseTimeout       Seconds       `json:"lease_timeout,omitempty"`
	AllowMixedSettings bool          `json:"allow_mixed_settings"`
	DeadLetter         *DeadLetter   `json:"dead_letter,omitempty"`
	DeletedTopics      []string      `json:"deleted_topics,omitempty"` // lost since its topics were last set
	CreatedAt          record.Millis `json:"created_at"`
	// Progress is only in a list that asks for it, and is left out for a group that could not be measured.
	Progress *GroupProgress `json:"progress,omitempty"`
}

// GroupProgress sums up a group's page.
type GroupProgress struct {
	Lag        uint64  `json:"lag"`
	LagSeconds Seconds `json:"lag_seconds"` // the age of its oldest waiting record
	Consumers  int     `json:"consumers"`
	Done       bool    `json:"done,omitempty"`
}

// GroupHistory is a group's samples, oldest first. The last is of the present.
type GroupHistory struct {
	Samples []GroupSample `json:"samples"`
}

// GroupSample is where a group stood at a time. Written and Committed count records from the beginnings of its partitions.
type GroupSample struct {
	Time      record.Millis `json:"time"`
	Lag       uint64        `json:"lag"`
	Written   uint64        `json:"written"`
	Committed uint64        `json:"committed"`
}

// GroupList is a page of groups.
type GroupList struct {
	Groups []Group `json:"groups"`
	Next   string  `json:"next,omitempty"`
}

// GroupPage is a group with its consumers and its progress.
type GroupPage struct {
	Group
	Lag        uint64           `json:"lag"`
	Consumers  []GroupConsumer  `json:"consumers"`
	Partitions []GroupPartition `json:"partitions"`
	Events     []GroupEvent     `json:"events"` // the last 100 rebalances, the latest first

	// Done says that all is committed up to the end time of the last consumers. Later records are no lag.
	Done bool `json:"done,omitempty"`
	// DeadLetters counts the records of the dead-letter topic that no redrive has passed.
	DeadLetters uint64 `json:"dead_letters,omitempty"`
	// DeadLettersStopped, unless empty, says why records that crash consumers are no longer dead-lettered.
	DeadLettersStopped string `json:"dead_letters_stopped,omitempty"`
}

// GroupConsumer is a live consumer.
type GroupConsumer struct {
	Name          string         `json:"name"`
	Lane          Lane           `json:"lane"`
	Assignment    Assignment     `json:"assignment"`
	Query         string         `json:"query,omitempty"`
	OffsetEndTime record.Millis  `json:"offset_end_time,omitempty"`
	Partitions    []PartitionRef `json:"partitions"`
	LastSeen      record.Millis  `json:"last_seen"`
	LastFetch     record.Millis  `json:"last_fetch,omitempty"`
	LastCommit    record.Millis  `json:"last_commit,omitempty"`
	Kafka         *KafkaConsumer `json:"kafka,omitempty"` // if it speaks that protocol
}

// KafkaConsumer is what a Kafka client has said of itself.
type KafkaConsumer struct {
	ClientID   string `json:"client_id"`
	Generation int32  `json:"generation"`
	Assignor   string `json:"assignor,omitempty"` // that it asked for, which Weir ignores; absent under KIP-848
}

// GroupPartition is a group's progress in one partition.
type GroupPartition struct {
	PartitionRef
	Lane       Lane          `json:"lane"`
	Owner      string        `json:"owner,omitempty"`
	Start      record.Offset `json:"start"`
	End        record.Offset `json:"end"`
	Delivered  record.Offset `json:"delivered,omitempty"`
	Committed  record.Offset `json:"committed,omitempty"`
	Lag        uint64        `json:"lag"`
	LagSeconds Seconds       `json:"lag_seconds"` // the age of the oldest uncommitted record
	MovingTo   string        `json:"moving_to,omitempty"`
	WaitingFor *Position     `json:"waiting_for,omitempty"` // what the group must finish first, for key order
	KeptFor    string        `json:"kept_for,omitempty"`    // its owner from before Redis lost the group

	LastCommit record.Millis `json:"last_commit,omitempty"` // by any consumer
	Done       bool          `json:"done,omitempty"`        // all is committed up to its last owner's end time
	// SinglyUntil is the offset before which records are delivered one at a time, because consumers have crashed on them.
	SinglyUntil record.Offset `json:"singly_until,omitempty"`
	Failures    int           `json:"failures,omitempty"` // how often the next of them has crashed a consumer
}

// PartitionRef names a partition. Replies give the topic's name; requests may give its id.
type PartitionRef struct {
	Topic     string             `json:"topic"`
	Partition record.PartitionID `json:"partition"`
}

// Position is an offset in a partition.
type Position struct {
	PartitionRef
	Offset record.Offset `json:"offset"`
	// From counts only in an atomic commit, where it is the first record covered.
	From record.Offset `json:"from,omitempty"`
}

// Compare orders by topic and then by number.
func (r PartitionRef) Compare(other PartitionRef) int {
	return cmp.Or(cmp.Compare(r.Topic, other.Topic), cmp.Compare(r.Partition, other.Partition))
}

// ResetRequest moves a group's checkpoints: all of them to a moment, or some to offsets.
type ResetRequest struct {
	To      Moment     `json:"to,omitempty"`
	Offsets []Position `json:"offsets,omitempty"`
	DryRun  bool       `json:"dry_run,omitempty"`
}

// ResetReply says what a reset did, or would do.
type ResetReply struct {
	Partitions []Moved `json:"partitions"`
}

// Moved is one checkpoint's move. From is absent if the group had no start.
type Moved struct {
	PartitionRef
	From record.Offset `json:"from,omitempty"`
	To   record.Offset `json:"to"`
}
