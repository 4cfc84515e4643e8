// Package ingest turns the body of a write into records: it undoes the content encoding, splits the body by its content
// type, and enforces the limits in package record. Every refusal is an api.Error that names its cause.
package ingest

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/zstdframe"
	"github.com/weir/weir/internal/record"
)

const (
	// MaxExport is the most that an OTLP request may have, decompressed. Exporters cannot split one that is refused.
	MaxExport = 20 << 20
	// maxPooled keeps one large request from pinning its memory under a stream of small ones.
	maxPooled = 4 << 20
	// zstdSlack is the room past its output with which the decoder is fastest.
	zstdSlack = 64
)

type buffer struct{ data []byte }

var (
	buffers     = sync.Pool{New: func() any { return new(buffer) }}
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	// zstdDecoders has one for each limit on a body.
	zstdDecoders = map[int]func() (*zstd.Decoder, error){record.MaxRequest: lazyZstd(record.MaxRequest), MaxExport: lazyZstd(MaxExport)}
)

func lazyZstd(limit uint64) func() (*zstd.Decoder, error) {
	return sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(limit))
	})
}

// ReadBody reads all of r and decompresses it, stopping as soon as it passes record.MaxRequest. sizeHint is the length
// that the sender declared, or 0 or less if it declared none. The body is valid until release, which is never nil.
func ReadBody(r io.Reader, contentEncoding string, sizeHint int64) (body []byte, release func(), err error) {
	return readUpTo(record.MaxRequest, r, contentEncoding, sizeHint, nil)
}

// ReadWrite is ReadBody that also collects the frames of a binary write which can be stored as they were sent.
func ReadWrite(r io.Reader, contentEncoding string, sizeHint int64, parts *record.Precompressed) (body []byte, release func(), err error) {
	return readUpTo(record.MaxRequest, r, contentEncoding, sizeHint, parts)
}

// ReadExport is ReadBody with the limit MaxExport.
func ReadExport(r io.Reader, contentEncoding string, sizeHint int64) (body []byte, release func(), err error) {
	return readUpTo(MaxExport, r, contentEncoding, sizeHint, nil)
}

func readUpTo(limit int, r io.Reader, contentEncoding string, sizeHint int64, parts *record.Precompressed) ([]byte, func(), error) {
	b, err := readBody(r, strings.ToLower(strings.TrimSpace(contentEncoding)), sizeHint, limit, parts)
	if err != nil {
		return nil, func() {}, err
	}
	return b.data, sync.OnceFunc(b.release), nil
}

func readBody(r io.Reader, encoding string, sizeHint int64, limit int, parts *record.Precompressed) (*buffer, error) {
	var decompress func(*buffer, []byte, int) error
	switch encoding {
	case "", "identity":
		return receive(r, sizeHint, limit)
	case "gzip", "x-gzip":
		decompress = (*buffer).gunzip
	case "deflate":
		decompress = (*buffer).inflate
	case "zstd":
		decompress = (*buffer).unzstd
	default:
		return nil, api.Errorf(api.UnsupportedType, "Content-Encoding %q is not supported; use gzip, zstd, deflate or none",
			api.Clip(encoding))
	}
	wire, err := receive(r, sizeHint, limit+limit/128) // A full request that does not compress gains some framing.
	if err != nil || len(wire.data) == 0 {
		return wire, err
	}
	defer wire.release()
	b := borrow()
	if err = decompress(b, wire.data, limit); err != nil {
		b.release()
		if api.CodeOf(err) == "" {
			err = api.Errorf(api.InvalidArgument, "Content-Encoding is %s, but the body is damaged or is not %[1]s (%v); "+
				"with curl, send it with --data-binary", encoding, err)
		}
		return nil, err
	}
	if parts != nil && encoding == "zstd" {
		parts.Collect(wire.data, b.data)
	}
	return b, nil
}

func receive(r io.Reader, sizeHint int64, limit int) (*buffer, error) {
	if sizeHint > int64(limit) {
		return nil, requestTooLarge(limit)
	}
	b := borrow()
	if err := b.fill(r, int(sizeHint), limit); err != nil {
		b.release()
		if api.CodeOf(err) == "" {
			err = api.Errorf(api.InvalidArgument, "the body did not arrive whole; send it again").Because(err)
		}
		return nil, err
	}
	return b, nil
}

func borrow() *buffer { return buffers.Get().(*buffer) }

func (b *buffer) release() {
	if cap(b.data) <= maxPooled {
		b.data = b.data[:0]
		buffers.Put(b)
	}
}

// reserve makes room for need bytes in all. It at least doubles the buffer, up to most.
func (b *buffer) reserve(need, most int) {
	if cap(b.data) < need {
		size := min(max(need+need/8, 2*len(b.data), 4<<10), most)
		b.data = append(make([]byte, 0, size), b.data...)
	}
}

// fill reads r to its end. The buffer never grows beyond the one byte past limit that proves r too long.
func (b *buffer) fill(r io.Reader, expect, limit int) error {
	for {
		b.reserve(max(expect, len(b.data))+1, limit+1)
		n, err := r.Read(b.data[len(b.data):cap(b.data)])
		b.data = b.data[:len(b.data)+n]
		switch {
		case len(b.data) > limit:
			return requestTooLarge(limit)
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		}
	}
}

func (b *buffer) gunzip(compressed []byte, limit int) error {
	z, source := gzipReaders.Get().(*gzip.Reader), bytes.NewReader(compressed)
	defer gzipReaders.Put(z)
	defer source.Reset(nil) // The pooled reader must not keep the request alive.
	if err := z.Reset(source); err != nil {
		return err
	}
	return b.fill(z, 0, limit)
}

// inflate takes zlib's format, which is what HTTP means by deflate, and the bare stream that some senders mean.
func (b *buffer) inflate(compressed []byte, limit int) error {
	source := bytes.NewReader(compressed)
	z, err := zlib.NewReader(source)
	if err != nil {
		source.Reset(compressed)
		z = flate.NewReader(source)
	}
	if err := b.fill(z, 0, limit); err != nil {
		return err
	}
	if source.Len() > 0 {
		return errors.New("more follows the end of the stream")
	}
	return nil
}

func (b *buffer) unzstd(compressed []byte, limit int) error {
	decoder, err := zstdDecoders[limit]()
	if err != nil {
		return api.Errorf(api.Internal, "the gateway cannot decompress zstd").Because(err)
	}
	// Given all frames at once, the decoder would copy what it has so far for each of them.
	for len(compressed) > 0 && len(b.data) <= limit && err == nil {
		header, frame, rest := zstdframe.Cut(compressed)
		if header.FrameContentSize > uint64(limit-len(b.data)) {
			return requestTooLarge(limit)
		}
		b.reserve(len(b.data)+int(header.FrameContentSize)+zstdSlack, limit+zstdSlack)
		b.data, err = decoder.DecodeAll(frame, b.data)
		compressed = rest
	}
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded), len(b.data) > limit:
		return requestTooLarge(limit)
	case errors.Is(err, zstd.ErrWindowSizeExceeded):
		return api.Errorf(api.TooLarge, "the body's zstd window is over %d MiB; compress it without --long or --ultra",
			limit>>20)
	}
	return err
}

func requestTooLarge(limit int) *api.Error {
	return api.Errorf(api.TooLarge, "the body is over %d MiB, counted uncompressed; split it into several requests",
		limit>>20)
}
