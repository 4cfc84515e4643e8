package journal

import (
	"context"
	"crypto/rand"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/limit/fair"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
)

// fullFrame is the size of the records from which a frame is copied unopened. Smaller ones are packed together.
const fullFrame = 32 << 10

// packer makes one topic's piece, from batches that come by partition and then by offset.
type packer struct {
	key      *seal.Key
	piece    segment.PieceWriter
	takeTurn func() // nil if the work takes no turns

	// The frame that is being packed.
	partition record.PartitionID
	frame     record.Builder
	batches   []record.Header
	size      uint32
	sealed    []byte // a buffer
}

// copyBlock adds a frame as it is.
func (p *packer) copyBlock(id record.PartitionID, block segment.Block) error {
	if err := p.closeFrame(); err != nil {
		return err
	}
	p.piece.Add(id, block)
	return nil
}

// pack adds the batches of an uncompressed frame to the one that is being packed.
func (p *packer) pack(id record.PartitionID, batches []record.Header, frame record.Frame) error {
	if p.takeTurn != nil {
		p.takeTurn()
	}
	if id != p.partition || !p.frame.Fits(frame.Count, frame.Size) {
		if err := p.closeFrame(); err != nil {
			return err
		}
	}
	p.partition = id
	p.frame.AddPlain(frame)
	p.size += uint32(frame.Size)
	for _, h := range batches {
		last := len(p.batches) - 1
		// Nothing can tell apart batches of one millisecond, once they are no longer the newest.
		if last >= 0 && p.batches[last].Time == h.Time && p.batches[last].Routing == h.Routing && p.batches[last].End() == h.First {
			p.batches[last].Count += h.Count
			p.batches[last].Bytes += h.Bytes
		} else {
			p.batches = append(p.batches, h)
		}
	}
	return nil
}

// addBlock copies a block that is full, and packs any other.
func (p *packer) addBlock(id record.PartitionID, block segment.Block) error {
	if block.Size >= fullFrame || block.Lost() {
		return p.copyBlock(id, block)
	}
	frame, err := p.key.Open(block.Sealed)
	if err != nil {
		return err
	}
	frame, err = frame.Decompress(make([]byte, 0, frame.Room()))
	if err != nil {
		return err
	}
	return p.pack(id, block.Batches, frame)
}

func (p *packer) closeFrame() (err error) {
	for _, frame := range p.frame.Frames() { // There is one at most.
		p.sealed, err = p.key.Seal(p.sealed[:0], frame)
		if err != nil {
			return err
		}
		p.piece.Add(p.partition, segment.Block{Batches: p.batches, Size: p.size, Sealed: p.sealed})
	}
	p.batches, p.size = p.batches[:0], 0
	return nil
}

// output gathers new pieces into segments.
type output struct {
	put      func(ctx context.Context, name string, data []byte) error
	newName  func() string
	ownFrom  int // the size from which a piece gets a segment to itself
	fullAt   int
	open     map[int]*openSegment // by class of retention
	segments []state.NewSegment
}

type openSegment struct {
	name string
	data []byte
}

// add places a packer's piece, if it has any records. Small pieces share a segment with those that expire at about the same time.
func (o *output) add(ctx context.Context, p *packer, retention time.Duration) ([]state.Piece, error) {
	if err := p.closeFrame(); err != nil || p.piece.Len() == 0 {
		return nil, err
	}
	data, indexLength := p.piece.Finish()
	piece := state.Piece{Length: int64(len(data)), IndexLength: int64(indexLength), Oldest: p.piece.Oldest, Newest: p.piece.Newest}
	if len(data) >= o.ownFrom {
		piece.Segment = o.newName()
		return []state.Piece{piece}, o.store(ctx, &openSegment{piece.Segment, data})
	}
	// Each class keeps its records four times as long as the last.
	class := (bits.Len64(uint64(retention/time.Hour)) + 1) / 2
	if o.open[class] == nil {
		o.open[class] = &openSegment{name: o.newName()}
	}
	shared := o.open[class]
	piece.Segment, piece.Offset = shared.name, int64(len(shared.data))
	shared.data = append(shared.data, data...)
	if len(shared.data) < o.fullAt {
		return []state.Piece{piece}, nil
	}
	delete(o.open, class)
	return []state.Piece{piece}, o.store(ctx, shared)
}

func (o *output) store(ctx context.Context, s *openSegment) error {
	o.segments = append(o.segments, state.NewSegment{Name: s.name, Size: int64(len(s.data)), Checksum: segment.Checksum(s.data)})
	return o.put(ctx, s.name, s.data)
}

// finish stores the segments that are still open, and returns all.
func (o *output) finish(ctx context.Context) ([]state.NewSegment, error) {
	for class, s := range o.open {
		delete(o.open, class)
		if err := o.store(ctx, s); err != nil {
			return nil, err
		}
	}
	return o.segments, nil
}

// newOutput returns an output whose segments are named for a generation, and go to put.
func (j *journal) newOutput(generation uint64, put func(ctx context.Context, name string, data []byte) error) *output {
	size := int(j.engine.cfg.SegmentBytes)
	return &output{
		put: put, newName: func() string { return objectName(generation) }, ownFrom: size / 4, fullAt: size, open: map[int]*openSegment{},
	}
}

// objectName returns a new name that tells which generation stored the object.
func objectName(generation uint64) string { return fmt.Sprintf("%d-%s", generation, rand.Text()[:16]) }

func generationOf(object string) uint64 {
	text, _, _ := strings.Cut(object, "-")
	generation, _ := strconv.ParseUint(text, 10, 64) // What Weir did not name counts as old.
	return generation
}

// repack makes one piece for each topic, by fill, and stores them. It passes over topics that have been deleted, whose keys may be gone.
func (j *journal) repack(ctx context.Context, out *output, jobs []job) ([]state.Change, error) {
	cfg := &j.engine.cfg
	var changes []state.Change
	for _, job := range jobs {
		if cfg.Topics.Deleted(job.change.Topic) {
			continue
		}
		key, err := cfg.Keys.Ensure(ctx, job.tenant)
		if err != nil {
			return nil, err
		}
		p := &packer{key: key}
		if err := job.run(ctx, p); err != nil {
			return nil, &topicError{topic: job.change.Topic, cause: err}
		}
		info, _ := cfg.Topics.Find(job.change.Topic)
		job.change.New, err = out.add(ctx, p, info.Retention)
		if err != nil {
			return nil, err
		}
		changes = append(changes, job.change)
	}
	return changes, nil
}

// job is the making of one piece.
type job struct {
	change state.Change // less its new piece
	tenant string
	fill   func(context.Context, *packer) error
}

// run fills the packer in its tenant's turns, since packing small frames can cost as much as the writes did.
func (j job) run(ctx context.Context, p *packer) error {
	turn := fair.Process().NewUpkeepTurn(j.tenant)
	defer turn.Release()
	p.takeTurn = func() { turn.Take(ctx) }
	return j.fill(fair.NewContext(ctx, turn), p)
}
