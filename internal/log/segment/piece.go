package segment

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/record"
)

const indexVersion = 2

// Block is one frame of a partition.
type Block struct {
	Batches []record.Header // in the frame's order
	Size    uint32          // of its records, uncompressed
	Sealed  []byte
}

// Lost reports whether the block only stands for records that are gone, and has no frame.
func (b *Block) Lost() bool { return len(b.Sealed) == 0 }

func (b *Block) layout(c *wire.Codec) {
	var last record.Header
	wire.List(c, &b.Batches, func(c *wire.Codec, h *record.Header) {
		h.Layout(c, last)
		last = *h
	})
	c.Require(len(b.Batches) > 0)
	wire.Uint(c, &b.Size)
}

// DecodeBlock reads the bytes that an index points to. The block points into them.
func DecodeBlock(data []byte, ref BlockRef) (Block, error) {
	var b Block
	if int(ref.HeadLength) > len(data) {
		return b, wire.ErrCorrupt
	}
	// The frame needs no checksum, since its seal shows any change.
	if err := wire.DecodeChecked(data[:ref.HeadLength], b.layout); err != nil {
		return b, err
	}
	if b.Batches[len(b.Batches)-1] != ref.Last {
		return b, wire.ErrCorrupt
	}
	b.Sealed = data[ref.HeadLength:]
	return b, nil
}

// BlockRef is a block's entry in an index.
type BlockRef struct {
	Last               record.Header // of its last batch
	Size               uint32
	Offset             int64 // from the start of the piece
	Length, HeadLength uint32
}

// Index finds the blocks of one piece.
type Index struct {
	Partitions []PartitionBlocks // by id
}

// PartitionBlocks is a partition's blocks in a piece. They lie side by side, and have no hole between their offsets.
type PartitionBlocks struct {
	ID     record.PartitionID
	Blocks []BlockRef
}

func (x *Index) layout(c *wire.Codec) {
	version := indexVersion
	wire.Uint(c, &version)
	c.Require(version == indexVersion)
	var offset int64
	var lastID record.PartitionID
	var last record.Header
	wire.List(c, &x.Partitions, func(c *wire.Codec, p *PartitionBlocks) {
		wire.Delta(c, &p.ID, lastID)
		lastID = p.ID
		wire.List(c, &p.Blocks, func(c *wire.Codec, ref *BlockRef) {
			ref.Last.Layout(c, last)
			wire.Uint(c, &ref.Size)
			wire.Uint(c, &ref.Length)
			wire.Uint(c, &ref.HeadLength)
			if c.Decoding() {
				ref.Offset = offset
			}
			last, offset = ref.Last, offset+int64(ref.Length)
		})
	})
}

// DecodeIndex reads the end of a piece.
func DecodeIndex(data []byte) (*Index, error) {
	x := &Index{}
	return x, wire.DecodeChecked(data, x.layout)
}

// Blocks returns a partition's, of which there may be none.
func (x *Index) Blocks(id record.PartitionID) []BlockRef {
	at, found := slices.BinarySearchFunc(x.Partitions, id, func(p PartitionBlocks, id record.PartitionID) int { return cmp.Compare(p.ID, id) })
	if !found {
		return nil
	}
	return x.Partitions[at].Blocks
}

// Memory is about how many bytes the index holds on to.
func (x *Index) Memory() int {
	const perPartition, perBlock = 32, 64
	size := 0
	for _, p := range x.Partitions {
		size += perPartition + perBlock*len(p.Blocks)
	}
	return size
}

// PieceWriter lays out one piece. The zero value is ready to use.
type PieceWriter struct {
	data  []byte
	index Index
	// Oldest and Newest are the times of the records that have been added.
	Oldest, Newest record.Millis
}

// Add appends a block. Blocks must come by partition, and then by offset.
func (w *PieceWriter) Add(id record.PartitionID, b Block) {
	first, last := b.Batches[0], b.Batches[len(b.Batches)-1]
	start := len(w.data)
	if start == 0 || first.Time < w.Oldest {
		w.Oldest = first.Time
	}
	w.Newest = max(w.Newest, last.Time)

	w.data = wire.AppendChecksum(wire.Encode(w.data, b.layout), start)
	ref := BlockRef{Last: last, Size: b.Size, Offset: int64(start), HeadLength: uint32(len(w.data) - start)}
	w.data = append(w.data, b.Sealed...)
	ref.Length = uint32(len(w.data) - start)

	partitions := &w.index.Partitions
	if n := len(*partitions); n == 0 || (*partitions)[n-1].ID != id {
		*partitions = append(*partitions, PartitionBlocks{ID: id})
	}
	p := &(*partitions)[len(*partitions)-1]
	p.Blocks = append(p.Blocks, ref)
}

// Grow makes room for that many more bytes of blocks.
func (w *PieceWriter) Grow(bytes int) { w.data = slices.Grow(w.data, bytes) }

// Len is the bytes of the blocks so far.
func (w *PieceWriter) Len() int { return len(w.data) }

// Finish returns the piece, and the length of the index at its end.
func (w *PieceWriter) Finish() (piece []byte, indexLength int) {
	start := len(w.data)
	piece = wire.AppendChecksum(wire.Encode(w.data, w.index.layout), start)
	return piece, len(piece) - start
}
