package api

import "github.com/weir/weir/internal/record"

// Quotas bound a tenant in each region. Zero means no bound on a rate or on storage, and the default for a count.
type Quotas struct {
	WriteBytesPerSecond int64 `json:"write_bytes_per_second,omitempty"`
	ReadBytesPerSecond  int64 `json:"read_bytes_per_second,omitempty"`
	RequestsPerSecond   int64 `json:"requests_per_second,omitempty"`
	StorageBytes        int64 `json:"storage_bytes,omitempty"`
	Partitions          int64 `json:"partitions,omitempty"` // writable ones
	Groups              int64 `json:"groups,omitempty"`
	Logsets             int64 `json:"logsets,omitempty"`
	Topics              int64 `json:"topics,omitempty"`
	Producers           int64 `json:"producers,omitempty"` // within a day, on one journal
	Streams             int64 `json:"streams,omitempty"`   // of events, open on one gateway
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

// AddMeters adds more to a sum of usage. It is no method, since the SDK exposes Meters with all its methods.
func AddMeters(to *Meters, more Meters) {
	to.WriteBytes += more.WriteBytes
	to.ReadBytesPublic += more.ReadBytesPublic
	to.ReadBytesInternal += more.ReadBytesInternal
	to.Requests += more.Requests
	to.StorageByteHours += more.StorageByteHours
	to.PartitionHours += more.PartitionHours
}

// Usage is a tenant's usage over a time.
type Usage struct {
	From   record.Millis `json:"from"`
	To     record.Millis `json:"to"`
	Totals Meters        `json:"totals"`
	Rows   []UsageRow    `json:"rows"`
	Next   string        `json:"next,omitempty"` // only in the operator's, of all tenants; Totals is then this page's
}

// UsageRow is one topic's usage in one hour.
type UsageRow struct {
	Tenant   string        `json:"tenant,omitempty"` // with TenantID, only in the operator's rows of all tenants
	TenantID string        `json:"tenant_id,omitempty"`
	Hour     record.Millis `json:"hour"` // its start
	Region   string        `json:"region"`
	Logset   string        `json:"logset"`
	Topic    string        `json:"topic"`
	Meters
}

// Invoice is what a tenant owes for a month. Money and quantities are decimal strings.
type Invoice struct {
	Tenant   string        `json:"tenant"`
	Month    string        `json:"month"`
	Currency string        `json:"currency"`
	Total    string        `json:"total"`
	Lines    []InvoiceLine `json:"lines"`

	// These are only in the operator's list of all invoices.
	TenantID   string `json:"tenant_id,omitempty"`
	ExternalID string `json:"external_id,omitempty"`
	Deleted    bool   `json:"deleted,omitempty"`
}

// InvoiceList is the invoices of a page of tenants.
type InvoiceList struct {
	Invoices []Invoice `json:"invoices"`
	Next     string    `json:"next,omitempty"`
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
