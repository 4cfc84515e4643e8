package api

import "github.com/weir/weir/internal/record"

// DeadLetter says where a group puts the records that its consumers cannot handle.
type DeadLetter struct {
	Topic string `json:"topic,omitempty"` // in the group's logset, and not one that the group reads
	// MaxDeliveries, unless zero, is how often a record may crash a consumer that was given it alone.
	MaxDeliveries int `json:"max_deliveries,omitempty"`
}

// The headers that a dead letter gains, after its own and in this order.
const (
	TopicHeader     = "weir-topic"
	PartitionHeader = "weir-partition"
	OffsetHeader    = "weir-offset"
	GroupHeader     = "weir-group"
	ReasonHeader    = "weir-reason"
)

// RedriveRequest writes some of a group's dead letters back to their topics.
type RedriveRequest struct {
	// Until is that of the first reply, so that a redrive does not chase the records that fail again.
	Until record.Millis `json:"until,omitempty"`
	// Force passes over the dead letters of topics that the group no longer reads. Otherwise they are refused.
	Force bool `json:"force,omitempty"`
}

// RedriveReply says what one call has done. Repeat the call until it is Done.
type RedriveReply struct {
	Redriven  int           `json:"redriven"`
	Skipped   int           `json:"skipped"`   // other groups' records, and those that Force passed over
	Remaining uint64        `json:"remaining"` // records of the dead-letter topic that have yet to be looked at
	Until     record.Millis `json:"until"`
	Gaps      []Gap         `json:"gaps"` // dead letters that were gone
	Done      bool          `json:"done"`
}
