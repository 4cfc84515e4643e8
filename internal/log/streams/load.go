package streams

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// maxLoads bounds the gets in flight. However little a reader wants, a get loads a whole batch here and a whole block in
// NATS, which its ticket does not cover.
const maxLoads = 12

// loader gets batches from JetStream for all of a region's partitions.
type loader struct {
	*batchCache
	slots   *semaphore.Weighted
	flights singleflight.Group
}

func newLoader() *loader {
	return &loader{batchCache: newBatchCache(), slots: semaphore.NewWeighted(maxLoads)}
}

// stored is a batch, with its place in the stream.
type stored struct {
	record.Batch
	seq broker.Seq
}

func (b stored) placed() placed { return placed{b.Header, b.seq} }

// batches returns at least one batch, starting with the first that exists at or after seq, which must be within the
// stream. Readers of one place share one get, so count and maxBytes are only wishes.
func (p *partition) batches(ctx context.Context, seq broker.Seq, count, maxBytes int) ([]stored, error) {
	if b, ok := p.recent.get(p, seq); ok {
		return []stored{b}, nil
	}
	batches, err, _ := p.recent.flights.Do(fmt.Sprint(p.name, " ", seq), func() (any, error) {
		return p.load(context.WithoutCancel(ctx), seq, count, maxBytes)
	})
	return batches.([]stored), err
}

func (p *partition) load(ctx context.Context, seq broker.Seq, count, maxBytes int) ([]stored, error) {
	if err := p.recent.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer p.recent.slots.Release(1)
	messages, err := p.stream.Read(ctx, seq, count, maxBytes)
	if errors.Is(err, broker.ErrNoStream) {
		return nil, log.ErrTopicGone()
	}
	if err != nil {
		return nil, fmt.Errorf("read message %d of partition %s: %w", seq, p.name, err)
	}
	batches := make([]stored, len(messages))
	for i, m := range messages {
		batches[i].seq = m.Seq
		if batches[i].Batch, err = record.DecodeBatch(m.Data); err != nil {
			return nil, fmt.Errorf("message %d of partition %s: %w", m.Seq, p.name, err)
		}
		if batches[i].Bytes > mergeLimit {
			p.recent.put(p, batches[i])
		}
	}
	return batches, nil
}
