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

// line sends batches one after another, which is what keeps their order. One fills while the other is on its way.
type line struct {
	producer *Producer
	// filled says that there is something to send, and urgent that it should not linger.
	filled, urgent nudge

	mu      sync.Mutex
	batch   record.Builder
	size    int
	closed  bool
	added   uint64        // messages, ever
	stored  uint64        // likewise
	changed chan struct{} // closed and replaced when a batch is taken or stored
}

func newLine(p *Producer) *line {
	return &line{
		producer: p, filled: make(nudge, 1), urgent: make(nudge, 1), batch: record.Builder{Plain: true}, changed: make(chan struct{}),
	}
}

// wait is called with the lock held, and returns with it held once something has changed.
func (l *line) wait(ctx context.Context) error {
	changed := l.changed
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-l.producer.life.Done():
		return context.Cause(l.producer.life)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *line) announce() {
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *line) add(ctx context.Context, r *record.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.size >= l.producer.cfg.BatchBytes && !l.closed {
		if err := l.wait(ctx); err != nil {
			return err
		}
	}
	if l.producer.life.Err() != nil {
		return context.Cause(l.producer.life)
	}
	if l.closed {
		return ErrClosed
	}
	if l.size == 0 {
		l.filled.send()
	}
	l.batch.Add(r)
	if l.added, l.size = l.added+1, l.size+r.Size()+messageOverhead; l.size >= l.producer.cfg.BatchBytes {
		l.urgent.send()
	}
	return nil
}

func (l *line) shut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
}

// hurry ends any lingering, and returns how many messages have been added.
func (l *line) hurry() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.size > 0 {
		l.urgent.send()
	}
	return l.added
}

func (l *line) await(ctx context.Context, added uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.stored < added {
		if err := l.wait(ctx); err != nil && l.stored < added {
			return err
		}
	}
	return nil
}

func (l *line) run() {
	p := l.producer
	for {
		select {
		case <-l.filled:
		case <-p.life.Done():
			return
		}
		select {
		case <-l.urgent:
		case <-time.After(p.cfg.Linger):
		case <-p.life.Done():
			return
		}
		l.mu.Lock()
		frames, through := l.batch.Frames(), l.added
		l.size = 0
		l.announce()
		l.mu.Unlock()

		if err := p.write(frames); err != nil {
			p.end(fmt.Errorf("write to topic %q: %w", p.topic, err))
			return
		}
		p.stored.Add(int64(record.Count(frames)))
		l.mu.Lock()
		l.stored = through
		l.announce()
		l.mu.Unlock()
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
	err := p.client.persist(ctx, &request{
		method: http.MethodPost, regional: true, path: p.client.inLogset("topics", p.topic, "records"), query: query,
		header: http.Header{"Content-Type": {record.MediaType}, "Content-Encoding": {"zstd"}, "Idempotency-Key": {rand.Text()}},
		body:   record.EncodeWrite(frames), reply: &reply, timeout: 30 * time.Second,
	})
	if sent := record.Count(frames); err == nil && reply.Count != sent {
		return fmt.Errorf("the reply counts %d of %d records, and so is not Weir's; check the endpoint", reply.Count, sent)
	}
	return err
}
