package gateway

import (
	"cmp"
	"slices"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/quota"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/regions"
)

func (c *call) meter(topicID, topicName string, used api.Meters) {
	c.account.billed = true
	c.region.Meter.Count(billing.Topic{Tenant: c.caller.Tenant.ID, ID: topicID, Logset: c.logset.Name, Name: topicName}, used)
}

// closeAccount charges for a reply that carried records. Its last byte leaves only when the handler returns, so whoever
// has a whole reply finds it in the meter.
//
// A reply that was cut off counts against the quota, but is not billed: there is no telling how much of it arrived.
func (c *call) closeAccount(failure error) {
	a := &c.account
	if a.bound == nil {
		return
	}
	if len(a.carried) > 0 {
		c.charge(quota.ReadBytes, a.quotas.ReadBytesPerSecond, c.response.Size)
		if failure == nil && c.ctx.Err() == nil {
			c.meterReply()
		}
	}
	a.bound.Leave(c.caller.Tenant.ID, a.billed)
}

func (c *call) meterReply() {
	framed := c.response.Header().Get("Content-Type") == record.MediaType
	for i, share := range shareOut(c.response.Size, c.account.carried, framed) {
		var used api.Meters
		if i == 0 {
			used.Requests = 1
		}
		if c.network == regions.Internal {
			used.ReadBytesInternal = share.bytes
		} else {
			used.ReadBytesPublic = share.bytes
		}
		id := c.logset.ID + "/" + share.topic // for a topic that has been deleted or renamed since it was read
		if t := c.region.Directory.Lookup(c.logset.ID, share.topic); t != nil {
			id = t.ID
		}
		c.meter(id, share.topic, used)
	}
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
			if at = slices.IndexFunc(shares, func(s topicShare) bool { return s.topic == chunk.Topic }); at < 0 {
				at, shares = len(shares), append(shares, topicShare{topic: chunk.Topic})
			}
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
