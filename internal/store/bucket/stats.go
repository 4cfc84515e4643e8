package bucket

import "sync/atomic"

type operation int

const (
	opPut operation = iota
	opGet
	opList
	opDelete
)

var operationNames = [...]string{opPut: "put", opGet: "get", opList: "list", opDelete: "delete"}

type counters struct {
	requests, failures [len(operationNames)]atomic.Uint64
	bytesPut, bytesGot atomic.Uint64
}

// Stats are a client's totals since it was opened.
type Stats struct {
	// Requests counts every try, page and probe, by "put", "get", "list" and "delete".
	Requests map[string]uint64
	// Failures counts the tries that failed. ErrNotFound, ErrExists and a caller that gave up are not failures.
	Failures map[string]uint64
	// BytesPut and BytesGot count the objects' bytes in calls that succeeded.
	BytesPut, BytesGot uint64
	// Away is true while calls fail at once.
	Away bool
}

// Stats returns the totals.
func (b *Bucket) Stats() Stats {
	stats := Stats{
		Requests: map[string]uint64{},
		Failures: map[string]uint64{},
		BytesPut: b.counters.bytesPut.Load(),
		BytesGot: b.counters.bytesGot.Load(),
		Away:     b.breaker.whyAway() != nil,
	}
	for operation, name := range operationNames {
		stats.Requests[name] = b.counters.requests[operation].Load()
		stats.Failures[name] = b.counters.failures[operation].Load()
	}
	return stats
}
