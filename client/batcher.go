package client

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// messageOverhead keeps a batch of empty messages within a request's limit.
const messageOverhead = 8

// batcher sends batches one after another, which is what keeps their order. One fills while the other is on its way.
type batcher struct {
	producer *Producer
	// filled says that there is something to send, and urgent that it should not linger.
	filled, urgent signal

	mu      sync.Mutex
	batch   record.Builder
	size    int
	closed  bool
	added   uint64        // messages, ever
	stored  uint64        // likewise
	changed chan struct{} // closed and replaced when a batch is taken or stored
}

func newBatcher(p *Producer) *batcher {
	return &batcher{
		producer: p, filled: make(signal, 1), urgent: make(signal, 1), batch: record.Builder{Plain: true}, changed: make(chan struct{}),
	}
}

// wait is called with the lock held, and returns with it held once something has changed.
func (b *batcher) wait(ctx context.Context) error {
	changed := b.changed
	b.mu.Unlock()
	defer b.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-b.producer.life.Done():
		return context.Cause(b.producer.life)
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
		if err := b.wait(ctx); err != nil {
			return err
		}
	}
	if b.producer.life.Err() != nil {
		return context.Cause(b.producer.life)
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
	for b.stored < added {
		err := b.wait(ctx)
		if err != nil && b.stored < added {
			return err
		}
	}
	return nil
}

func (b *batcher) run() {
	p := b.producer
	for {
		select {
		case <-b.filled:
		case <-p.life.Done():
			return
		}
		select {
		case <-b.urgent:
		case <-time.After(p.cfg.Linger):
		case <-p.life.Done():
			return
		}
		b.mu.Lock()
		frames, through := b.batch.Frames(), b.added
		b.size = 0
		b.broadcast()
		b.mu.Unlock()

		if err := p.write(frames); err != nil {
			p.end(fmt.Errorf("write to topic %q: %w", p.topic, err))
			return
		}
		p.stored.Add(int64(record.Count(frames)))
		b.mu.Lock()
		b.stored = through
		b.broadcast()
		b.mu.Unlock()
	}
}

func (p *Producer) write(frames []record.Frame) error {
	ctx, cancel := context.WithTimeout(p.life, p.cfg.DeliveryTimeout)
	defer cancel()
	query := url.Values{}
	if p.cfg.KeyField != "" {
		query.Set("key_field", p.cfg.KeyField)
	}
	if p.cfg.Partition != 0 {
		query.Set("partition", fmt.Sprint(p.cfg.Partition))
	}
	if p.cfg.Lane != "" {
		query.Set("lane", string(p.cfg.Lane))
	}
	var reply api.WriteReply
	err := p.client.retry(ctx, &request{
		method: http.MethodPost, regional: true, path: p.client.inLogset("topics", p.topic, "records"), query: query,
		header: http.Header{"Content-Type": {record.MediaType}, "Content-Encoding": {"zstd"}, "Idempotency-Key": {rand.Text()}},
		body:   record.EncodeWrite(frames), reply: &reply, timeout: 30 * time.Second,
	})
	if sent := record.Count(frames); err == nil && reply.Count != sent {
		return fmt.Errorf("the reply counts %d of %d records, and so is not Weir's; check the endpoint", reply.Count, sent)
	}
	return err
}
