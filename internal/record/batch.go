package record

import (
	"encoding/binary"
	"fmt"
)

const batchVersion = 1

// HeaderSize is the length of an encoded Header.
const HeaderSize = 1 + 8 + 4 + 8 + 8 + 4 + 4

// Header places a batch in its partition.
type Header struct {
	First   Offset // of the first record; in a marker, which has none, of the next one to come
	Count   uint32
	Time    Millis // when the records were received
	Before  uint64 // stored bytes of all the partition's earlier batches, removed ones included
	Bytes   uint32 // stored bytes of this one
	Routing uint32 // the newest routing version that the partition has seen
}

// End is the offset after the batch's last record.
func (h Header) End() Offset { return h.First + Offset(h.Count) }

// Through is the stored bytes of this batch and all earlier ones.
func (h Header) Through() uint64 { return h.Before + uint64(h.Bytes) }

// Append appends the encoded header.
func (h Header) Append(b []byte) []byte {
	b = append(b, batchVersion)
	b = binary.BigEndian.AppendUint64(b, uint64(h.First))
	b = binary.BigEndian.AppendUint32(b, h.Count)
	b = binary.BigEndian.AppendUint64(b, uint64(h.Time))
	b = binary.BigEndian.AppendUint64(b, h.Before)
	b = binary.BigEndian.AppendUint32(b, h.Bytes)
	return binary.BigEndian.AppendUint32(b, h.Routing)
}

// DecodeHeader reads the header at the front of b.
func DecodeHeader(b []byte) (Header, error) {
	if len(b) < HeaderSize {
		return Header{}, fmt.Errorf("%w: a batch is shorter than its header", ErrCorrupt)
	}
	if b[0] != batchVersion {
		return Header{}, fmt.Errorf("%w: batch version %d is unknown to this release", ErrCorrupt, b[0])
	}
	return Header{
		First:   Offset(binary.BigEndian.Uint64(b[1:])),
		Count:   binary.BigEndian.Uint32(b[9:]),
		Time:    Millis(binary.BigEndian.Uint64(b[13:])),
		Before:  binary.BigEndian.Uint64(b[21:]),
		Bytes:   binary.BigEndian.Uint32(b[29:]),
		Routing: binary.BigEndian.Uint32(b[33:]),
	}, nil
}

// Batch is one message of a partition's stream.
type Batch struct {
	Header
	Frames []Frame
}

// Encode fills in Count and Bytes from the frames, and returns the message. A marker counts as no bytes, so that an
// emptied partition has a size of zero.
func (b *Batch) Encode() []byte {
	size := HeaderSize
	for _, f := range b.Frames {
		size += maxHeadSize + len(f.Data)
	}
	out := make([]byte, HeaderSize, size)
	for _, f := range b.Frames {
		out = append(f.appendHeader(out), f.Data...)
	}
	b.Count, b.Bytes = uint32(Count(b.Frames)), 0
	if b.Count > 0 {
		b.Bytes = uint32(len(out))
	}
	b.Append(out[:0])
	return out
}

// DecodeBatch reads a message. The frames point into data.
func DecodeBatch(data []byte) (Batch, error) {
	h, err := DecodeHeader(data)
	if err != nil {
		return Batch{}, err
	}
	b := Batch{Header: h}
	c := cutter{rest: data[HeaderSize:]}
	for len(c.rest) > 0 {
		b.Frames = append(b.Frames, c.frame())
	}
	if c.bad || Count(b.Frames) != int(h.Count) {
		return Batch{}, fmt.Errorf("%w: the frames of the batch at offset %d do not match its header", ErrCorrupt, h.First)
	}
	return b, nil
}
