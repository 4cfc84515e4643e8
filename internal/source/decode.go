package source

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

const (
	markUTF8 = "\xef\xbb\xbf"
	// strayNULs is how many NUL bytes the start of a text may have. Programs and images have more.
	strayNULs = 2
	// maxZstdWindow is what the zstd tool itself opens without being told to.
	maxZstdWindow = 128 << 20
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

// foreign lists files that would otherwise be cut into meaningless lines.
var foreign = []struct{ magic, advice string }{
	{"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
	{"\xd0\xcf\x11\xe0", "an Office document; save it as CSV"},
	{"\xfd7zXZ\x00", "compressed with xz; pipe it through xzcat"},
	{"BZh91AY&SY", "compressed with bzip2; pipe it through bzcat"},
	{"\xff\xfe\x00\x00", "UTF-32; save it as UTF-8"},
	{"\x00\x00\xfe\xff", "UTF-32; save it as UTF-8"},
}

// decode makes the window show UTF-8 with line feeds.
func (p *parser) decode() (release func(), err error) {
	if release, err = p.decompress(); err != nil {
		return release, err
	}
	for _, f := range foreign {
		if p.startsWith(f.magic) {
			return release, p.fail(1, "the file is %s", f.advice)
		}
	}
	switch {
	case p.startsWith(markUTF8):
	case p.startsWith("\xff\xfe"), isASCII16(p.data, binary.LittleEndian):
		p.through(transform.NewReader(p.window, fromUTF16{order: binary.LittleEndian}))
	case p.startsWith("\xfe\xff"), isASCII16(p.data, binary.BigEndian):
		p.through(transform.NewReader(p.window, fromUTF16{order: binary.BigEndian}))
	case p.Encoding != nil:
		p.through(p.Encoding.NewDecoder().Reader(p.window))
	}
	for p.startsWith(markUTF8) {
		p.drop(len(markUTF8))
	}
	// A lone carriage return is part of its line, except in an input that plainly ends its lines that way.
	for bytes.IndexByte(p.data, '\n') < 0 && len(p.data) < firstWindow {
		if !p.fill() {
			break
		}
	}
	if bytes.IndexByte(p.data, '\n') < 0 && bytes.IndexByte(p.data, '\r') >= 0 && (p.err == nil || p.ended()) {
		p.through(returnsAsFeeds{p.window})
	}
	if p.Format != Text && p.Format != Lines && bytes.Count(p.data[:min(len(p.data), 128)], []byte{0}) > strayNULs {
		return release, p.fail(1, "the file holds NUL bytes, so it is not text; to send its lines anyway, give --format lines")
	}
	return release, nil
}

func (p *parser) through(r io.Reader) { p.window = &window{from: r, line: 1} }

func (p *parser) decompress() (release func(), err error) {
	release = func() {}
	switch {
	case p.startsWith("\x1f\x8b"):
		r, err := gzip.NewReader(p.window)
		if err != nil {
			p.data, p.err = nil, err
			return release, p.finish()
		}
		p.through(r)
	case p.startsWith("\x28\xb5\x2f\xfd"):
		r, err := zstd.NewReader(p.window, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return release, err
		}
		release = r.Close
		p.through(r)
	}
	return release, nil
}

// isASCII16 recognises UTF-16 that has no mark, by its first two characters.
func isASCII16(b []byte, order binary.ByteOrder) bool {
	return len(b) >= 4 && order.Uint16(b)-1 < 0x7f && order.Uint16(b[2:])-1 < 0x7f
}

var errHalfCharacter = errors.New("the file is UTF-16, but has half a character here; save it again as UTF-8")

// fromUTF16 refuses damaged text, where the library's decoder would silently put U+FFFD in its place.
type fromUTF16 struct {
	transform.NopResetter
	order binary.ByteOrder
}

func (u fromUTF16) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for len(src)-read >= 2 {
		r, size := rune(u.order.Uint16(src[read:])), 2
		if utf16.IsSurrogate(r) {
			if len(src)-read < 4 {
				break
			}
			if r, size = utf16.DecodeRune(r, rune(u.order.Uint16(src[read+2:]))), 4; r == utf8.RuneError {
				return written, read, errHalfCharacter
			}
		}
		if len(dst)-written < utf8.UTFMax {
			return written, read, transform.ErrShortDst
		}
		written, read = written+utf8.EncodeRune(dst[written:], r), read+size
	}
	switch {
	case read == len(src):
		return written, read, nil
	case atEOF:
		return written, read, errHalfCharacter
	}
	return written, read, transform.ErrShortSrc
}

type returnsAsFeeds struct{ from io.Reader }

func (r returnsAsFeeds) Read(b []byte) (int, error) {
	n, err := r.from.Read(b)
	for i, c := range b[:n] {
		if c == '\r' {
			b[i] = '\n'
		}
	}
	return n, err
}
