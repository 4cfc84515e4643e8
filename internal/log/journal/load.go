package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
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
			return nil, 0, fmt.Errorf("entry %d: %w", seq, errVanished)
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

// readRange returns bytes of a segment, through the cache of pages.
func (j *journal) readRange(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	first := offset / segment.PageSize
	pages := make([][]byte, (offset+length-1)/segment.PageSize-first+1)
	err := task.Each(pages, func(i int, _ []byte) (err error) {
		pages[i], err = j.page(ctx, name, (first+int64(i))*segment.PageSize)
		return err
	})
	if err != nil {
		return nil, err
	}
	skip := offset - first*segment.PageSize
	last := len(pages) - 1
	lastLength := skip + length - int64(last)*segment.PageSize
	for i, page := range pages {
		if i < last && len(page) < segment.PageSize || i == last && int64(len(page)) < lastLength {
			return nil, damaged(fmt.Errorf("segment %s is cut short", name))
		}
	}
	pages[last] = pages[last][:lastLength]
	pages[0] = pages[0][skip:]
	if len(pages) == 1 {
		return pages[0], nil
	}
	return bytes.Join(pages, nil), nil
}

func (j *journal) page(ctx context.Context, name string, offset int64) ([]byte, error) {
	c := j.engine.caches.pages
	return cached(ctx, c, cacheKey{journal: j, kind: pageItem, object: name, offset: offset}, func(ctx context.Context) (page []byte, size int, err error) {
		err = c.get(ctx, func() (err error) {
			page, err = j.store.Read(ctx, name, offset, segment.PageSize)
			return err
		})
		if errors.Is(err, segment.ErrNotFound) {
			err = fmt.Errorf("segment %s at byte %d: %w", name, offset, errVanished)
		}
		return page, len(page), err
	})
}

func (j *journal) index(ctx context.Context, piece state.Piece) (*segment.Index, error) {
	key := cacheKey{journal: j, kind: indexItem, object: piece.Segment, offset: piece.Offset}
	return cached(ctx, j.engine.caches.pages, key, func(ctx context.Context) (*segment.Index, int, error) {
		data, err := j.readRange(ctx, piece.Segment, piece.Offset+piece.Length-piece.IndexLength, piece.IndexLength)
		if err != nil {
			return nil, 0, err
		}
		index, err := segment.DecodeIndex(data)
		if err != nil {
			return nil, 0, fmt.Errorf("the index at byte %d of segment %s: %w", piece.Offset, piece.Segment, err)
		}
		return index, index.Memory(), nil
	})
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
			return nil, fmt.Errorf("the block at byte %d of segment %s: %w", piece.Offset+ref.Offset, piece.Segment, err)
		}
	}
	return blocks, nil
}
