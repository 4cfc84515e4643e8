package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"
)

type sample struct {
	count uint64
	near  int64
	flag  bool
	data  []byte
	names []string
	sizes map[string]uint32
}

func (s *sample) layout(c *Codec) {
	Uint(c, &s.count)
	Delta(c, &s.near, 100)
	Bool(c, &s.flag)
	Bytes(c, &s.data)
	var last string
	List(c, &s.names, func(c *Codec, name *string) {
		Repeated(c, name, last)
		last = *name
	})
	Map(c, s.sizes, Uint)
}

func newSample() *sample { return &sample{sizes: map[string]uint32{}} }

var full = sample{300, 98, true, []byte{7}, []string{"a", "a", "b"}, map[string]uint32{"y": 2, "x": 1}}

// The bytes are stored, so they may never change.
func TestTheBytesOfALayout(t *testing.T) {
	t.Parallel()
	want := []byte{'>', 0xac, 2, 3, 1, 1, 7, 3, 0, 1, 'a', 1, 0, 1, 'b', 2, 1, 'x', 1, 1, 'y', 2}
	if got := Encode([]byte{'>'}, full.layout); !bytes.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestValuesComeBack(t *testing.T) {
	t.Parallel()
	extreme := &sample{count: math.MaxUint64, near: math.MinInt64, names: make([]string, 5000), sizes: map[string]uint32{"": math.MaxUint32}}
	for _, want := range []*sample{newSample(), &full, extreme} {
		got := newSample()
		if err := Decode(Encode(nil, want.layout), got.layout); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v and %v, want %+v", got, err, want)
		}
	}
}

func TestBytesThatDoNotFitAreRefused(t *testing.T) {
	t.Parallel()
	refused := func(what string, data []byte, layout func(*Codec)) {
		if err := Decode(data, layout); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s, %v, gave %v", what, data, err)
		}
	}
	data := Encode(nil, full.layout)
	for i := range data {
		refused("too few bytes", data[:i], newSample().layout)
	}
	refused("a byte too many", append(data, 0), newSample().layout)
	huge := binary.AppendUvarint(nil, 1<<62)
	refused("a number too large for its type", huge, func(c *Codec) { Uint(c, new(uint32)) })
	refused("a negative number", binary.AppendUvarint(nil, 1<<63), func(c *Codec) { Uint(c, new(int64)) })
	refused("a long string", huge, func(c *Codec) { String(c, new(string)) })
	refused("a long list", huge, func(c *Codec) { List(c, new([]bool), Bool) })
	refused("a long map", huge, func(c *Codec) { Map(c, map[string]bool{}, Bool) })
	refused("a requirement", nil, func(c *Codec) { c.Require(false) })
}

func TestAChecksumShowsAnyAlteredBit(t *testing.T) {
	t.Parallel()
	data := AppendChecksum(Encode([]byte{'>'}, full.layout), 1)[1:]
	if err := DecodeChecked(data, newSample().layout); err != nil {
		t.Fatal(err)
	}
	for bit := range 8 * len(data) {
		altered := slices.Clone(data)
		altered[bit/8] ^= 1 << (bit % 8)
		if DecodeChecked(altered, newSample().layout) == nil || DecodeChecked(data[:bit/8], newSample().layout) == nil {
			t.Fatalf("bytes that are altered or cut at bit %d are read", bit)
		}
	}
}
