package client

import (
	"bytes"
	"context"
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

	cursor   string // the latest of this tenure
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
	p.buffered += s.weight(chunk)
	s.buffered += s.weight(chunk)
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

// weight counts what holding a chunk costs even when its records are empty. MaxRecords records weigh a full fetch, so
// that it too bounds what is fetched ahead.
func (s *session) weight(chunk record.Chunk) int {
	if s.MaxRecords == 0 {
		return chunk.Size + chunk.Count
	}
	return max(chunk.Size+chunk.Count, chunk.Count*(s.MaxFetchLogGroupSize/s.MaxRecords))
}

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
			d := delivery{session: s, p: p, chunks: chunks, records: records}
			if d.run(0, len(records)) {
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
	s.noteHandled(p, next)
	if last != nil && next == 0 || p.ctx.Err() != nil {
		s.drop(p)
	}
	if p.dropped.IsZero() {
		for _, c := range last {
			p.buffered -= s.weight(c)
			s.buffered -= s.weight(c)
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
	n := s.oneCall(p.queue)
	chunks := p.queue[:n:n]
	p.queue = p.queue[n:]
	p.working = n > 0
	if len(p.queue) == 0 {
		p.queue = nil
	}
	return chunks
}

// oneCall returns how many of the first chunks go into one call of the handler.
func (s *session) oneCall(queue []record.Chunk) int {
	most := handleBytes
	if s.process != nil {
		most = processBytes
	}
	size, count := 0, 0
	for n, c := range queue {
		size, count = size+c.Size+c.Count, count+c.Count
		if n > 0 && (size > most || s.MaxRecords > 0 && count > s.MaxRecords) {
			return n
		}
	}
	return len(queue)
}

// advance notes that all before next is done, part-way through some chunks.
func (s *session) advance(p *partition, next Offset) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteHandled(p, next)
	s.progressed.send()
}

// noteHandled lets plain commits reach next. A processor's records get here only once they are committed with their outputs,
// so for it a plain commit adds nothing but gaps, and records that the filter left out.
func (s *session) noteHandled(p *partition, next Offset) {
	if next > p.handled && s.process == nil {
		s.callsHandled++
	}
	p.handled = max(p.handled, next)
}
