package segment

import (
	"reflect"
	"slices"
	"testing"

	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/record"
)

var sampleBlocks = map[record.PartitionID][]Block{
	2: {
		{Batches: []record.Header{{First: 1, Count: 2, Time: 50, Bytes: 9}, {First: 3, Count: 1, Time: 60, Before: 9, Bytes: 4, Routing: 1}}, Size: 30, Sealed: []byte("one")},
		{Batches: []record.Header{{First: 4, Count: 7, Time: 90, Before: 13, Bytes: 5, Routing: 1}}, Size: 70, Sealed: []byte("two")},
	},
	7: {{Batches: []record.Header{{First: 900, Count: 1, Time: 40, Before: 8000, Bytes: 3}}, Size: 1, Sealed: []byte("three")}},
}

func samplePiece(t testing.TB) (w *PieceWriter, piece, encodedIndex []byte, index *Index) {
	t.Helper()
	w = &PieceWriter{}
	for _, id := range []record.PartitionID{2, 7} {
		for _, b := range sampleBlocks[id] {
			w.Add(id, b)
		}
	}
	piece, indexLength := w.Finish()
	encodedIndex = piece[len(piece)-indexLength:]
	index, err := DecodeIndex(encodedIndex)
	if err != nil {
		t.Fatal(err)
	}
	return w, piece, encodedIndex, index
}

func TestAnIndexFindsEachBlock(t *testing.T) {
	t.Parallel()
	w, piece, _, index := samplePiece(t)
	if w.Oldest != 40 || w.Newest != 90 {
		t.Errorf("the piece goes from %d to %d, want 40 to 90", w.Oldest, w.Newest)
	}
	for id := range record.PartitionID(9) {
		var blocks []Block
		for _, ref := range index.Blocks(id) {
			block, err := DecodeBlock(piece[ref.Offset:][:ref.Length], ref)
			if err != nil {
				t.Fatal(err)
			}
			blocks = append(blocks, block)
		}
		if !reflect.DeepEqual(blocks, sampleBlocks[id]) {
			t.Errorf("partition %d has %v, want %v", id, blocks, sampleBlocks[id])
		}
	}
}

func TestDamageToAnIndexOrTheHeadOfABlockIsNoticed(t *testing.T) {
	t.Parallel()
	_, piece, encodedIndex, index := samplePiece(t)
	altered := func(data []byte, i int) []byte {
		data = slices.Clone(data)
		data[i] ^= 1
		return data
	}
	for i := range encodedIndex {
		if _, err := DecodeIndex(altered(encodedIndex, i)); err == nil {
			t.Errorf("an index that is altered at byte %d is read", i)
		}
	}
	ref := index.Blocks(2)[0]
	for i := range int(ref.HeadLength) {
		if _, err := DecodeBlock(altered(piece[:ref.Length], i), ref); err == nil {
			t.Errorf("a block that is altered at byte %d is read", i)
		}
	}
	ref.Last.First++
	if _, err := DecodeBlock(piece[:ref.Length], ref); err == nil {
		t.Error("a block is read in place of another")
	}
}

// The targets add the checksum themselves, since hardly any input would get past it.

func FuzzIndex(f *testing.F) {
	_, _, encoded, _ := samplePiece(f)
	f.Add(encoded[:len(encoded)-wire.ChecksumSize])
	f.Fuzz(func(t *testing.T, body []byte) {
		index, err := DecodeIndex(wire.AppendChecksum(slices.Clone(body), 0))
		if err != nil {
			return
		}
		again, err := DecodeIndex(wire.AppendChecksum(wire.Encode(nil, index.layout), 0))
		if err != nil || !reflect.DeepEqual(again, index) {
			t.Fatalf("%+v comes back as %+v and %v", index, again, err)
		}
	})
}

func FuzzBlock(f *testing.F) {
	_, piece, _, index := samplePiece(f)
	for _, ref := range index.Blocks(2) {
		f.Add(piece[ref.Offset:][:ref.HeadLength-wire.ChecksumSize], ref.HeadLength)
	}
	f.Fuzz(func(t *testing.T, head []byte, headLength uint32) {
		ref := BlockRef{HeadLength: headLength}
		var want Block
		if wire.Decode(head, want.layout) == nil {
			ref.Last = want.Batches[len(want.Batches)-1]
		}
		data := append(wire.AppendChecksum(slices.Clone(head), 0), "sealed"...)
		got, err := DecodeBlock(data, ref)
		if err == nil && (got.Batches[len(got.Batches)-1] != ref.Last || len(got.Sealed) != len(data)-int(headLength)) {
			t.Fatalf("got %+v for %+v", got, ref)
		}
	})
}
