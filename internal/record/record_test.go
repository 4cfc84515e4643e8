package record_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/weir/weir/internal/record"
)

func randomRecords(seed uint64, count, maxBody int) []record.Record {
	rng := rand.New(rand.NewPCG(seed, 0))
	upTo := func(n int) []byte {
		b := make([]byte, rng.IntN(n+1))
		for i := range b {
			b[i] = byte('a' + rng.IntN(4))
		}
		return b
	}
	records := make([]record.Record, count)
	for i := range records {
		records[i] = record.Record{Kind: record.Kind(rng.IntN(3)), Key: upTo(2), Meta: upTo(1), Body: upTo(maxBody)}
	}
	return records
}

func build(records []record.Record, plain bool) []record.Frame {
	b := record.Builder{Plain: plain}
	for i := range records {
		b.Add(&records[i])
	}
	return b.Frames()
}

func wantRecords(t *testing.T, frames []record.Frame, want []record.Record) {
	t.Helper()
	i, size := 0, 0
	err := record.Each(frames, func(r *record.Record) {
		if w := want[i]; r.Kind != w.Kind || !bytes.Equal(r.Key, w.Key) || !bytes.Equal(r.Meta, w.Meta) || !bytes.Equal(r.Body, w.Body) {
			t.Fatalf("record %d is %.80v, want %.80v", i, *r, w)
		}
		i, size = i+1, size+r.Size()
	})
	for _, f := range frames {
		size -= f.Size
	}
	if err != nil || i != len(want) || record.Count(frames) != i || size != 0 {
		t.Fatalf("read %d of %d records, with sizes off by %d: %v", i, len(want), size, err)
	}
}

func TestRecordsSurviveABatch(t *testing.T) {
	largest := record.Record{
		Key: make([]byte, record.MaxKey), Meta: make([]byte, record.MaxMeta), Body: make([]byte, record.MaxBody),
	}
	for name, records := range map[string][]record.Record{
		"one":                              randomRecords(1, 1, 50),
		"several frames by size":           randomRecords(2, 600, 2000),
		"several frames by count":          randomRecords(3, 20_000, 2),
		"empty records":                    make([]record.Record, 9000),
		"the largest in a near-full frame": {{Body: make([]byte, 256<<10-1)}, largest, largest},
	} {
		t.Run(name, func(t *testing.T) {
			for _, plain := range []bool{false, true} {
				in := record.Batch{
					Header: record.Header{First: 1 << 40, Time: 1_700_000_000_123, Before: 1 << 50, Routing: 7},
					Frames: build(records, plain),
				}
				data := in.Encode()
				out, err := record.DecodeBatch(data)
				if err != nil || out.Header != in.Header {
					t.Fatalf("got %+v, %v; want %+v", out.Header, err, in.Header)
				}
				if out.End() != 1<<40+record.Offset(len(records)) || out.Through() != 1<<50+uint64(len(data)) {
					t.Errorf("the batch ends at offset %d and byte %d", out.End(), out.Through())
				}
				wantRecords(t, out.Frames, records)
			}
		})
	}
}

func TestAMarkerCountsAsNoBytes(t *testing.T) {
	in := record.Batch{Header: record.Header{First: 5, Before: 100}}
	out, err := record.DecodeBatch(in.Encode())
	if err != nil || out.End() != 5 || out.Through() != 100 || out.Frames != nil {
		t.Errorf("got %+v, %v", out, err)
	}
}

// Data folders outlive releases, so these bytes may change only with the batch's version.
func TestTheStoredFormatIsFixed(t *testing.T) {
	const stored = "\x01" + "\x00\x00\x00\x00\x00\x00\x00\x09" + "\x00\x00\x00\x02" + "\x00\x00\x00\x00\x00\x00\x01\x00" +
		"\x00\x00\x00\x00\x00\x00\x00\x07" + "\x00\x00\x00\x33" + "\x00\x00\x00\x03" +
		"\x00\x02\x06\x0a" + "{}kmhi" + "\x40\x4d\x01\x01"
	b := record.Batch{
		Header: record.Header{First: 9, Time: 256, Before: 7, Routing: 3},
		Frames: build([]record.Record{
			{Kind: record.JSON, Body: []byte("{}")},
			{Kind: record.Text, Key: []byte("k"), Meta: []byte("m"), Body: []byte("hi")},
		}, false),
	}
	if got := string(b.Encode()); got != stored {
		t.Errorf("got  %q\nwant %q", got, stored)
	}
}

func TestCutsOfAFramePackAgainInOrder(t *testing.T) {
	records := randomRecords(4, 300, 100)
	unpacked, err := build(records, false)[0].Unpack()
	if err != nil {
		t.Fatal(err)
	}
	var packed record.Builder
	for skip := 0; skip < len(records); skip += 3 {
		cut, err := unpacked.Cut(skip, 3)
		if err != nil {
			t.Fatal(err)
		}
		wantRecords(t, []record.Frame{cut}, records[skip:skip+3])
		packed.AddPlain(cut)
	}
	frames := packed.Frames()
	if len(frames) != 1 || !frames[0].Compressed {
		t.Fatalf("got %d frames; want one, compressed", len(frames))
	}
	wantRecords(t, frames, records)
	if _, err := unpacked.Cut(299, 2); err == nil {
		t.Error("a cut past the end was made")
	}
}

