package journal

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
)

// flushJobs returns the work of moving the records of the entries up to through into pieces. The topics must be clones.
func (j *journal) flushJobs(topics map[string]*state.Topic, through state.Seq) (jobs []job) {
	window := &flushWindow{journal: j, through: through, messages: map[state.Seq][]byte{}}
	for _, id := range slices.Sorted(maps.Keys(topics)) {
		t := topics[id]
		hasRecords := slices.ContainsFunc(t.Partitions, func(p *state.Partition) bool {
			return p != nil && len(p.Tail) > 0 && p.Tail[0].Seq <= through
		})
		if hasRecords {
			fill := func(ctx context.Context, p *packer) error { return window.packTail(ctx, p, t) }
			jobs = append(jobs, job{change: state.Change{Topic: id}, tenant: t.Tenant, fill: fill})
		}
	}
	return jobs
}

// flushWindow holds the entries of one flush. It passes over them once for each partition, so they must not depend on the cache.
type flushWindow struct {
	journal  *journal
	through  state.Seq
	messages map[state.Seq][]byte
}

func (w *flushWindow) message(ctx context.Context, seq state.Seq) ([]byte, error) {
	if message, held := w.messages[seq]; held {
		return message, nil
	}
	message, err := w.journal.message(ctx, seq, w.through)
	if err == nil {
		w.messages[seq] = message
	}
	return message, err
}

// frameAt is where a frame lies in the journal.
type frameAt struct {
	seq    state.Seq
	offset uint32
}

func (w *flushWindow) packTail(ctx context.Context, p *packer, t *state.Topic) error {
	// A shared frame is needed for one partition after another. Its weight has counted it in full, so all can stay open.
	shared := map[frameAt]*record.Unpacked{}
	for i, partition := range t.Partitions {
		if partition == nil {
			continue
		}
		for _, b := range partition.Tail {
			if b.Seq > w.through {
				break
			}
			if err := w.packBatch(ctx, p, record.PartitionID(i+1), b, shared); err != nil {
				return fmt.Errorf("entry %d: %w", b.Seq, err)
			}
		}
	}
	return nil
}

func (w *flushWindow) packBatch(ctx context.Context, p *packer, id record.PartitionID, b state.Batch, shared map[frameAt]*record.Unpacked) error {
	at, batches := frameAt{b.Seq, b.Offset}, []record.Header{b.Header}
	if b.Lost() {
		return p.addBlock(id, segment.Block{Batches: batches})
	}
	if shared[at] == nil {
		message, err := w.message(ctx, b.Seq)
		if err != nil {
			return err
		}
		sealed, err := sealedFrame(message, b)
		if err != nil {
			return err
		}
		if !b.Shared {
			return p.addBlock(id, segment.Block{Batches: batches, Size: b.Size, Sealed: sealed})
		}
		frame, err := p.key.Open(sealed)
		if err != nil {
			return err
		}
		shared[at], err = frame.Unpack()
		if err != nil {
			return err
		}
	}
	frame, err := shared[at].Cut(int(b.Skip), int(b.Count))
	if err != nil {
		return err
	}
	return p.pack(id, batches, frame)
}
