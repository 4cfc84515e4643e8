package streams

import (
	"context"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// Scan is log.Log's.
func (s *Engine) Scan(ctx context.Context, key log.Key, scan *log.Scan) error {
	p := s.partition(key)
	e, err := p.extent(ctx, log.Recent)
	if err != nil {
		return err
	}
	seq, err := p.locate(ctx, e, scan.Next)
	if err != nil {
		return err
	}
	for scan.Next < e.last.End() && !scan.Stopped() {
		count := int(min(e.last.seq-seq+1, broker.MaxGet))
		batches, err := p.batches(ctx, seq, count, p.storedSize(scan.WantBytes()))
		if err != nil {
			return err
		}
		if err := p.feed(ctx, scan, batches); err != nil {
			return err
		}
		seq = batches[len(batches)-1].seq + 1
	}
	return nil
}

func (p *partition) feed(ctx context.Context, scan *log.Scan, batches []stored) error {
	var passed placed
	for _, b := range batches {
		if b.First > scan.Next && !scan.Stopped() {
			if err := p.checkTrimmed(ctx, b.First); err != nil {
				return err
			}
			scan.SkipTo(b.First)
		}
		if err := scan.Feed(b.Batch); err != nil {
			return err
		}
		if scan.Next < b.End() {
			p.keep(b) // The next read starts with it.
		} else {
			passed = b.placed()
		}
	}
	if passed.seq != 0 {
		p.note(passed)
	}
	p.noteCompression(batches[len(batches)-1])
	return nil
}

// checkTrimmed is for a batch that starts later than expected. A gap is reported only on the leader's word.
func (p *partition) checkTrimmed(ctx context.Context, to record.Offset) error {
	e, err := p.reload(ctx)
	if err == nil && e.first.First < to {
		return api.Errorf(api.Unavailable, "a replica of the partition is incomplete; try again")
	}
	return err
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
