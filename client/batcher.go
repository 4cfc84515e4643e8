package client

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/weir/weir/internal/record"
)

// messageOverhead keeps a batch of empty messages within a request's limit.
const messageOverhead = 8

// batcher sends batches one after another, which is what keeps their order. One fills while the other is on its way.
type batcher struct {
	producer *Producer
	// filled says that there is something to send, and urgent that it should not linger.
	filled, urgent signal

	// These belong to run while it lasts.
	sequence sequence
	pending  *encodedBatch // the batch that is on its way, or that was when the producer failed
	failed   bool          // it failed itself, and was not merely cut off by another connection's failure

	mu      sync.Mutex
	batch   record.Builder
	full    *encodedBatch // takes the place of batch once that is full and has had to wait
	size    int
	closed  bool
	added   uint64        // messages, ever
	settled uint64        // of those, the stored and the discarded
	changed chan struct{} // closed and replaced when a batch is taken or settled
}

func newBatcher(p *Producer) *batcher {
	b := &batcher{
		producer: p, filled: make(signal, 1), urgent: make(signal, 1), batch: record.Builder{Plain: true}, changed: make(chan struct{}),
		sequence: sequence{client: p.client, cfg: &p.cfg, topic: p.topic},
	}
	b.sequence.restart()
	return b
}

// wait is called with the lock held, and returns with it held once something has changed.
func (b *batcher) wait(ctx context.Context) error {
	changed, run := b.changed, b.producer.run.Load()
	b.mu.Unlock()
	defer b.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-run.ctx.Done():
		return context.Cause(run.ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *batcher) broadcast() {
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *batcher) add(ctx context.Context, r *record.Record) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.size >= b.producer.cfg.BatchBytes && !b.closed {
		// The caller must wait in any case, and this way the batch is ready the moment that the one before is stored.
		if b.full == nil {
			b.full = encodeBatch(b.batch.Frames())
		}
		if err := b.wait(ctx); err != nil {
			return err
		}
	}
	if run := b.producer.run.Load(); run.ctx.Err() != nil {
		return context.Cause(run.ctx)
	}
	if b.closed {
		return ErrClosed
	}
	if b.size == 0 {
		b.filled.send()
	}
	b.batch.Add(r)
	b.added++
	b.size += r.Size() + messageOverhead
	if b.size >= b.producer.cfg.BatchBytes {
		b.urgent.send()
	}
	return nil
}

func (b *batcher) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
}

// flushNow cuts Linger short, and returns how many messages have been added.
func (b *batcher) flushNow() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.size > 0 {
		b.urgent.send()
	}
	return b.added
}

func (b *batcher) await(ctx context.Context, added uint64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.settled < added {
		err := b.wait(ctx)
		if err != nil && b.settled < added {
			return err
		}
	}
	return nil
}

// run sends batches until the run ends, beginning with any that an earlier run left.
func (b *batcher) run(run *producerRun) {
	b.failed = false
	for b.pending != nil || b.take(run.ctx) {
		err := b.sequence.write(run.ctx, b.pending)
		if err != nil {
			b.failed = run.ctx.Err() == nil
			run.end(fmt.Errorf("write to topic %q: %w", b.producer.topic, err))
			return
		}
		b.settle(true)
	}
}

// take waits for a batch and makes it the pending one. It reports false if ctx ends first.
func (b *batcher) take(ctx context.Context) bool {
	select {
	case <-b.filled:
	case <-ctx.Done():
		return false
	}
	select {
	case <-b.urgent:
	case <-time.After(b.producer.cfg.Linger):
	case <-ctx.Done():
		b.filled.send() // The batch is still there for the next run.
		return false
	}
	b.mu.Lock()
	frames := b.batch.Frames()
	b.pending, b.full, b.size = b.full, nil, 0
	b.broadcast()
	b.mu.Unlock()
	if b.pending == nil {
		b.pending = encodeBatch(frames)
	}
	return true
}

// settle is done with the pending batch.
func (b *batcher) settle(stored bool) {
	count := b.pending.count
	b.pending, b.failed = nil, false
	if stored {
		b.producer.stored.Add(int64(count))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.settled += uint64(count)
	b.broadcast()
}

// discard gives up the batch that failed, if there is one, between two runs.
func (b *batcher) discard(ctx context.Context) (dropped int, err error) {
	if !b.failed {
		return 0, nil
	}
	stored, err := b.sequence.withdraw(ctx)
	if err != nil {
		return 0, err
	}
	if !stored {
		dropped = b.pending.count
	}
	b.settle(stored)
	return dropped, nil
}
