package api

import "github.com/weir/weir/internal/record"

// Order is the direction of a search, by time of receipt.
type Order string

// The orders.
const (
	OldestFirst Order = "oldest"
	NewestFirst Order = "newest"
)

// Bounds on the records in one page of a search.
const (
	DefaultSearchLimit = 100
	MaxSearchLimit     = 10_000
)

// SearchRequest reads a whole topic with no group. The zero one asks for its oldest records.
type SearchRequest struct {
	StartTime Moment
	EndTime   Moment
	Query     string // a filter
	Text      string // that a record's key, headers or body must hold
	Order     Order
	Limit     int    // 0 means the default
	MaxBytes  int    // likewise
	After     string // an earlier reply's Next, with the first five fields unchanged
	Wait      Seconds
}

// SearchReply is one page. On the wire the chunks are its "records".
type SearchReply struct {
	Chunks []record.Chunk `json:"-"`
	Next   string         `json:"next"`
	Done   bool           `json:"done"` // the range holds no more; with no end time, for the present
	Gaps   []Gap          `json:"gaps"`
	// Scanned counts the records that this call has got past, and Remaining those of the range that are left.
	Scanned   uint64 `json:"scanned"`
	Remaining uint64 `json:"remaining"`
	// AsOf is the present: the range has no record from then on. A search that starts there gets exactly the later ones.
	AsOf record.Millis `json:"as_of"`
}
