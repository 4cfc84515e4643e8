package journal

import (
	"context"

	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/task"
)

const (
	// How far ahead of a reader a partition is loaded from the bucket: so many stored bytes, from so many pieces at most.
	aheadBytes  = 4 << 20
	aheadPieces = 4
	// aheadFrom is the size of a read from which its reader is taken to want more.
	aheadFrom = 64 << 10
)

// readAhead begins to load the blocks that follow a read, which are refs of the piece at an index, and then later pieces'.
// It does nothing while many others are at it.
func (v *view) readAhead(at int, refs []segment.BlockRef) {
	j := v.journal
	turns := j.engine.caches.readsAhead
	if !turns.TryAcquire(1) {
		return
	}
	j.engine.tasks.Go("reading ahead", func(ctx context.Context) {
		defer turns.Release(1)
		room := aheadBytes - j.loadBlocks(v.pieces[at], refs, aheadBytes)
		later := v.pieces[at+1 : min(at+1+aheadPieces, len(v.pieces))]
		blocks := make([][]segment.BlockRef, len(later))
		// The reader meets any failure itself.
		_ = task.Each(later, func(i int, piece state.Piece) error {
			index, err := j.index(ctx, piece)
			if err == nil {
				blocks[i] = index.Blocks(v.key.Partition)
			}
			return err
		})
		// The readers of all of a topic's partitions together must not load more than the cache can keep for them.
		topicRoom := int64(j.engine.cfg.CacheBytes / 5)
		for i, piece := range later {
			if room <= 0 || topicRoom <= 0 {
				break
			}
			room -= j.loadBlocks(piece, blocks[i], room)
			topicRoom -= piece.Length
		}
	})
}

// loadBlocks begins to load up to that many bytes of neighbouring blocks, and returns how many those are.
func (j *journal) loadBlocks(piece state.Piece, refs []segment.BlockRef, most int64) int64 {
	if len(refs) == 0 {
		return 0
	}
	first, last := refs[0], refs[len(refs)-1]
	length := min(last.Offset+int64(last.Length)-first.Offset, most)
	j.loadPages(piece.Segment, piece.Offset+first.Offset, length)
	return length
}
