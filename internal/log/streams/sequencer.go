package streams

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

// mergeLimit bounds a batch that is made of several appends. Reading any record loads its whole batch.
const mergeLimit = 1 << 20

// appendRequest is one request's share for a partition. With no frames it asks for a marker.
type appendRequest struct {
	frames    []record.Frame
	id        string        // set by an Idempotency-Key; such an append is a batch of its own
	notBefore record.Millis // the earliest time that the batch may be stamped with
	routing   uint32        // the version that routed the records, or that the marker announces
}

func (r appendRequest) size() int { return record.StoredSize(r.frames) }

// mergesWith reports whether two appends may share a batch, and so an outcome. Records can be refused for their routing,
// and a marker must not be.
func (r appendRequest) mergesWith(other appendRequest) bool {
	return r.id == "" && other.id == "" && r.routing == other.routing && (len(r.frames) == 0) == (len(other.frames) == 0)
}

type queuedAppend struct {
	appendRequest
	abandoned <-chan struct{}

	done  chan struct{} // closed once first and err are set
	first record.Offset
	err   error
}

var errAbandoned = api.Errorf(api.Unavailable, "the write waited too long, and was not stored; try again")

// Append is log.Log's.
func (s *Engine) Append(ctx context.Context, key log.Key, a log.Append) (record.Offset, error) {
	return s.append(ctx, key, appendRequest{frames: a.Frames, id: a.ID, routing: a.Routing})
}

// Mark is log.Log's.
func (s *Engine) Mark(ctx context.Context, key log.Key, m log.Marker) (record.Offset, error) {
	return s.append(ctx, key, appendRequest{notBefore: m.NotBefore, routing: m.Routing})
}

// errUnsure is for a write whose outcome is unknown.
func errUnsure(cause error) *api.Error {
	return api.Errorf(api.Unavailable, "the write was not confirmed, and may have been stored; repeat it, with the same "+
		"Idempotency-Key if it had one").Because(cause)
}

// enqueue gives a request to the partition's sequencer on this gateway. It is dropped if ctx ends before its turn.
func (s *Engine) enqueue(ctx context.Context, key log.Key, request appendRequest) *queuedAppend {
	p := s.partition(key)
	q := &queuedAppend{appendRequest: request, abandoned: ctx.Done(), done: make(chan struct{})}
	p.mu.Lock()
	p.queue = append(p.queue, q)
	idle := !p.sequencing
	p.sequencing = true
	p.mu.Unlock()
	if idle {
		s.tasks.Go("sequencer", func(ctx context.Context) { s.sequence(ctx, p) })
	}
	return q
}

func (q *queuedAppend) wait(ctx context.Context) (record.Offset, error) {
	select {
	case <-q.done:
		return q.first, q.err
	case <-ctx.Done():
		return 0, errUnsure(ctx.Err())
	}
}

// sequence is group commit with no timer: whatever queued while one batch was being synced makes up the next.
func (s *Engine) sequence(ctx context.Context, p *partition) {
	for {
		group := p.nextGroup()
		if len(group) == 0 {
			return
		}
		var first record.Offset
		err := task.Protect(func() (err error) {
			first, err = s.commit(ctx, p, group)
			return err
		})
		if api.CodeOf(err) == api.Unavailable {
			// Those behind would each wait out the same failure in turn.
			p.mu.Lock()
			group, p.queue = append(group, p.queue...), nil
			p.mu.Unlock()
		}
		for _, q := range group {
			q.first, q.err = first, err
			first += record.Offset(record.Count(q.frames))
			close(q.done)
		}
	}
}

// nextGroup takes the appends for one batch. When there are none, the caller is no longer the partition's sequencer.
func (p *partition) nextGroup() (group []*queuedAppend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for size := 0; len(p.queue) > 0; p.queue[0], p.queue = nil, p.queue[1:] {
		q := p.queue[0]
		if size += q.size(); len(group) > 0 && (size > mergeLimit || !q.mergesWith(group[0].appendRequest)) {
			break
		}
		select {
		case <-q.abandoned:
			q.err = errAbandoned
			close(q.done)
		default:
			group = append(group, q)
		}
	}
	p.sequencing = len(group) > 0
	return group
}

// commit numbers a group of appends as one batch and stores it.
func (s *Engine) commit(ctx context.Context, p *partition, group []*queuedAppend) (first record.Offset, err error) {
	merged := appendRequest{id: group[0].id, routing: group[0].routing}
	for _, q := range group {
		merged.frames, merged.notBefore = append(merged.frames, q.frames...), max(merged.notBefore, q.notBefore)
	}
	if merged.frames, err = record.Join(merged.frames); err != nil {
		return 0, err
	}
	err = broker.OnConflict(ctx, func(again bool) error {
		if again {
			p.doubt()
		}
		first, err = s.publish(ctx, p, merged)
		return err
	})
	if err != nil && !errors.Is(err, log.ErrStaleRouting) {
		// A publish that timed out may have been stored. It is not sent again; the next one finds out.
		p.doubt()
	}
	return first, err
}

func (s *Engine) publish(ctx context.Context, p *partition, request appendRequest) (record.Offset, error) {
	// However old the cached extent is, the publish below is conditional on it.
	e, err := p.extent(ctx, 1<<63-1)
	if err != nil {
		return 0, err
	}
	routing := e.last.Routing
	switch marker := len(request.frames) == 0; {
	case !marker && request.routing < routing:
		return 0, log.ErrStaleRouting
	case marker && e.last.Time >= request.notBefore && routing >= request.routing:
		return e.last.End(), nil
	case marker:
		routing = max(routing, request.routing)
	}
	if e.last.seq == 0 {
		if err := s.createStream(ctx, p); err != nil {
			return 0, err
		}
	}
	b := stored{Batch: record.Batch{Frames: request.frames, Header: record.Header{
		First: e.last.End(), Time: max(record.Now(), e.last.Time, request.notBefore), Before: e.last.Through(),
		Routing: routing,
	}}}
	var duplicate bool
	b.seq, duplicate, err = p.stream.AppendOnce(ctx, e.last.seq, request.id, b.Encode())
	switch {
	case errors.Is(err, broker.ErrNoLeader) && s.topicDeleted(ctx, p):
		return 0, log.ErrTopicGone()
	case err != nil:
		return 0, err
	case duplicate:
		return p.repeated(ctx, b.seq)
	}
	if e.last = b.placed(); b.seq == 1 {
		e.first = e.last
	}
	for _, f := range b.Frames {
		p.written.Add(int64(f.Size))
	}
	p.keep(b)
	s.announce(p, e)
	return b.First, nil
}

func (s *Engine) topicDeleted(ctx context.Context, p *partition) bool {
	exists, err := s.cfg.Topics.Exists(ctx, p.key.Topic)
	return err == nil && !exists
}

func (s *Engine) createStream(ctx context.Context, p *partition) error {
	exists, err := s.cfg.Topics.Exists(ctx, p.key.Topic)
	if err != nil {
		return err
	}
	if !exists {
		return log.ErrTopicGone()
	}
	return p.stream.Create(ctx)
}

// repeated answers an append whose id the stream had already seen, at seq. The offset is zero if retention has since
// removed that batch.
func (p *partition) repeated(ctx context.Context, seq broker.Seq) (record.Offset, error) {
	earlier, err := p.header(ctx, seq)
	if err != nil || earlier.seq != seq {
		return 0, err
	}
	return earlier.First, nil
}
