package record

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/codec/wire"
)

// Layout is that of a header which follows another, from which it differs little.
func (h *Header) Layout(c *wire.Codec, previous Header) {
	wire.Uint(c, &h.Count)
	wire.Delta(c, &h.Time, previous.Time)
	// The lowest bit says whether anything else differs from what the previous header implies.
	sized := uint64(h.Bytes) << 1
	if h.First != previous.End() || h.Before != previous.Through() || h.Routing != previous.Routing {
		sized |= 1
	}
	wire.Uint(c, &sized)
	if c.Decoding() {
		h.Bytes, h.First, h.Before, h.Routing = uint32(sized>>1), previous.End(), previous.Through(), previous.Routing
	}
	if sized&1 == 1 {
		wire.Delta(c, &h.First, previous.End())
		wire.Delta(c, &h.Before, previous.Through())
		wire.Uint(c, &h.Routing)
	}
}

// Append appends the frame, with its header.
func (f Frame) Append(b []byte) []byte { return append(f.appendHeader(b), f.Data...) }

// MaxFrameHeader is the most that Append adds to a frame's data.
const MaxFrameHeader = maxHeadSize

// DecodeFrame reads what Append wrote. The frame points into data.
func DecodeFrame(data []byte) (Frame, error) {
	c := cutter{rest: data}
	f := c.frame()
	if c.bad || len(c.rest) > 0 {
		return Frame{}, fmt.Errorf("%w: a frame does not match its header", ErrCorrupt)
	}
	return f, nil
}

// Unpacked is a frame that has been opened once, so that any run of its records can be cut out cheaply.
type Unpacked struct {
	bytes, heads []byte
	starts       []start // of each record, and of the end
}

type start struct{ bytes, heads uint32 }

// Unpack opens a frame.
func (f Frame) Unpack() (*Unpacked, error) {
	plain, err := f.Decompress(make([]byte, 0, f.Room()))
	if err != nil {
		return nil, err
	}
	u := &Unpacked{starts: make([]start, 1, f.Count+1)}
	err = plain.Open(func(r *Reader) {
		u.bytes, u.heads = r.bytes, r.heads.rest
		for r.Next() {
			u.starts = append(u.starts, start{uint32(len(u.bytes) - len(r.bytes)), uint32(len(u.heads) - len(r.heads.rest))})
		}
	})
	return u, err
}

// Memory is about how many bytes it holds on to.
func (u *Unpacked) Memory() int { return len(u.bytes) + len(u.heads) + (8+maxHeadSize)*len(u.starts) }

// Cut returns count records, after skip others, as an uncompressed frame.
func (u *Unpacked) Cut(skip, count int) (Frame, error) {
	if skip+count >= len(u.starts) {
		return Frame{}, fmt.Errorf("%w: a frame has fewer records than its batches", ErrCorrupt)
	}
	from, to := u.starts[skip], u.starts[skip+count]
	data := slices.Concat(u.bytes[from.bytes:to.bytes], u.heads[from.heads:to.heads])
	return Frame{Count: count, Size: int(to.bytes - from.bytes), Data: data}, nil
}

// compressed returns an uncompressed frame compressed, if that is worth the time.
func (f Frame) compressed() Frame {
	if f.Size >= compressFrom {
		f.Data, f.Compressed = encoder().EncodeAll(f.Data, nil), true
	}
	return f
}

// Fits reports whether the open frame has room for that many more records and bytes.
func (b *Builder) Fits(count, size int) bool {
	return b.count == 0 || b.count+count <= frameCount && b.OpenSize()+size <= frameSize
}

// OpenSize is the bytes of the records that are in no closed frame yet.
func (b *Builder) OpenSize() int {
	if b.count == 0 {
		return 0
	}
	return len(*b.bytes)
}

// AddPlain copies in an uncompressed frame that a Builder made, and leaves the frame open. It must fit.
func (b *Builder) AddPlain(f Frame) { b.addRaw(f.Data[:f.Size], f.Data[f.Size:], f.Count) }

// Absorb moves another builder's records into this one's open frame. They must fit, and be in no closed frame.
func (b *Builder) Absorb(other *Builder) {
	b.addRaw(*other.bytes, other.heads, other.count)
	scratch.Put(other.bytes)
	other.bytes, other.heads, other.count = nil, nil, 0
}

func (b *Builder) addRaw(bytes, heads []byte, count int) {
	b.open()
	*b.bytes = append(*b.bytes, bytes...)
	b.heads = append(b.heads, heads...)
	b.count += count
}
