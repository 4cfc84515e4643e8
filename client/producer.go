package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/record"
)

// ProducerConfig is a producer's settings. Zero values mean the defaults.
type ProducerConfig struct {
	// BatchBytes is about the most that one request carries, before compression. It defaults to 1 MiB, and is at most
	// 8 MiB. A producer holds two batches for each of its Connections, and Send waits when they are full.
	BatchBytes int
	// Connections is how many requests may be in flight, by default 1. With more, only messages with the same key keep
	// their order.
	Connections int
	// Linger is how long a message waits for others. With the default, 0, a batch is whatever was sent during the last
	// request, so a lone message goes at once.
	Linger time.Duration
	// DeliveryTimeout is how long a batch is retried before the producer fails, by default 110 s. The service knows a
	// repeat for a day.
	DeliveryTimeout time.Duration
	// KeyField keys each JSON message by that field, in place of its Key. It needs Connections to be 1.
	KeyField string
	// KeepInvalid stores a record whose KeyField is too long for a key, with no key and the header weir-invalid.
	// Otherwise the service refuses its whole batch.
	KeepInvalid bool
	// Partition, if set, takes every message.
	Partition PartitionID
	// Lane, if CanaryLane, sends every message to the topic's canary partitions.
	Lane Lane
}

const maxBatchBytes = 8 << 20

// ErrClosed is returned by a producer that has been closed.
var ErrClosed = errors.New("the producer is closed")

// Producer writes to one topic, in compressed batches that it numbers, so that each is stored once however often it is
// retried. It is safe for concurrent use, and must be closed.
//
// Once a batch has failed for good nothing more is written, so that nothing overtakes it, and every call returns that
// error. [Producer.Stored] then says how many messages got through, and [Producer.Resume] or [Producer.Discard] goes on.
type Producer struct {
	client   *Client
	cfg      ProducerConfig
	topic    string
	batchers []*batcher
	seed     maphash.Seed
	turn     atomic.Uint64
	stored   atomic.Int64

	run     atomic.Pointer[producerRun]
	control sync.Mutex // held to start a run, and guards closed
	closed  bool
	running sync.WaitGroup
}

// Producer returns a producer for a topic, by name or id.
func (c *Client) Producer(topic string, cfg ProducerConfig) (*Producer, error) {
	cfg.BatchBytes, cfg.Connections = cmp.Or(cfg.BatchBytes, 1<<20), cmp.Or(cfg.Connections, 1)
	cfg.DeliveryTimeout = cmp.Or(cfg.DeliveryTimeout, 110*time.Second)
	switch {
	case cfg.BatchBytes < 1 || cfg.BatchBytes > maxBatchBytes:
		return nil, fmt.Errorf("BatchBytes is %d; give 1 to %d", cfg.BatchBytes, maxBatchBytes)
	case cfg.Connections < 1 || cfg.Connections > 64:
		return nil, fmt.Errorf("Connections is %d; give 1 to 64", cfg.Connections) //nolint:staticcheck // It starts with a field's name.
	case cfg.Linger < 0 || cfg.DeliveryTimeout < 0:
		return nil, errors.New("neither Linger nor DeliveryTimeout may be negative")
	case cfg.KeyField != "" && cfg.Connections > 1:
		return nil, errors.New("KeyField needs Connections to be 1, or keys would lose their order")
	}
	p := &Producer{client: c, cfg: cfg, topic: topic, seed: maphash.MakeSeed()}
	for range cfg.Connections {
		p.batchers = append(p.batchers, newBatcher(p))
	}
	p.start()
	return p, nil
}

// Send copies a message into a batch, and waits only for room. A message that the service would refuse is refused here,
// with InvalidRecord or TooLarge, and does not harm the producer. Use [Producer.Flush] to know that it is stored.
func (p *Producer) Send(ctx context.Context, m Message) error {
	var r record.Record
	if err := m.fill(&r); err != nil {
		return err
	}
	switch {
	case len(p.batchers) == 1:
		return p.batchers[0].add(ctx, &r)
	case len(r.Key) > 0:
		return p.batchers[maphash.Bytes(p.seed, r.Key)%uint64(len(p.batchers))].add(ctx, &r)
	}
	// Unkeyed messages go in runs, which compress better.
	return p.batchers[p.turn.Add(1)>>10%uint64(len(p.batchers))].add(ctx, &r)
}

// Flush returns once every message that was sent before it is stored, or was dropped by [Producer.Discard].
func (p *Producer) Flush(ctx context.Context) error {
	added := make([]uint64, len(p.batchers))
	for i, b := range p.batchers {
		added[i] = b.flushNow()
	}
	for i, b := range p.batchers {
		if err := b.await(ctx, added[i]); err != nil {
			return err
		}
	}
	return nil
}

// Stored counts the messages that the service has acknowledged.
func (p *Producer) Stored() int64 { return p.stored.Load() }

// Close flushes, and then stops the producer. If ctx ends first, what is left is abandoned, and the error says so.
func (p *Producer) Close(ctx context.Context) error {
	p.control.Lock()
	p.closed = true
	p.control.Unlock()
	for _, b := range p.batchers {
		b.close()
	}
	err := p.Flush(ctx)
	p.run.Load().end(ErrClosed)
	p.running.Wait()
	return err
}
