package source

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/weir/weir/internal/plaintext"
)

const (
	// strayNULs is how many NUL bytes the start of a text may have. Programs and images have more.
	strayNULs = 2
	// maxZstdWindow is what the zstd tool itself opens without being told to.
	maxZstdWindow = 128 << 20

	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
)

// Encoding is a character encoding. Nil means UTF-8.
type Encoding = encoding.Encoding

// ParseEncoding finds an encoding by any of the names that browsers know it by.
func ParseEncoding(name string) (Encoding, error) {
	e, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("%q is not an encoding; give one such as windows-1252, gbk or shift_jis", name)
	}
	if canonical, _ := htmlindex.Name(e); canonical == "utf-8" {
		return nil, nil //nolint:nilnil // Its decoder would replace the bytes that are not UTF-8.
	}
	return e, nil
}

// decode makes the window show UTF-8 with line feeds.
func (p *parser) decode() (release func(), err error) {
	release, err = p.decompress()
	if err != nil {
		return release, err
	}
	// A first line that is whole is head enough, so that a short record from a slow pipe does not wait for the next.
	for len(p.data) < plaintext.HeadBytes && bytes.IndexByte(p.data, '\n') < 0 {
		if !p.fill() {
			break
		}
	}
	if err := plaintext.CheckText(p.data); err != nil {
		return release, p.fail(1, "%v", err)
	}
	switch decoder := plaintext.UTF16Decoder(p.data); {
	case p.startsWith(plaintext.Mark):
	case decoder != nil:
		p.readFrom(transform.NewReader(p.window, decoder))
	case p.Encoding != nil:
		p.readFrom(p.Encoding.NewDecoder().Reader(p.window))
	}
	for p.startsWith(plaintext.Mark) {
		p.drop(len(plaintext.Mark))
	}
	// A lone carriage return is part of its line, except in an input that plainly ends its lines that way.
	for bytes.IndexByte(p.data, '\n') < 0 && len(p.data) < firstWindow {
		if !p.fill() {
			break
		}
	}
	if bytes.IndexByte(p.data, '\n') < 0 && bytes.IndexByte(p.data, '\r') >= 0 && (p.err == nil || p.ended()) {
		p.readFrom(crToLF{p.window})
	}
	return release, p.checkNULs()
}

func (p *parser) checkNULs() error {
	if !p.KeepInvalid && p.Format != Text && p.Format != Lines && bytes.Count(p.data[:min(len(p.data), 128)], []byte{0}) > strayNULs {
		return p.fail(1, "the file holds NUL bytes, so it is not text; to send its lines anyway, give --format lines")
	}
	return nil
}

// Compressed reports whether an input that starts with head is gzip or zstd.
func Compressed(head []byte) bool {
	return bytes.HasPrefix(head, []byte(gzipMagic)) || bytes.HasPrefix(head, []byte(zstdMagic))
}

// Decompress returns what is in a compressed input, and a function to call when done with it.
func Decompress(r io.Reader, name string) (plain io.Reader, release func(), err error) {
	p := &parser{window: &window{from: r, line: 1}, name: name}
	release, err = p.decompress()
	return p.window, release, err
}

func (p *parser) readFrom(r io.Reader) { p.window = &window{from: r, line: 1} }

func (p *parser) decompress() (release func(), err error) {
	release = func() {}
	switch {
	case p.startsWith(gzipMagic):
		r, err := gzip.NewReader(p.window)
		if err != nil {
			p.data, p.err = nil, err
			return release, p.finish()
		}
		p.readFrom(r)
	case p.startsWith(zstdMagic):
		r, err := zstd.NewReader(p.window, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return release, err
		}
		release = r.Close
		p.readFrom(r)
	}
	return release, nil
}

type crToLF struct{ from io.Reader }

func (r crToLF) Read(b []byte) (int, error) {
	n, err := r.from.Read(b)
	for i, c := range b[:n] {
		if c == '\r' {
			b[i] = '\n'
		}
	}
	return n, err
}
