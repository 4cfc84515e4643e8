package access

import (
	"cmp"
	"slices"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/quota"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/regions"
)

// All that calls are billed for is counted in this file. A new meter is a field of api.Meters, with its price in
// billing/prices.go, that meterWrite or meterRead fills in.

func (t Topic) meterWrite(received int64) {
	t.meter(t.ID, t.Name, api.Meters{WriteBytes: received, Requests: 1})
}

// meterCommit shares a commit's bytes among the topics that it wrote to, by what each of them stored.
func (s scope) meterCommit(received int64, written []topics.Added) {
	var weights int64
	for _, w := range written {
		weights += int64(w.Bytes)
	}
	for _, w := range written {
		if w.Bytes == 0 {
			continue
		}
		share := received * int64(w.Bytes) / weights
		received, weights = received-share, weights-int64(w.Bytes)
		s.meterPart(w.Topic, share)
	}
}

// meterCopies is for dead letters and redriven records. They cross no wire, and count as they are stored.
func (s scope) meterCopies(copies ...topics.Added) {
	for _, c := range copies {
		if c.Bytes > 0 {
			s.charge(quota.WriteBytes, s.call.account.quotas.WriteBytesPerSecond, int64(c.Bytes))
			s.meterPart(c.Topic, int64(c.Bytes))
		}
	}
}

// meterPart counts the request with the first topic that it wrote to.
func (s scope) meterPart(t *topics.Topic, bytes int64) {
	used := api.Meters{WriteBytes: bytes}
	if !s.call.account.metered {
		used.Requests = 1
	}
	s.meter(t.ID, t.Name, used)
}

func (s scope) meterRead(chunks []record.Chunk, sent Sent) {
	for i, share := range shareOut(sent.Bytes, chunks, sent.Frames) {
		var used api.Meters
		if i == 0 {
			used.Requests = 1
		}
		if s.call.Network == regions.Internal {
			used.ReadBytesInternal = share.bytes
		} else {
			used.ReadBytesPublic = share.bytes
		}
		id := s.logset.ID + "/" + share.topic // for a topic that has been deleted or renamed since it was read
		if t := s.region.Directory.Lookup(s.logset.ID, share.topic); t != nil {
			id = t.ID
		}
		s.meter(id, share.topic, used)
	}
}

func (s scope) meter(topicID, topicName string, used api.Meters) {
	s.call.account.metered = true
	s.region.Meter.Count(billing.Topic{Tenant: s.call.tenantID(), ID: topicID, Logset: s.logset.Name, Name: topicName}, used)
}

// topicShare is one topic's part of a reply.
type topicShare struct {
	topic string
	bytes int64
}

// shareOut divides a reply's bytes among its topics, by the size of their records, or of their frames if those were sent
// as they are. The shares add up to total exactly, and the largest is first.
func shareOut(total int64, chunks []record.Chunk, framed bool) []topicShare {
	var shares []topicShare
	var weights int64
	at := -1
	for i := range chunks {
		chunk := &chunks[i]
		if at < 0 || shares[at].topic != chunk.Topic {
			at = slices.IndexFunc(shares, func(s topicShare) bool { return s.topic == chunk.Topic })
		}
		if at < 0 {
			at = len(shares)
			shares = append(shares, topicShare{topic: chunk.Topic})
		}
		weight := chunk.Size
		if framed {
			weight = len(chunk.Data)
		}
		weight = max(weight, 1)
		shares[at].bytes += int64(weight)
		weights += int64(weight)
	}
	slices.SortStableFunc(shares, func(a, b topicShare) int { return cmp.Compare(b.bytes, a.bytes) })
	for i := range shares {
		weight := shares[i].bytes
		shares[i].bytes = total * weight / weights
		total, weights = total-shares[i].bytes, weights-weight
	}
	return shares
}
