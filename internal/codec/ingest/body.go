// Package ingest turns the body of a write into records: it undoes the content encoding, splits the body by its content
// type, and enforces the limits in package record. Every refusal is an api.Error that names its cause.
package ingest

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

const (
	// maxCompressed leaves room for the framing around a full request that does not compress.
	maxCompressed = record.MaxRequest + record.MaxRequest/128
	// maxPooled keeps one large request from pinning its memory under a stream of small ones.
	maxPooled = 4 << 20
)

type buffer struct{ data []byte }

var (
	buffers     = sync.Pool{New: func() any { return new(buffer) }}
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(record.MaxRequest))
	})
)

// ReadBody reads all of r and decompresses it, stopping as soon as it passes record.MaxRequest. sizeHint is the length
// that the sender declared, or 0 or less if it declared none. The body is valid until release, which is never nil.
func ReadBody(r io.Reader, contentEncoding string, sizeHint int64) (body []byte, release func(), err error) {
	b, err := readBody(r, strings.ToLower(strings.TrimSpace(contentEncoding)), sizeHint)
	if err != nil {
		return nil, func() {}, err
	}
	return b.data, sync.OnceFunc(b.release), nil
}

func readBody(r io.Reader, encoding string, sizeHint int64) (*buffer, error) {
	var decompress func(*buffer, []byte) error
	switch encoding {
	case "", "identity":
		return receive(r, sizeHint, record.MaxRequest)
	case "gzip", "x-gzip":
		decompress = (*buffer).gunzip
	case "zstd":
		decompress = (*buffer).unzstd
	default:
		return nil, api.Errorf(api.UnsupportedType, "Content-Encoding %q is not supported; use gzip, zstd or none",
			api.Clip(encoding))
	}
	wire, err := receive(r, sizeHint, maxCompressed)
	if err != nil || len(wire.data) == 0 {
		return wire, err
	}
	defer wire.release()
	b := borrow()
	if err = decompress(b, wire.data); err != nil {
		b.release()
		if api.CodeOf(err) == "" {
			err = api.Errorf(api.InvalidArgument, "Content-Encoding is %s, but the body is damaged or is not %[1]s (%v); "+
				"with curl, send it with --data-binary", encoding, err)
		}
		return nil, err
	}
	return b, nil
}

func receive(r io.Reader, sizeHint int64, limit int) (*buffer, error) {
	if sizeHint > int64(limit) {
		return nil, requestTooLarge()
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

// fill reads r to its end. The buffer never grows beyond the one byte past limit that proves r too long.
func (b *buffer) fill(r io.Reader, expect, limit int) error {
	for {
		if need := max(expect, len(b.data)) + 1; cap(b.data) < need {
			size := min(max(need+need/8, 2*len(b.data), 4<<10), limit+1)
			b.data = append(make([]byte, 0, size), b.data...)
		}
		n, err := r.Read(b.data[len(b.data):cap(b.data)])
		b.data = b.data[:len(b.data)+n]
		switch {
		case len(b.data) > limit:
			return requestTooLarge()
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		}
	}
}

func (b *buffer) gunzip(compressed []byte) error {
	z, source := gzipReaders.Get().(*gzip.Reader), bytes.NewReader(compressed)
	defer gzipReaders.Put(z)
	defer source.Reset(nil) // The pooled reader must not keep the request alive.
	if err := z.Reset(source); err != nil {
		return err
	}
	return b.fill(z, 0, record.MaxRequest)
}

func (b *buffer) unzstd(compressed []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return api.Errorf(api.Internal, "the gateway cannot decompress zstd").Because(err)
	}
	b.data, err = decoder.DecodeAll(compressed, b.data)
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded), len(b.data) > record.MaxRequest:
		return requestTooLarge()
	case errors.Is(err, zstd.ErrWindowSizeExceeded):
		return api.Errorf(api.TooLarge, "the body's zstd window is over %d MiB; compress it without --long or --ultra",
			record.MaxRequest>>20)
	}
	return err
}

func requestTooLarge() *api.Error {
	return api.Errorf(api.TooLarge, "the body is over %d MiB, counted uncompressed; split it into several requests",
		record.MaxRequest>>20)
}
