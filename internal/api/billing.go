package api

import "github.com/weir/weir/internal/record"

// Quotas bound a tenant in each region. Zero means no bound.
type Quotas struct {
	WriteBytesPerSecond int64 `json:"write_bytes_per_second,omitempty"`
	ReadBytesPerSecond  int64 `json:"read_bytes_per_second,omitempty"`
	RequestsPerSecond   int64 `json:"requests_per_second,omitempty"`
	StorageBytes        int64 `json:"storage_bytes,omitempty"`
	Partitions          int64 `json:"partitions,omitempty"` // writable ones
	Groups              int64 `json:"groups,omitempty"`
}

// Meters are amounts of usage.
type Meters struct {
	WriteBytes        int64 `json:"write_bytes"`
	ReadBytesPublic   int64 `json:"read_bytes_public"`
	ReadBytesInternal int64 `json:"read_bytes_internal"`
	Requests          int64 `json:"requests"`
	StorageByteHours  int64 `json:"storage_byte_hours"`
	PartitionHours    int64 `json:"partition_hours"`
}

// Usage is a tenant's usage over a time.
type Usage struct {
	From   record.Millis `json:"from"`
	To     record.Millis `json:"to"`
	Totals Meters        `json:"totals"`
	Rows   []UsageRow    `json:"rows"`
}

// UsageRow is one topic's usage in one hour.
type UsageRow struct {
	Hour   record.Millis `json:"hour"` // its start
	Region string        `json:"region"`
	Logset string        `json:"logset"`
	Topic  string        `json:"topic"`
	Meters
}

// Invoice is what a tenant owes for a month. Money and quantities are decimal strings.
type Invoice struct {
	Tenant   string        `json:"tenant"`
	Month    string        `json:"month"`
	Currency string        `json:"currency"`
	Total    string        `json:"total"`
	Lines    []InvoiceLine `json:"lines"`
}

// InvoiceLine is one meter in one region, at one price.
type InvoiceLine struct {
	Region    string `json:"region"`
	Meter     string `json:"meter"`
	Metered   int64  `json:"metered"`  // in the meter's own unit
	Quantity  string `json:"quantity"` // in Unit
	Unit      string `json:"unit"`
	UnitPrice string `json:"unit_price"`
	Amount    string `json:"amount"`
}
