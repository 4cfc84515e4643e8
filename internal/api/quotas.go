package api

import (
	"cmp"
	"fmt"
)

// DefaultQuotas bound what a tenant can grow where neither it nor its plan gives a number.
var DefaultQuotas = Quotas{Logsets: 10_000, Topics: 100_000, Partitions: 1 << 20, Groups: 100_000, Producers: 100_000, Streams: 1000}

type namedQuota struct {
	name  string
	limit *int64
}

func (q *Quotas) each() [10]namedQuota {
	return [...]namedQuota{
		{"write_bytes_per_second", &q.WriteBytesPerSecond}, {"read_bytes_per_second", &q.ReadBytesPerSecond},
		{"requests_per_second", &q.RequestsPerSecond}, {"storage_bytes", &q.StorageBytes}, {"partitions", &q.Partitions},
		{"groups", &q.Groups}, {"logsets", &q.Logsets}, {"topics", &q.Topics}, {"producers", &q.Producers}, {"streams", &q.Streams},
	}
}

// Over returns q, with base's in place of those that are zero.
func (q Quotas) Over(base Quotas) Quotas {
	own, fallback := q.each(), base.each()
	for i := range own {
		*own[i].limit = cmp.Or(*own[i].limit, *fallback[i].limit)
	}
	return q
}

// Check refuses a negative quota. The error begins with its field.
func (q Quotas) Check() error {
	for _, quota := range q.each() {
		if *quota.limit < 0 {
			return fmt.Errorf("quotas.%s is %d; give a positive number, or leave it out", quota.name, *quota.limit)
		}
	}
	return nil
}

// OverQuota is the refusal of one more of what a tenant may have only so many of.
func OverQuota(quota, region string, limit int64) *Error {
	return Errorf(QuotaExceeded, "the tenant has reached its %s quota of %d in region %s; delete one, or ask for more", quota, limit, region)
}
