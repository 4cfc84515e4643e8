package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// ErrCorrupt is wrapped by every failure to decode.
var ErrCorrupt = errors.New("corrupt data")

const (
	// A frame is closed at frameSize bytes or frameCount records. Larger frames compress no better, and a reader
	// that wants part of one must open all of it.
	frameSize  = 256 << 10
	frameCount = 8192

	maxFrameSize = frameSize + MaxBody + MaxKey + MaxStoredMeta
	maxHeadSize  = 4 * 4 // four varints, each below 1<<28
)

// A record's head is a varint: the body's length, above these bits.
const (
	kindMask = 0b11
	hasKey   = 1 << 2
	hasMeta  = 1 << 3
	hasSkip  = 1 << 4
	flagBits = 5
)

// Frame is a run of records: all their bytes, then all their heads. Keeping the two apart compresses better.
type Frame struct {
	Count      int  // records
	Size       int  // the sum of their sizes
	Compressed bool // whether Data is zstd
	Data       []byte
}

var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		// JetStream checksums what it stores, so frames carry no checksum of their own.
		return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(2*frameSize), zstd.WithSingleSegment(true)))
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)))
	})
	scratch = sync.Pool{New: func() any { return new([]byte) }}
)

// must is for constructors that fail only on options, which are constants here.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Room is how many bytes Decompress needs. The decoder is fastest with some to spare.
func (f Frame) Room() int {
	if !f.Compressed {
		return 0
	}
	return f.Size + f.Count*maxHeadSize + 64
}

// Decompress returns the frame uncompressed, in buf if it was not already. buf must have Room.
func (f Frame) Decompress(buf []byte) (Frame, error) {
	if !f.Compressed {
		return f, nil
	}
	raw, err := decoder().DecodeAll(f.Data, buf[:0:f.Room()])
	if err != nil {
		return Frame{}, fmt.Errorf("%w: frame: %w", ErrCorrupt, err)
	}
	return Frame{Count: f.Count, Size: f.Size, Data: raw}, nil
}

// Open passes fn a reader of the frame's records. If the frame is compressed, they are valid only until fn returns.
func (f Frame) Open(fn func(*Reader)) error {
	if f.Compressed {
		buf := scratch.Get().(*[]byte)
		defer scratch.Put(buf)
		if need := f.Room(); cap(*buf) < need {
			*buf = make([]byte, need+need/4)
		}
		var err error
		if f, err = f.Decompress(*buf); err != nil {
			return err
		}
	}
	raw := f.Data
	if len(raw) < f.Size {
		return fmt.Errorf("%w: a frame is shorter than its header says", ErrCorrupt)
	}
	r := Reader{bytes: raw[:f.Size], heads: cutter{rest: raw[f.Size:]}, left: f.Count, Index: -1}
	fn(&r)
	if r.heads.bad {
		return fmt.Errorf("%w: a record does not fit its frame", ErrCorrupt)
	}
	return nil
}

// Reader steps through an open frame.
type Reader struct {
	Record
	// Index is the record's offset less that of the frame's start. It jumps where a filter left records out.
	Index int

	bytes []byte
	heads cutter
	left  int
}

// Next moves to the next record, and reports whether there is one.
func (r *Reader) Next() bool {
	if r.left == 0 {
		return false
	}
	r.left--
	head := r.heads.uvarint()
	r.Index++
	r.Kind, r.Key, r.Meta = Kind(head&kindMask), nil, nil
	if head&hasSkip != 0 {
		r.Index += r.heads.bounded(frameCount)
	}
	if head&hasKey != 0 {
		r.Key = r.take(r.heads.uvarint())
	}
	if head&hasMeta != 0 {
		r.Meta = r.take(r.heads.uvarint())
	}
	r.Body = r.take(head >> flagBits)
	if r.Kind > Binary {
		r.heads.bad = true
	}
	return !r.heads.bad
}

func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.bytes)) {
		r.heads.bad = true
		return nil
	}
	b := r.bytes[:n:n]
	r.bytes = r.bytes[n:]
	return b
}

// appendHeader appends what goes before the frame's Data in a batch or a reply.
func (f Frame) appendHeader(b []byte) []byte {
	codec := byte(0)
	if f.Compressed {
		codec = 1
	}
	b = append(b, codec)
	b = binary.AppendUvarint(b, uint64(f.Count))
	b = binary.AppendUvarint(b, uint64(f.Size))
	return binary.AppendUvarint(b, uint64(len(f.Data)))
}

func (c *cutter) frame() Frame {
	f := Frame{Compressed: c.bounded(1) == 1, Count: c.bounded(frameCount), Size: c.bounded(maxFrameSize)}
	f.Data = c.sized()
	return f
}
