package api

import "github.com/weir/weir/internal/record"

// RestoreRequest asks an empty deployment to fill itself from another's bucket.
type RestoreRequest struct {
	// From is the other deployment's --object-store. The gateway reads it with its own credentials.
	From string `json:"from"`
	// Regions names the regions to restore, each with the name that it has here. By default all are restored under their own
	// names, or a sole one under that of the sole region here.
	Regions map[string]string `json:"regions,omitempty"`
}

// RestoreProgress is one line of the reply. The last has Restored or Error.
type RestoreProgress struct {
	CopiedBytes int64     `json:"copied_bytes"`
	TotalBytes  int64     `json:"total_bytes"` // grows if the source is still in use
	Restored    *Restored `json:"restored,omitempty"`
	Error       *Error    `json:"error,omitempty"`
}

// Restored says what a restore from a bucket has brought back.
type Restored struct {
	// AsOf is the time before which all that was acknowledged is there.
	AsOf     record.Millis `json:"as_of"`
	Regions  []string      `json:"regions"` // by their names here
	Tenants  int           `json:"tenants"`
	Topics   int           `json:"topics"`
	Groups   int           `json:"groups"`
	Bytes    int64         `json:"bytes"`
	Warnings []string      `json:"warnings"` // of damage in the source
}
