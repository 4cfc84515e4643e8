package record

import (
	"bytes"
	"cmp"
	"encoding/binary"
)

// Below this size compression costs more time than it saves space. A flush packs such frames together.
const compressFrom = 1 << 10

// Builder packs records into frames. The zero value is ready to use.
type Builder struct {
	// Plain leaves the frames uncompressed, for those that are about to be opened again.
	Plain bool
	// Precompressed, if set, may have a frame compressed already.
	Precompressed *Precompressed

	frames []Frame
	bytes  *[]byte // borrowed from scratch while a frame is open
	heads  []byte
	count  int
	sealed int
}

// Add copies in a record, which must be within the limits.
func (b *Builder) Add(r *Record) { b.AddAfter(0, r) }

// AddAfter is Add for a record that follows skip left-out ones. All such records must come from one frame.
func (b *Builder) AddAfter(skip int, r *Record) {
	b.open()
	head := uint64(len(r.Body))<<flagBits | uint64(r.Kind)
	if skip == 0 && len(r.Key) == 0 && len(r.Meta) == 0 {
		b.heads = binary.AppendUvarint(b.heads, head)
	} else {
		b.addExtras(head, skip, r)
	}
	*b.bytes = append(*b.bytes, r.Body...)
	b.count++
	if len(*b.bytes) >= frameSize || b.count == frameCount {
		b.seal()
	}
}

func (b *Builder) open() {
	if b.bytes == nil {
		b.bytes = scratch.Get().(*[]byte)
		*b.bytes = (*b.bytes)[:0]
	}
}

func (b *Builder) addExtras(head uint64, skip int, r *Record) {
	extras := [...]struct {
		flag  uint64
		value int
	}{{hasSkip, skip}, {hasKey, len(r.Key)}, {hasMeta, len(r.Meta)}}
	for _, e := range extras {
		if e.value > 0 {
			head |= e.flag
		}
	}
	b.heads = binary.AppendUvarint(b.heads, head)
	for _, e := range extras {
		if e.value > 0 {
			b.heads = binary.AppendUvarint(b.heads, uint64(e.value))
		}
	}
	*b.bytes = append(append(*b.bytes, r.Key...), r.Meta...)
}

// Sealed is the bytes of the frames that have been closed since it was last called.
func (b *Builder) Sealed() (n int) {
	n, b.sealed = b.sealed, 0
	return n
}

// HasFrames reports whether any frame has been closed.
func (b *Builder) HasFrames() bool { return len(b.frames) > 0 }

// Frames closes the open frame, returns all that were built, and empties the builder.
func (b *Builder) Frames() []Frame {
	b.seal()
	frames := b.frames
	b.frames = nil
	return frames
}

func (b *Builder) seal() {
	if b.count == 0 {
		return
	}
	f := Frame{Count: b.count, Size: len(*b.bytes)}
	*b.bytes = append(*b.bytes, b.heads...)
	if b.Plain || f.Size < compressFrom {
		f.Data = bytes.Clone(*b.bytes)
	} else {
		f.Data, f.Compressed = b.compress(*b.bytes), true
	}
	b.sealed += len(f.Data)
	scratch.Put(b.bytes)
	b.frames, b.bytes, b.heads, b.count = append(b.frames, f), nil, b.heads[:0], 0
}

func (b *Builder) compress(plain []byte) []byte {
	if compressed := b.Precompressed.take(plain); compressed != nil {
		return compressed
	}
	out := scratch.Get().(*[]byte)
	defer scratch.Put(out)
	*out = encoder().EncodeAll(plain, (*out)[:0])
	return bytes.Clone(*out)
}

// Count is the number of records in frames.
func Count(frames []Frame) int {
	n := 0
	for _, f := range frames {
		n += f.Count
	}
	return n
}

// Each calls fn for every record in frames. A record is valid until fn returns.
func Each(frames []Frame, fn func(*Record)) error {
	for _, f := range frames {
		err := f.Open(func(r *Reader) {
			for r.Next() {
				fn(&r.Record)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// EachUntil is Each that stops when fn fails.
func EachUntil(frames []Frame, fn func(*Record) error) (failure error) {
	err := Each(frames, func(r *Record) {
		if failure == nil {
			failure = fn(r)
		}
	})
	return cmp.Or(failure, err)
}
