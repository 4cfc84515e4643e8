package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/plaintext"
	"github.com/weir/weir/internal/record"
)

// Parse splits body into records by its content type, and passes each to emit, which must copy what it keeps. It may
// fail after it has emitted some, so the caller stores nothing until it returns. Where emit refuses a record, Parse
// adds the line to its message.
//
// A JSON record is kept byte for byte, unless it spans lines: then it loses the white space outside its strings.
func Parse(contentType string, body []byte, emit func(*record.Record) error) error {
	return (&parser{body: body, emit: emit}).parse(contentType)
}

// ParseKeeping is Parse, except that what would refuse the body goes through Keep, and costs its neighbours nothing.
func ParseKeeping(contentType string, body []byte, emit func(*record.Record) error) error {
	return (&parser{body: body, emit: emit, keeping: true}).parse(contentType)
}

func (p *parser) parse(contentType string) error {
	mediaType, parameters, _ := strings.Cut(strings.ToLower(contentType), ";")
	mediaType = strings.TrimSpace(mediaType)
	format, known := contentTypes[mediaType]
	if !known {
		return unsupportedType(mediaType)
	}
	if format.binary {
		return format.split(p)
	}
	sent := p.body
	err := p.decode(charsetOf(parameters))
	if err == nil {
		return format.split(p)
	}
	if refusal, is := errors.AsType[*api.Error](err); is && p.keeping && refusal.Code != api.TooLarge {
		return Keep(sent, refusal.Message, p.emit)
	}
	return err
}

// charsetOf passes over malformed parameters, for which mime.ParseMediaType would fail.
func charsetOf(parameters string) string {
	_, rest, _ := strings.Cut(parameters, "charset=")
	charset, _, _ := strings.Cut(rest, ";")
	return strings.Trim(charset, `"' `)
}

// utf16Marks are the byte-order marks that a charset can stand for.
var utf16Marks = map[string]string{"utf-16le": "\xff\xfe", "utf-16be": "\xfe\xff"}

// parser holds one body. Places in it are byte indexes, which become lines and columns only in an error.
type parser struct {
	body    []byte
	valid   int // body[:valid] is UTF-8
	emit    func(*record.Record) error
	keeping bool
	record  record.Record
	compact bytes.Buffer
}

// decode converts the body to UTF-8, and refuses what would otherwise be cut into meaningless lines.
func (p *parser) decode(charset string) (err error) {
	for _, format := range [...]struct{ name, magic string }{{"gzip", "\x1f\x8b\x08"}, {"zstd", "\x28\xb5\x2f\xfd"}} {
		if bytes.HasPrefix(p.body, []byte(format.magic)) {
			return api.Errorf(api.InvalidRecord, "line 1: the body is compressed; add the header Content-Encoding: %s, "+
				"or send it as application/octet-stream to store it as it is", format.name)
		}
	}
	if len(p.body) > 0 && strings.HasPrefix(charset, "utf-16") && plaintext.UTF16Decoder(p.body) == nil {
		mark := utf16Marks[charset]
		if mark == "" || utf8.Valid(p.body) && bytes.IndexByte(p.body, 0) < 0 {
			return api.Errorf(api.UnsupportedType, "UTF-16 needs a byte-order mark; add one, or send UTF-8")
		}
		p.body = append([]byte(mark), p.body...)
	}
	p.body, err = plaintext.Decode(p.body)
	p.body = plaintext.FromCharset(p.body, charset)
	switch {
	case errors.Is(err, plaintext.ErrHalfCharacter):
		return api.Errorf(api.InvalidRecord, "%v, or with curl use --data-binary", err)
	case err != nil:
		return api.Errorf(api.UnsupportedType, "%v, or send it as application/octet-stream to store it as it is", err)
	case len(p.body) > record.MaxRequest:
		return api.Errorf(api.TooLarge, "the body is over %d MiB once it is converted to UTF-8; split it into several requests",
			record.MaxRequest>>20)
	}
	// A lone carriage return is part of its line, except in a body that plainly ends its lines that way.
	if bytes.HasSuffix(p.body, []byte{'\r'}) && bytes.IndexByte(p.body, '\n') < 0 {
		p.body = bytes.ReplaceAll(p.body, []byte{'\r'}, []byte{'\n'})
	}
	p.valid = plaintext.Valid(p.body)
	return nil
}

func (p *parser) isUTF8(start, end int) bool { return end <= p.valid || utf8.Valid(p.body[start:end]) }

// putJSON emits a value that has been scanned.
func (p *parser) putJSON(start, end int) error {
	return p.put(record.JSON, jsonscan.OneLine(p.body[start:end], &p.compact), start)
}

func (p *parser) put(kind record.Kind, body []byte, at int) error {
	if len(body) > record.MaxBody && p.keeping {
		return Keep(body, fmt.Sprintf("it has %d bytes, and the most is %d", len(body), record.MaxBody), p.emit)
	}
	if len(body) > record.MaxBody {
		return api.Errorf(api.TooLarge, "line %d: the record has %d bytes, and the most is %d; shorten or split it",
			plaintext.Line(p.body, at), len(body), record.MaxBody)
	}
	p.record = record.Record{Kind: kind, Body: body}
	return p.withLine(p.emit(&p.record), at)
}

// withLine adds a record's line to its refusal. Any other error passes unchanged.
func (p *parser) withLine(err error, at int) error {
	if err == nil {
		return nil
	}
	return api.Within(fmt.Sprint("line ", plaintext.Line(p.body, at)), err)
}

// refuse describes the fault that stopped a scan at body[at].
func (p *parser) refuse(at int, f jsonscan.Fault) error {
	if at >= p.valid && p.valid < len(p.body) {
		return p.notUTF8()
	}
	if f == jsonscan.TooDeep {
		return p.invalid(at, "the record is nested more than %d levels deep; flatten it", record.MaxDepth)
	}
	r, _ := utf8.DecodeRune(p.body[at:])
	found := fmt.Sprintf("%q", r)
	switch {
	case jsonscan.SkipSpace(p.body, at) == len(p.body):
		at, found = len(bytes.TrimRight(p.body[:at], " \t\r\n")), "the end of the body"
	case r != '\n' && r != '\r':
		if advice := plaintext.JSONAdvice(p.body, at); advice != "" {
			found += "; " + advice
		}
	case f == jsonscan.WantQuote || f == jsonscan.WantEscape || f == jsonscan.WantDigit:
		found = "the end of the line"
	default:
		found = "the end of the line; send JSON that spans lines as application/json"
	}
	return p.invalid(at, "not valid JSON: expected %s, but found %s", f, found)
}

func (p *parser) notUTF8() error {
	return p.invalid(p.valid, "byte 0x%02x is not UTF-8; convert the text, or send it as text/plain", p.body[p.valid])
}

func (p *parser) invalid(at int, format string, args ...any) error {
	return api.Errorf(api.InvalidRecord, "line %d, column %d: %s", plaintext.Line(p.body, at), plaintext.Column(p.body, at),
		fmt.Sprintf(format, args...))
}
