package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// readAheadBytes bounds one get of several entries.
const readAheadBytes = 2 << 20

// message returns an entry's message. If it must be read, so are those up to ahead, as far as one get allows.
func (j *journal) message(ctx context.Context, seq, ahead state.Seq) ([]byte, error) {
	c := j.engine.caches.entries
	return cached(ctx, c, entryKey(j, seq), func(ctx context.Context) ([]byte, int, error) {
		var messages []broker.Message
		err := c.get(ctx, func() (err error) {
			messages, err = j.stream.Read(ctx, broker.Seq(seq), int(min(ahead-seq+1, broker.MaxGet)), readAheadBytes)
			return err
		})
		if errors.Is(err, broker.ErrNoMessage) || err == nil && messages[0].Seq != broker.Seq(seq) {
			return nil, 0, fmt.Errorf("entry %d: %w", seq, errEntryVanished)
		}
		if err != nil {
			return nil, 0, err
		}
		for _, m := range messages[1:] {
			if m.Key != controlKey {
				j.engine.caches.keepEntry(j, state.Seq(m.Seq), m.Data)
			}
		}
		return messages[0].Data, len(messages[0].Data), nil
	})
}

// sealedFrame returns the frame that holds a batch, out of its entry's message.
func sealedFrame(message []byte, b state.Batch) ([]byte, error) {
	if end := int(b.Offset) + int(b.Length); end <= len(message) {
		return message[b.Offset:end], nil
	}
	return nil, damaged(fmt.Errorf("entry %d is cut short", b.Seq))
}

// unpack decrypts and opens a frame that holds several batches. Its readers share the work.
func (j *journal) unpack(ctx context.Context, at cacheKey, open func(context.Context) (record.Frame, error)) (*record.Unpacked, error) {
	at.journal, at.kind = j, unpackedItem
	return cached(ctx, j.engine.caches.pages, at, func(ctx context.Context) (*record.Unpacked, int, error) {
		frame, err := open(ctx)
		if err != nil {
			return nil, 0, err
		}
		unpacked, err := frame.Unpack()
		if err != nil {
			return nil, 0, err
		}
		return unpacked, unpacked.Memory(), nil
	})
}

func (j *journal) index(ctx context.Context, piece state.Piece) (*segment.Index, error) {
	indexes := j.engine.caches.indexes
	key := cacheKey{journal: j, kind: indexItem, object: piece.Segment, offset: piece.Offset}
	if index, found := indexes.find(key); found {
		return index.(*segment.Index), nil
	}
	data, err := j.readRange(ctx, piece.Segment, piece.Offset+piece.Length-piece.IndexLength, piece.IndexLength)
	if err != nil {
		return nil, err
	}
	index, err := segment.DecodeIndex(data)
	if err != nil {
		return nil, &segmentError{piece.Segment, piece.Offset, fmt.Errorf("the index: %w", err)}
	}
	indexes.put(key, index, index.Memory())
	return index, nil
}

// blocks reads blocks that lie side by side in a piece.
func (j *journal) blocks(ctx context.Context, piece state.Piece, refs []segment.BlockRef) ([]segment.Block, error) {
	first, last := refs[0], refs[len(refs)-1]
	data, err := j.readRange(ctx, piece.Segment, piece.Offset+first.Offset, last.Offset+int64(last.Length)-first.Offset)
	if err != nil {
		return nil, err
	}
	blocks := make([]segment.Block, len(refs))
	for i, ref := range refs {
		blocks[i], err = segment.DecodeBlock(data[ref.Offset-first.Offset:][:ref.Length], ref)
		if err != nil {
			return nil, &segmentError{piece.Segment, piece.Offset + ref.Offset, err}
		}
	}
	return blocks, nil
}

// soundBlocks is blocks for a copy, which would hide damage behind its own checksum. So each seal is checked too.
func (j *journal) soundBlocks(ctx context.Context, key *seal.Key, piece state.Piece, refs []segment.BlockRef) ([]segment.Block, error) {
	blocks, err := j.blocks(ctx, piece, refs)
	for i, block := range blocks {
		if block.Lost() {
			continue
		}
		if _, err := key.Open(block.Sealed); err != nil {
			return nil, &segmentError{piece.Segment, piece.Offset + refs[i].Offset, err}
		}
	}
	return blocks, err
}
