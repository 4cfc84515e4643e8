package record

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func plainFrames(count int) []Frame {
	b := Builder{Plain: true}
	for i := range count {
		b.Add(&Record{Body: fmt.Appendf(nil, `{"n":%d,"text":"a line that is much like the others"}`, i)})
	}
	return b.Frames()
}

// rebuild does what a gateway does with a binary write, and lets change alter each record.
func rebuild(t *testing.T, sent []byte, change func(*Record)) []Frame {
	t.Helper()
	body, err := must(zstd.NewReader(nil)).DecodeAll(sent, nil)
	if err != nil {
		t.Fatal(err)
	}
	b := Builder{Precompressed: new(Precompressed)}
	b.Precompressed.Collect(sent, body)
	err = DecodeWrite(body, func(r *Record) error {
		change(r)
		b.Add(r)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return b.Frames()
}

// sentWith is EncodeWrite for one frame whose data has been compressed by another encoder.
func sentWith(f Frame, data []byte) []byte {
	return append(encoder().EncodeAll(f.appendHeader([]byte(magicV1)), nil), data...)
}

func TestAFrameIsStoredAsItsWriterCompressedIt(t *testing.T) {
	f := plainFrames(1000)[0]
	// The checksum tells this encoder's work from the gateway's.
	theirs := must(zstd.NewWriter(nil, zstd.WithEncoderCRC(true))).EncodeAll(f.Data, nil)
	if got := rebuild(t, sentWith(f, theirs), func(*Record) {}); !bytes.Equal(got[0].Data, theirs) {
		t.Error("the frame was compressed again")
	}

	keyed := rebuild(t, sentWith(f, theirs), func(r *Record) { r.Key = []byte("k") })
	var keys int
	if err := Each(keyed, func(r *Record) { keys += len(r.Key) }); err != nil || keys != f.Count {
		t.Errorf("%d of %d records have the key that the gateway gave them (%v)", keys, f.Count, err)
	}

	windowed := must(zstd.NewWriter(nil, zstd.WithSingleSegment(false))).EncodeAll(f.Data, nil)
	if got := rebuild(t, sentWith(f, windowed), func(*Record) {}); bytes.Equal(got[0].Data, windowed) {
		t.Error("a frame that chooses its own window was kept")
	}
}

func TestEachLargeFrameOfTheSDKsWriteCanBeReused(t *testing.T) {
	frames := slices.Concat(plainFrames(10_000), plainFrames(3))
	sent := EncodeWrite(frames)
	body, err := must(zstd.NewReader(nil)).DecodeAll(sent, nil)
	if err != nil {
		t.Fatal(err)
	}
	var p Precompressed
	p.Collect(sent, body)
	for i, f := range frames {
		if reused := p.take(f.Data) != nil; reused != (len(f.Data) >= reuseFrom) {
			t.Errorf("frame %d, of %d bytes: reused is %v", i, len(f.Data), reused)
		}
	}
}

// FuzzPrecompressed requires that whatever may be stored as it came opens as the bytes that were checked.
func FuzzPrecompressed(f *testing.F) {
	f.Add(EncodeWrite(plainFrames(400)))
	f.Add(EncodeWrite(plainFrames(3)))
	reader := must(zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<20)))
	f.Fuzz(func(t *testing.T, sent []byte) {
		body, err := reader.DecodeAll(sent, nil)
		var p Precompressed
		if err != nil {
			p.Collect(sent, []byte(magicV1)) // It must not panic, even so.
			return
		}
		p.Collect(sent, body)
		for _, part := range p.parts {
			frame := Frame{Size: len(part.plain), Compressed: true, Data: part.compressed}
			opened, err := frame.Decompress(make([]byte, 0, frame.Room()))
			if err != nil || !bytes.Equal(opened.Data, part.plain) {
				t.Fatalf("a part of %d bytes opens as %d (%v)", len(part.plain), len(opened.Data), err)
			}
		}
	})
}
