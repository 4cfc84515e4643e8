// Package wire lays values out as varints and length-prefixed bytes. One function describes a layout for both
// directions, so that writing and reading cannot drift apart.
package wire

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
)

// ErrCorrupt is the error for bytes that do not fit their layout, or their checksum.
var ErrCorrupt = errors.New("the bytes are damaged")

// Codec either appends the values that it is shown, or fills them in. After a failure it fills in zeros, so that a
// layout need not check.
type Codec struct {
	data     []byte // what has been written, or is left to read
	decoding bool
	failed   bool
}

// Encode appends a layout's values to buf. It changes none of them.
func Encode(buf []byte, layout func(*Codec)) []byte {
	c := Codec{data: buf}
	layout(&c)
	return c.data
}

// Decode fills in a layout's values, which must take all of data.
func Decode(data []byte, layout func(*Codec)) error {
	c := Codec{data: data, decoding: true}
	layout(&c)
	if c.failed || len(c.data) > 0 {
		return ErrCorrupt
	}
	return nil
}

// Decoding reports whether values are being filled in.
func (c *Codec) Decoding() bool { return c.decoding }

// Require fails a decoding unless ok holds.
func (c *Codec) Require(ok bool) {
	if !ok && c.decoding {
		c.data, c.failed = nil, true
	}
}

type integer interface {
	~int | ~int64 | ~uint8 | ~uint32 | ~uint64
}

// Uint is a number that is never negative.
func Uint[T integer](c *Codec, v *T) {
	if !c.decoding {
		c.data = binary.AppendUvarint(c.data, uint64(*v))
		return
	}
	value, n := binary.Uvarint(c.data)
	*v = T(value)
	if n <= 0 || *v < 0 || uint64(*v) != value {
		*v = 0
		c.Require(false)
		return
	}
	c.data = c.data[n:]
}

// Delta is a number that lies near base, on either side.
func Delta[T integer](c *Codec, v *T, base T) {
	if !c.decoding {
		c.data = binary.AppendVarint(c.data, int64(*v)-int64(base))
		return
	}
	delta, n := binary.Varint(c.data)
	if n <= 0 {
		c.Require(false)
		return
	}
	*v = T(int64(base) + delta)
	c.data = c.data[n:]
}

// Bool takes a byte.
func Bool(c *Codec, v *bool) {
	var b uint8
	if *v {
		b = 1
	}
	Uint(c, &b)
	if c.decoding {
		*v = b == 1
	}
}

// Bytes is a length and that many bytes. What is decoded points into the data.
func Bytes(c *Codec, v *[]byte) {
	n := len(*v)
	Uint(c, &n)
	if !c.decoding {
		c.data = append(c.data, *v...)
		return
	}
	c.Require(n <= len(c.data))
	if !c.failed && n > 0 {
		*v, c.data = c.data[:n:n], c.data[n:]
	}
}

// String is Bytes, copied.
func String(c *Codec, v *string) {
	if !c.decoding {
		c.data = append(binary.AppendUvarint(c.data, uint64(len(*v))), *v...)
		return
	}
	var b []byte
	Bytes(c, &b)
	*v = string(b)
}

// Repeated is a String that is often the same as the one before.
func Repeated(c *Codec, v *string, before string) {
	same := *v == before
	Bool(c, &same)
	if !same {
		String(c, v)
	} else if c.decoding {
		*v = before
	}
}

// List is a count and that many items, each of which must take a byte or more.
func List[T any](c *Codec, items *[]T, layout func(*Codec, *T)) {
	n := len(*items)
	Uint(c, &n)
	if !c.decoding {
		for i := range *items {
			layout(c, &(*items)[i])
		}
		return
	}
	c.Require(n <= len(c.data))
	const trusted = 4096 // a count above this is not allocated for until its items have come
	if n > 0 && !c.failed {
		*items = make([]T, 0, min(n, trusted))
	}
	for i := 0; i < n && !c.failed; i++ {
		var zero T
		*items = append(*items, zero)
		layout(c, &(*items)[i])
	}
}

// Map is a list of keys and values, in the order of the keys. The map must exist.
func Map[V any](c *Codec, m map[string]V, layout func(*Codec, *V)) {
	n := len(m)
	Uint(c, &n)
	if !c.decoding {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			value := m[key]
			String(c, &key)
			layout(c, &value)
		}
		return
	}
	for i := 0; i < n && !c.failed; i++ {
		var key string
		var value V
		String(c, &key)
		layout(c, &value)
		m[key] = value
	}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ChecksumSize is what AppendChecksum adds.
const ChecksumSize = 4

// AppendChecksum appends the CRC-32C of buf[from:].
func AppendChecksum(buf []byte, from int) []byte {
	return binary.BigEndian.AppendUint32(buf, crc32.Checksum(buf[from:], castagnoli))
}

// DecodeChecked is Decode for data that ends in its checksum.
func DecodeChecked(data []byte, layout func(*Codec)) error {
	end := len(data) - ChecksumSize
	if end < 0 || crc32.Checksum(data[:end], castagnoli) != binary.BigEndian.Uint32(data[end:]) {
		return ErrCorrupt
	}
	return Decode(data[:end], layout)
}
