package api

import "github.com/weir/weir/internal/record"

// RepairRequest asks for a check of what is stored.
type RepairRequest struct {
	// AcceptLoss gives up what cannot be rebuilt, so that the calls which need it work again. It cannot be undone.
	AcceptLoss bool `json:"accept_loss,omitempty"`
	// ReadAll reads every segment, however long that takes. Otherwise reading stops after some 20 seconds.
	ReadAll bool `json:"read_all,omitempty"`
}

// Repair is the outcome of a check of what is stored.
type Repair struct {
	Losses   []Loss `json:"losses"`
	Accepted bool   `json:"accepted"` // the losses have been given up
	// CheckedBytes of segments were read, and UncheckedBytes only found to exist.
	CheckedBytes   int64 `json:"checked_bytes"`
	UncheckedBytes int64 `json:"unchecked_bytes"`
}

// Loss is stored data of which no good copy is left.
type Loss struct {
	Region string `json:"region,omitempty"` // empty for the control store
	// These say which records are lost, where that is known. To is excluded.
	Tenant    string             `json:"tenant,omitempty"`
	Logset    string             `json:"logset,omitempty"`
	Topic     string             `json:"topic,omitempty"`
	Partition record.PartitionID `json:"partition,omitempty"`
	From      record.Offset      `json:"from,omitempty"`
	To        record.Offset      `json:"to,omitempty"`
	// Description says what is lost, and what accepting that does.
	Description string `json:"description"`
}
