package assignstore

import (
	"time"

	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

// These types live in a package that imports no store, so that the rules can use them.
type (
	// Version names one state of a group.
	Version = groupstate.Version
	// Member is a registered consumer.
	Member = groupstate.Member
	// Slot says who owns a partition.
	Slot = groupstate.Slot
	// Notes is the part of a State that belongs to no one member or slot.
	Notes = groupstate.Notes
	// State is a group's assignment.
	State = groupstate.State
	// Snapshot is a State, with the fields that change beside it.
	Snapshot = groupstate.Snapshot
	// Epoch counts a partition's tenures in a group, from 1.
	Epoch = groupstate.Epoch
)

// Pulse is what a call needs to know of a group without loading it.
type Pulse struct {
	Version Version
	Now     record.Millis
	Due     record.Millis // no lease or slot runs out before this
	Alive   bool          // whether the lease that was asked about holds
	Timeout time.Duration // of that lease, if it holds
	Fetch   string        // the id of that consumer's latest fetch
	Ask     Ask           // the latest request for the group's status
	Asking  bool          // whether it is still open
}
