package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

var crowdSize = flag.Int("group-size", 1000, "consumers, and partitions, in the large group")

const (
	smallCrowd   = 10
	settleWithin = 2500 * time.Millisecond
	crowdProbes  = 300 // heartbeats, and fetches, that are timed
)

// crowd is a group with as many consumers as partitions. Each runs the plain fetch loop, with the default settings.
type crowd struct {
	*deployment
	load    *workload
	size    int
	expired atomic.Int64

	mu      sync.Mutex
	sole    map[*crowdMember]record.PartitionID // of those who hold exactly one
	arrived map[record.PartitionID]bool
	settled time.Time // when each first held a partition of its own

	settling            time.Duration
	heartbeats, fetches timings
}

type crowdMember struct {
	path, lease string
	last        api.FetchReply
}

func crowdScenario(ctx context.Context, weirBinary, _, dir string, w *workload) ([]row, error) {
	if *crowdSize < 1 {
		return nil, errors.New("give -group-size of 1 or more")
	}
	small, large := &crowd{load: w, size: smallCrowd}, &crowd{load: w, size: *crowdSize}
	for _, c := range []*crowd{small, large} {
		if err := withDeployment(ctx, weirBinary, dir, func(d *deployment) error { return c.run(ctx, d) }); err != nil {
			return nil, fmt.Errorf("a group of %d: %w", c.size, err)
		}
	}
	size := humanize.Comma(int64(large.size))
	sizes := fmt.Sprintf(" in a group of %s against %d", size, small.size)
	return []row{
		growthRow("a heartbeat"+sizes, small.heartbeats, large.heartbeats),
		growthRow("a fetch with a commit"+sizes, small.fetches, large.fetches),
		{
			measure: size + " consumers join at once", target: fmt.Sprint(settleWithin, ", and no lease expired"),
			met:  large.settling <= settleWithin && large.expired.Load() == 0,
			weir: fmt.Sprintf("settled in %.2f s, %d expired", large.settling.Seconds(), large.expired.Load()),
		},
	}, nil
}

func (c *crowd) run(ctx context.Context, d *deployment) error {
	c.deployment, c.sole, c.arrived = d, map[*crowdMember]record.PartitionID{}, map[record.PartitionID]bool{}
	if err := c.createTopic(ctx, "crowd", c.size); err != nil {
		return err
	}
	err := eachOf(ctx, c.size, func(ctx context.Context, i int) error { return c.writeOne(ctx, "crowd", i+1, nthRecord(c.load, i+1)) })
	if err != nil {
		return err
	}

	var running sync.WaitGroup
	defer running.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	start := time.Now()
	for i := 1; i < c.size; i++ {
		running.Go(func() { fail(c.follow(ctx, newCrowdMember(i), func() bool { return false })) })
	}
	// One consumer leaves its loop to be timed. The others go on waiting for records, as they would in service.
	probe := newCrowdMember(0)
	settling, cancel := context.WithTimeout(ctx, scenarioPatience)
	defer cancel()
	if err := c.follow(settling, probe, c.ready); err != nil {
		return fmt.Errorf("it did not settle, and %d leases expired: %w", c.expired.Load(), errors.Join(err, context.Cause(ctx)))
	}
	c.settling = c.settled.Sub(start)
	if err := c.checkOwners(ctx); err != nil {
		return err
	}
	return errors.Join(c.probe(ctx, probe), context.Cause(ctx))
}

func newCrowdMember(i int) *crowdMember {
	return &crowdMember{path: fmt.Sprint("/groups/crowd/consumers/c", i)}
}

