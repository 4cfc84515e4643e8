package zstdframe

import (
	"bytes"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// FuzzCut requires a stream to decode frame by frame to what it does as a whole.
func FuzzCut(f *testing.F) {
	encoder, _ := zstd.NewWriter(nil)
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<20))
	short, long := encoder.EncodeAll([]byte("abc"), nil), encoder.EncodeAll(make([]byte, 300<<10), nil)
	skippable := []byte("\x50\x2a\x4d\x18\x02\x00\x00\x00hi")
	for _, frame := range [][]byte{short, long, skippable} {
		if _, first, rest := Cut(slices.Concat(frame, short)); !bytes.Equal(first, frame) || !bytes.Equal(rest, short) {
			f.Errorf("a frame of %d bytes was cut after %d", len(frame), len(first))
		}
	}
	f.Add(slices.Concat(short, skippable, long, short))
	f.Add(long[:len(long)-1])
	f.Fuzz(func(t *testing.T, stream []byte) {
		want, wantErr := decoder.DecodeAll(stream, nil)
		var got []byte
		for len(stream) > 0 {
			var frame []byte
			_, frame, stream = Cut(stream)
			part, err := decoder.DecodeAll(frame, nil)
			if err != nil && wantErr == nil {
				t.Fatalf("a frame of a good stream gives %v", err)
			}
			got = append(got, part...)
		}
		if wantErr == nil && !bytes.Equal(got, want) {
			t.Fatalf("the frames give %d bytes, and the stream %d", len(got), len(want))
		}
	})
}
