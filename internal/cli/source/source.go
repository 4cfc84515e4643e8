// Package source streams records out of users' files, in constant memory: NDJSON, JSON, CSV and plain lines, compressed
// or not, in the encodings and with the line ends that people save them in.
//
// Only the end of the input completes a last line that has no line break. After any other error from the reader,
// that line is withheld.
package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"github.com/weir/weir/internal/codec/envelope"
	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/plaintext"
	"github.com/weir/weir/internal/record"
)

// Format says how an input is cut into records.
type Format string

// The formats.
const (
	Auto    Format = "auto"    // by the file's name, or else by its first lines
	NDJSON  Format = "ndjson"  // a JSON value a line
	JSON    Format = "json"    // the elements of an array, or values in sequence
	CSV     Format = "csv"     // an object a row, with the header's names and text values
	Lines   Format = "lines"   // a record a line: JSON if it is an object, and otherwise text
	Text    Format = "text"    // a record a line, never JSON
	Records Format = "records" // an envelope a line; never guessed
)

// ParseFormat reads a format's name, or another that it commonly goes by.
func ParseFormat(name string) (Format, error) {
	switch f := Format(strings.ToLower(name)); f {
	case Auto, NDJSON, JSON, CSV, Lines, Text, Records:
		return f, nil
	case "jsonl":
		return NDJSON, nil
	case "tsv":
		return CSV, nil
	}
	return "", fmt.Errorf("%q is not a format; give auto, ndjson, json, csv, lines, text or records", name)
}

// Options override what would be guessed. The zero value guesses everything.
type Options struct {
	Format     Format
	Encoding   Encoding // of an input with no byte-order mark
	Delimiter  byte     // of CSV
	HeaderLine int      // of CSV, counted from 1
	// KeepInvalid emits a bad record as marked text, where it would otherwise stop the reading.
	KeepInvalid bool
	// MultilineStart, if set, matches the first line of each record. It needs the format Lines or Text.
	MultilineStart *regexp.Regexp
	// Notice, if set, is told of guesses that the user should check, and of text that was left out.
	Notice func(string)
}

// Emit takes a record, which is valid only until it returns. Its error stops the reading, and is returned as it is.
type Emit func(*record.Record) error

// Error is a fault in the input. Every record before it has been emitted.
type Error struct {
	Name   string
	Line   int
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("%s: line %d: %s", e.Name, e.Line, e.Reason) }

// Read emits each record of r as soon as it is whole. The name appears in messages, and its extension hints at the format.
func Read(r io.Reader, name string, opts Options, emit Emit) error {
	p := &parser{window: &window{from: r, line: 1}, Options: opts, name: name, emit: emit}
	release, err := p.decode()
	defer release()
	if err != nil {
		return err
	}
	if p.Format == "" || p.Format == Auto {
		p.Format = p.guess()
	}
	return p.records()
}

func (p *parser) records() error {
	switch p.Format {
	case JSON:
		return p.jsonValues()
	case CSV:
		return p.csvRows()
	default:
		return p.lines()
	}
}

var overLimit = fmt.Sprintf("the record is over the limit of %d bytes; shorten or split it", record.MaxBody)

// parser reads one input.
type parser struct {
	*window
	Options
	syntax
	piece     *Piece // nil where the input is a stream
	name      string
	emit      Emit
	object    []byte // of the current CSV row
	compact   bytes.Buffer
	record    record.Record
	envelopes envelope.Decoder
}

func (p *parser) fail(line int, format string, args ...any) error {
	return &Error{Name: p.name, Line: line, Reason: fmt.Sprintf(format, args...)}
}

func (p *parser) notice(format string, args ...any) {
	if p.Notice != nil {
		p.Notice(p.name + ": " + fmt.Sprintf(format, args...))
	}
}

// finish says why the window can give no more. It is nil at the end of the input.
func (p *parser) finish() error {
	_, unreadable := errors.AsType[*fs.PathError](p.err)
	switch {
	case errors.Is(p.err, io.EOF), errors.Is(p.err, errPieceEnds):
		return nil
	case p.err == nil:
		return p.fail(p.line, "%s", overLimit)
	case errors.Is(p.err, ErrStopped):
		if plaintext.SkipGap(p.data, 0) < len(p.data) {
			p.notice("line %d was left out, because it was unfinished", p.line)
		}
		return p.err
	case unreadable:
		return p.err
	case errors.Is(p.err, io.ErrUnexpectedEOF):
		return p.fail(p.line, "the compressed file is cut short")
	}
	return p.fail(p.line, "%v", p.err)
}

// keep takes the outcome of emitting text. If that is a fault in it, and faults are kept, it emits the text as invalid.
func (p *parser) keep(text []byte, outcome error) error {
	if outcome == nil || !p.KeepInvalid {
		return outcome
	}
	fault, bad := errors.AsType[*Error](outcome)
	if !bad {
		return outcome
	}
	return ingest.Keep(bytes.TrimPrefix(text, []byte(plaintext.Mark)), fault.Reason, p.emit)
}

// keepLine is keep for a record whose end cannot be told. It gives up the rest of the line, so that the next is a new start.
func (p *parser) keepLine(outcome error) error {
	if _, bad := errors.AsType[*Error](outcome); !bad || !p.KeepInvalid {
		return outcome
	}
	line, next, whole := p.lineAt(0)
	if !whole && p.err != nil && !p.ended() {
		return cmp.Or(p.finish(), errPieceEnds)
	}
	if len(line) == 0 {
		return outcome
	}
	err := p.keep(line, outcome)
	p.drop(next)
	return err
}

func (p *parser) put(line int, kind record.Kind, body []byte) error {
	if len(body) > record.MaxBody {
		return p.fail(line, "the record has %d bytes, and the most is %d; shorten or split it", len(body), record.MaxBody)
	}
	p.record = record.Record{Kind: kind, Body: body}
	return p.emit(&p.record)
}