func TestIndexJumpsOverSkippedRecords(t *testing.T) {
	var b record.Builder
	for _, skip := range []int{2, 0, 300} {
		b.AddAfter(skip, &record.Record{Body: []byte("1")})
	}
	var indexes []int
	err := b.Frames()[0].Open(func(r *record.Reader) {
		for r.Next() {
			indexes = append(indexes, r.Index)
		}
	})
	if err != nil || !slices.Equal(indexes, []int{2, 3, 304}) {
		t.Errorf("got %v, %v", indexes, err)
	}
}

func someChunks() []record.Chunk {
	return []record.Chunk{
		{Topic: "a", Partition: 1, First: 1, Time: 1, Frame: build(randomRecords(5, 2, 9), false)[0]},
		{Topic: "b.c", Partition: 1024, First: math.MaxUint64, Time: 1 << 41, Frame: build(randomRecords(6, 40, 99), false)[0]},
	}
}

func TestChunksSurviveAReply(t *testing.T) {
	for _, want := range [][]record.Chunk{nil, someChunks()} {
		envelope, got, err := record.DecodeReply(bytes.Join(record.EncodeReply([]byte("{}"), want), nil))
		if err != nil || string(envelope) != "{}" || !reflect.DeepEqual(got, want) {
			t.Errorf("got %q and %d chunks, %v", envelope, len(got), err)
		}
	}
}

func TestDamageIsReported(t *testing.T) {
	wantCorrupt := func(what string, err error) {
		t.Helper()
		if !errors.Is(err, record.ErrCorrupt) {
			t.Errorf("%s gave %v", what, err)
		}
	}
	chunks := someChunks()
	data := (&record.Batch{Frames: []record.Frame{chunks[0].Frame, chunks[1].Frame}}).Encode()
	for n := range data {
		_, err := record.DecodeBatch(data[:n])
		wantCorrupt("a cut batch", err)
	}
	data[0]++
	_, err := record.DecodeBatch(data)
	wantCorrupt("a newer version", err)

	reply := bytes.Join(record.EncodeReply([]byte("{}"), chunks), nil)
	_, _, err = record.DecodeReply(reply[:len(reply)-1])
	wantCorrupt("a cut reply", err)
	_, _, err = record.DecodeReply([]byte(`{"records":[]}`))
	wantCorrupt("a JSON reply", err)

	for what, f := range map[string]record.Frame{
		"a short frame":   {Count: 1, Size: 9, Data: []byte("a\x20")},
		"a missing head":  {Count: 2, Size: 1, Data: []byte("a\x20")},
		"a long record":   {Count: 1, Size: 1, Data: []byte("a\x40")},
		"an unknown kind": {Count: 1, Size: 1, Data: []byte("a\x23")},
		"bad zstd":        {Count: 1, Size: 1, Data: []byte("a\x20bcdef"), Compressed: true},
	} {
		wantCorrupt(what, record.Each([]record.Frame{f}, func(*record.Record) {}))
	}
}

// checkOpen holds for any frame that decodes: it opens within what its header declares, or is reported as corrupt.
func checkOpen(t *testing.T, f record.Frame) {
	t.Helper()
	count, size := 0, 0
	err := record.Each([]record.Frame{f}, func(r *record.Record) { count, size = count+1, size+r.Size() })
	if size > f.Size || (err == nil && count != f.Count) || (err != nil && !errors.Is(err, record.ErrCorrupt)) {
		t.Errorf("read %d records of %d, and %d bytes of %d: %v", count, f.Count, size, f.Size, err)
	}
}

func FuzzDecodeBatch(f *testing.F) {
	for _, c := range someChunks() {
		f.Add((&record.Batch{Frames: []record.Frame{c.Frame}}).Encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := record.DecodeBatch(data)
		if err != nil && !errors.Is(err, record.ErrCorrupt) {
			t.Error(err)
		}
		for _, frame := range b.Frames {
			checkOpen(t, frame)
		}
	})
}

func FuzzDecodeReply(f *testing.F) {
	f.Add(bytes.Join(record.EncodeReply([]byte("{}"), someChunks()), nil))
	f.Add(bytes.Join(record.EncodeStampedReply([]byte("{}"), stampedChunks()), nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, chunks, err := record.DecodeReply(data)
		if err != nil && !errors.Is(err, record.ErrCorrupt) {
			t.Error(err)
		}
		for _, c := range chunks {
			checkStamps(t, c)
			checkOpen(t, c.Frame)
		}
	})
}

func FuzzOpen(f *testing.F) {
	for _, c := range someChunks() {
		f.Add(uint8(c.Count), uint16(c.Size), c.Compressed, c.Data)
	}
	f.Fuzz(func(t *testing.T, count uint8, size uint16, compressed bool, data []byte) {
		checkOpen(t, record.Frame{Count: int(count), Size: int(size), Compressed: compressed, Data: data})
	})
}
