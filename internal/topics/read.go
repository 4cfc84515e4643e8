package topics

import (
	"cmp"
	"context"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

const scanStride = 8 << 20

// Run is the outcome of one read of a partition.
type Run struct {
	Chunks []record.Chunk
	Next   record.Offset
	// Skipped counts the records just before Next that the filter left out.
	Skipped record.Offset
	// Outdated says that a guarded read stopped at records of a newer routing.
	Outdated bool
	Gap      *api.Gap // records that retention removed, before the chunks
}

// Readable reports whether a read from that offset could get anywhere. It lets idle readers skip the queue for memory.
func (s *Service) Readable(ctx context.Context, key Key, from record.Offset, sel Selection, maxAge time.Duration) (bool, error) {
	p := s.partition(key)
	e, err := p.extent(ctx, maxAge)
	if err != nil || from >= e.last.End() || sel.Guarded && from >= sel.Before {
		return false, err
	}
	if sel.EndTime == 0 || from < e.first.First {
		return true, nil
	}
	end, err := p.since(ctx, e, sel.EndTime)
	return from < end, err
}

// Read returns the records from an offset on, as far as the budget and the partition's known end allow.
func (s *Service) Read(ctx context.Context, t *Topic, id record.PartitionID, from record.Offset, sel Selection, budget *Budget) (Run, error) {
	p := s.partition(t.Key(id))
	e, err := p.extent(ctx, Recent)
	if err != nil {
		return Run{}, err
	}
	r := reading{partition: p, topic: t.Name, routing: t.Version, sel: sel, budget: budget, Run: Run{Next: from}}
	r.skipTo(e.first.First)
	if r.Next >= e.last.End() {
		return r.Run, nil
	}
	if sel.Filter != nil {
		turn := s.filters.turns.Ticket(t.Tenant)
		defer turn.Leave()
		queue, cancel := context.WithDeadline(ctx, cmp.Or(sel.TurnBy, time.Now().Add(time.Minute)))
		defer cancel()
		if err := turn.Enter(queue, 1); err != nil {
			return Run{}, err
		}
	}
	seq, err := p.locate(ctx, e, r.Next)
	for err == nil && r.Next < e.last.End() && !r.stopped() {
		var batches []stored
		count := int(min(e.last.seq-seq+1, broker.MaxGet))
		if batches, err = p.batches(ctx, seq, count, p.storedSize(r.appetite())); err == nil {
			err = r.consume(ctx, batches)
			seq = batches[len(batches)-1].seq + 1
		}
	}
	return r.Run, err
}

// reading is a Run in the making.
type reading struct {
	Run
	partition *partition
	topic     string
	routing   uint32
	sel       Selection
	budget    *Budget
	ended     bool
}

func (r *reading) stopped() bool { return r.ended || r.budget.Full() }

// appetite is how many bytes of records the next get should bring.
func (r *reading) appetite() int {
	if r.sel.Filter != nil {
		return scanStride
	}
	return r.budget.room()
}

// skipTo passes over what retention has removed.
func (r *reading) skipTo(start record.Offset) {
	if start <= r.Next {
		return
	}
	if r.Gap == nil {
		r.Gap = &api.Gap{Topic: r.topic, Partition: r.partition.key.Partition, From: r.Next}
	}
	r.Gap.To, r.Next, r.Skipped = start, start, 0
}

func (r *reading) consume(ctx context.Context, batches []stored) error {
	var passed placed
	for _, b := range batches {
		if b.First > r.Next && !r.stopped() {
			if err := r.crossHole(ctx, b.First); err != nil {
				return err
			}
		}
		r.ended = r.ended || r.sel.EndTime != 0 && b.Time >= r.sel.EndTime
		if r.sel.Guarded && b.Count > 0 && !r.stopped() {
			r.Outdated = b.Routing > r.routing
			r.ended = r.Outdated || b.First >= r.sel.Before
		}
		if err := r.consumeFrames(b); err != nil {
			return err
		}
		if r.Next < b.End() {
			r.partition.keep(b) // The next read starts with it.
		} else {
			passed = b.placed()
		}
	}
	if passed.seq != 0 {
		r.partition.note(passed)
	}
	r.partition.noteCompression(batches[len(batches)-1])
	return nil
}

// crossHole deals with a batch that starts later than expected. A gap is reported only on the leader's word, and only
// at the start of a run.
func (r *reading) crossHole(ctx context.Context, to record.Offset) error {
	e, err := r.partition.reload(ctx)
	switch {
	case err != nil:
		return err
	case e.first.First < to:
		return api.Errorf(api.Unavailable, "a replica of the partition is incomplete; try again")
	case len(r.Chunks) > 0 || r.Skipped > 0:
		r.ended = true
	default:
		r.skipTo(to)
	}
	return nil
}

func (r *reading) consumeFrames(b stored) error {
	first := b.First
	for _, f := range b.Frames {
		if r.stopped() {
			break
		}
		if end := first + record.Offset(f.Count); r.Next < end {
			c, err := r.budget.take(f, int(r.Next-first), r.sel.Filter, b.Time)
			if err != nil {
				return err
			}
			next := first + record.Offset(c.next)
			r.Next, r.Skipped = next, r.Skipped+next-r.Next
			if c.Count > 0 {
				r.Skipped = record.Offset(c.next - c.end)
				r.Chunks = append(r.Chunks, record.Chunk{
					Topic: r.topic, Partition: r.partition.key.Partition, First: first + record.Offset(c.first), Time: b.Time,
					Frame: c.Frame,
				})
			}
		}
		first += record.Offset(f.Count)
	}
	return nil
}

// storedSize estimates how many stored bytes hold that many bytes of records.
func (p *partition) storedSize(bytes int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return 1 + bytes*max(p.storedPerKiB, 16)>>10
}

func (p *partition) noteCompression(b stored) {
	size := 0
	for _, f := range b.Frames {
		size += f.Size
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if size > 0 {
		p.storedPerKiB = min(int(b.Bytes)<<10/size, 2<<10)
	}
}