// follow registers and fetches until done, and registers again if its lease expires.
func (c *crowd) follow(ctx context.Context, m *crowdMember, done func() bool) error {
	for !done() {
		if m.lease == "" {
			reply, err := c.call(ctx, http.MethodPut, m.path, nil, api.ConsumerSettings{TopicIDs: api.TopicRefs{"crowd"}, OffsetStartTime: api.Begin})
			if err != nil {
				return err
			}
			var registration api.Registration
			if err := json.Unmarshal(reply, &registration); err != nil {
				return err
			}
			m.lease = registration.Lease
		}
		if err := c.fetch(ctx, m); errors.Is(err, errLeaseExpired) {
			c.expired.Add(1)
			m.lease, m.last = "", api.FetchReply{}
		} else if err != nil {
			return err
		}
		for _, chunk := range m.last.Chunks {
			if err := holdsOnly(chunk, nthRecord(c.load, int(chunk.Partition))); err != nil {
				return err
			}
		}
		c.note(m)
	}
	return nil
}

func (c *crowd) fetch(ctx context.Context, m *crowdMember) error {
	reply, err := c.call(ctx, http.MethodPost, m.path+"/fetch", http.Header{"Accept": {record.MediaType}},
		api.FetchRequest{Lease: m.lease, Cursor: m.last.Cursor, Commit: true})
	if err != nil {
		return err
	}
	envelope, chunks, err := record.DecodeReply(reply)
	if err != nil {
		return err
	}
	m.last = api.FetchReply{Chunks: chunks}
	return json.Unmarshal(envelope, &m.last)
}

func holdsOnly(chunk record.Chunk, body []byte) error {
	count, same := 0, false
	err := record.Each([]record.Frame{chunk.Frame}, func(r *record.Record) { count, same = count+1, bytes.Equal(r.Body, body) })
	if err == nil && (count != 1 || !same) {
		return fmt.Errorf("partition %d gave %d records, and not the one that was written", chunk.Partition, count)
	}
	return err
}

// note takes in a consumer's last fetch.
func (c *crowd) note(m *crowdMember) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, chunk := range m.last.Chunks {
		c.arrived[chunk.Partition] = true
	}
	if delete(c.sole, m); len(m.last.Partitions) == 1 {
		c.sole[m] = m.last.Partitions[0].Partition
	}
	if len(c.sole) < c.size || !c.settled.IsZero() {
		return
	}
	held := map[record.PartitionID]bool{}
	for _, p := range c.sole {
		held[p] = true
	}
	if len(held) == c.size {
		c.settled = time.Now()
	}
}

func (c *crowd) ready() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.settled.IsZero() && len(c.arrived) == c.size
}

// checkOwners asks whether the server agrees that the group has settled.
func (c *crowd) checkOwners(ctx context.Context) error {
	group, err := c.sdk.Group(ctx, "crowd")
	if err != nil {
		return err
	}
	owners := map[string]bool{}
	for _, p := range group.Partitions {
		if p.Owner != "" && p.MovingTo == "" {
			owners[p.Owner] = true
		}
	}
	if len(owners) != c.size {
		return fmt.Errorf("every consumer was told of a partition, but the group shows %d settled owners", len(owners))
	}
	return nil
}

// probe times heartbeats, and fetches that each commit one record and return the next.
func (c *crowd) probe(ctx context.Context, m *crowdMember) error {
	c.mu.Lock()
	partition := int(c.sole[m])
	c.mu.Unlock()
	for i := range crowdProbes {
		if err := c.writeOne(ctx, "crowd", partition, nthRecord(c.load, i)); err != nil {
			return err
		}
		start := time.Now()
		if err := c.fetch(ctx, m); err != nil {
			return err
		}
		c.fetches = append(c.fetches, time.Since(start))
		if len(m.last.Chunks) != 1 {
			return fmt.Errorf("a fetch gave %d batches where one was waiting", len(m.last.Chunks))
		}
		if err := holdsOnly(m.last.Chunks[0], nthRecord(c.load, i)); err != nil {
			return err
		}
		start = time.Now()
		if _, err := c.call(ctx, http.MethodPost, m.path+"/heartbeat", nil, api.HeartbeatRequest{Lease: m.lease}); err != nil {
			return err
		}
		c.heartbeats = append(c.heartbeats, time.Since(start))
	}
	return nil
}
