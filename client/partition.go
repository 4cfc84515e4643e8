package client

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/record"
)

// handleBytes is about how much one call of a handler is given. It fits a processor's cache.
const handleBytes = 256 << 10

// partition is one tenure of a partition. Its fields are guarded by the session's lock.
type partition struct {
	ref    TopicPartition
	byID   TopicPartition // ref with its topic's id, which outlasts a rename
	ctx    context.Context
	cancel context.CancelFunc

	queue    []record.Chunk
	buffered int    // bytes in the queue and in the handler
	handled  Offset // the offset after the last record that was handled
	// idle is closed while no handler runs for the partition, under this tenure or one before it.
	idle    chan struct{}
	working bool
	// dropped is when the partition stopped taking records. From then on the cursor may be past what was handled.
	dropped   time.Time
	releasing bool
	moving    bool    // whether a hand-over has waited for it
	decoder   decoder // belongs to the worker
}

func (s *session) newPartition(start Position, topicID string, before *partition) *partition {
	p := &partition{
		ref: start.PartitionRef, byID: TopicPartition{Topic: topicID, Partition: start.Partition},
		handled: start.Offset, decoder: decoder{reuse: s.options.ReuseBuffers},
	}
	p.ctx, p.cancel = context.WithCancel(s.handling)
	p.idle = s.lost[p.ref]
	if before != nil {
		p.idle = before.idle
	}
	if p.idle == nil {
		p.idle = make(chan struct{})
		close(p.idle)
	}
	delete(s.lost, p.ref)
	p.releasing = s.releasing[p.ref]
	if p.releasing {
		s.drop(p)
	}
	return p
}

// caughtUp reports whether all that the cursor covers in the partition has been handled.
func (p *partition) caughtUp() bool { return !p.working && p.dropped.IsZero() }

func (s *session) enqueue(p *partition, chunk record.Chunk) {
	if !p.dropped.IsZero() {
		return
	}
	// A chunk shares memory with its whole reply. Behind a stuck handler, each small one would keep a reply alive.
	if p.working {
		chunk.Data = bytes.Clone(chunk.Data)
	}
	p.queue = append(p.queue, chunk)
	p.buffered += weight(chunk)
	s.buffered += weight(chunk)
	if p.working {
		return
	}
	before, idle := p.idle, make(chan struct{})
	p.working, p.idle = true, idle
	s.workers.Go(func() {
		defer close(idle)
		<-before
		s.work(p)
	})
}

// weight counts what holding a chunk costs even when its records are empty.
func weight(chunk record.Chunk) int { return chunk.Size + chunk.Count }

// drop gives the partition's handler nothing more.
func (s *session) drop(p *partition) {
	if p.dropped.IsZero() {
		p.dropped = time.Now()
	}
	s.buffered -= p.buffered
	p.queue, p.buffered = nil, 0
	s.roomMade.send()
}

// lose is drop for a partition that is no longer the consumer's, whose handler is told to stop.
func (s *session) lose(p *partition) {
	s.drop(p)
	p.cancel()
	s.lost[p.ref] = p.idle
}

func (s *session) dropAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.partitions {
		// One that has caught up commits the cursor's position, which covers any gap.
		if !p.caughtUp() {
			s.drop(p)
		}
	}
}

// work handles a partition's queue until it is empty.
func (s *session) work(p *partition) {
	for chunks := s.nextChunks(p, nil, 0); len(chunks) > 0; {
		records, err := p.decoder.decode(chunks)
		if err != nil {
			s.end(err)
		}
		var next Offset
		if err == nil && len(records) > 0 {
			end := records[len(records)-1].Offset + 1 // The handler may rearrange the records.
			handled := s.deliver(p, chunks, records)
			if handled {
				next = end
			}
		}
		chunks = s.nextChunks(p, chunks, next)
	}
}

// nextChunks notes how the last chunks went, and takes the next. next is zero if they were not handled.
func (s *session) nextChunks(p *partition, last []record.Chunk, next Offset) []record.Chunk {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.handled = max(p.handled, next)
	if last != nil && next == 0 || p.ctx.Err() != nil {
		s.drop(p)
	}
	if next != 0 {
		s.callsHandled++
	}
	if p.dropped.IsZero() {
		for _, c := range last {
			p.buffered -= weight(c)
			s.buffered -= weight(c)
		}
	}
	if last != nil {
		s.roomMade.send()
		s.progressed.send()
		if p.moving && len(p.queue) == 0 {
			p.moving = false
			s.awaited.send()
		}
	}
	n := 0
	for size := 0; n < len(p.queue) && (n == 0 || size+p.queue[n].Size <= handleBytes); n++ {
		size += weight(p.queue[n])
	}
	chunks := p.queue[:n:n]
	p.queue = p.queue[n:]
	p.working = n > 0
	if len(p.queue) == 0 {
		p.queue = nil
	}
	return chunks
}

// deliver calls the handler until it succeeds, and reports whether it did.
func (s *session) deliver(p *partition, chunks []record.Chunk, records []Record) bool {
	pauses := backoff{first: 100 * time.Millisecond, most: 30 * time.Second}
	for {
		err := s.handle(p.ctx, records)
		if stop, ok := errors.AsType[*stopError](err); ok {
			s.stopped.CompareAndSwap(nil, stop)
			s.end(err)
			return false
		}
		if err == nil || p.ctx.Err() != nil {
			return err == nil
		}
		s.cfg.Logger.Warn("weir: the handler failed, and will be called again",
			"topic", p.ref.Topic, "partition", p.ref.Partition, "offset", chunks[0].First, "error", err)
		if !sleep(p.ctx, pauses.next()) {
			return false
		}
		// They decoded before. The handler may have changed its copy.
		records, _ = p.decoder.decode(chunks)
	}
}
