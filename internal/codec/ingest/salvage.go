package ingest

import (
	"bytes"
	"fmt"

	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/plaintext"
	"github.com/weir/weir/internal/record"
)

// This file is what ParseKeeping does where Parse would refuse. A cause names no line, so that a record does not
// depend on its place in a request.

// keepJSON keeps what should have been a JSON value. With no fault, it is the encoding that is wrong.
func (p *parser) keepJSON(start, end int, f jsonscan.Fault) error {
	cause := "not valid JSON: expected " + string(f)
	switch f {
	case "":
		cause = "not UTF-8"
	case jsonscan.TooDeep:
		cause = fmt.Sprintf("nested more than %d levels deep", record.MaxDepth)
	default:
	}
	return Keep(p.body[start:end], cause, p.emit)
}

// putOrKeepJSON emits a value that has been scanned, but may not be UTF-8.
func (p *parser) putOrKeepJSON(start, end int) error {
	if !p.isUTF8(start, end) {
		return p.keepJSON(start, end, "")
	}
	return p.putJSON(start, end)
}

// keepValue keeps the broken value at start, and returns its end. Without brackets, it ends at one of the stops.
func (p *parser) keepValue(start int, f jsonscan.Fault, stops string) (end int, err error) {
	end = len(p.body)
	if c := p.body[start]; c == '{' || c == '[' {
		end = jsonscan.BrokenExtent(p.body, start)
	} else if n := bytes.IndexAny(p.body[start+1:], stops); n >= 0 {
		end = start + 1 + n
	}
	value := bytes.TrimRight(p.body[start:end], "\r\n")
	return end, p.keepJSON(start, start+max(len(value), 1), f)
}

// brokenArray emits the good elements of an array that is not valid, and keeps the others.
func (p *parser) brokenArray(array int) error {
	start := jsonscan.SkipSpace(p.body, array+1)
	if jsonscan.Peek(p.body, start) != '{' && !bytes.HasSuffix(bytes.TrimSpace(p.body), []byte("]")) {
		return p.values(array) // It is more likely a line such as "[INFO] up", whose brackets must stay.
	}
	for start < len(p.body) && p.body[start] != ']' {
		end, f := jsonscan.Value(p.body, start, record.MaxDepth)
		next := jsonscan.Peek(p.body, jsonscan.SkipSpace(p.body, end))
		if c := p.body[start]; f == "" && c != '{' && c != '[' && next != ',' && next != ']' {
			f = jsonscan.WantSquare
		}
		var err error
		if f == "" {
			err = p.putOrKeepJSON(start, end)
		} else {
			end, err = p.keepValue(start, f, ",]\n")
		}
		if err != nil {
			return err
		}
		start = jsonscan.SkipSpace(p.body, end)
		if jsonscan.Peek(p.body, start) == ',' {
			start = jsonscan.SkipSpace(p.body, start+1)
		}
	}
	return p.values(plaintext.SkipGap(p.body, min(start+1, len(p.body))))
}

// KeyCause is the cause for a record that is kept without its key.
func KeyCause(key []byte) string {
	return fmt.Sprintf("its key had %d bytes, and the most is %d", len(key), record.MaxKey)
}

// keepRecord emits a record that failed its check, with as much of its key and metadata as can be stored.
func (p *parser) keepRecord(r record.Record, failure error) error {
	if len(r.Key) > record.MaxKey {
		cause := KeyCause(r.Key)
		r.Key = nil
		if r.Check() == nil {
			r.Meta = AppendCause(bytes.Clone(r.Meta), cause)
			return p.emit(&r)
		}
	}
	if metaAlone := (record.Record{Kind: record.Binary, Meta: r.Meta}); metaAlone.Check() != nil {
		if err := KeepWith(r.Key, nil, r.Meta, "the metadata of the next record: "+failure.Error(), p.emit); err != nil {
			return err
		}
		r.Meta = nil
	}
	return KeepWith(r.Key, r.Meta, r.Body, failure.Error(), p.emit)
}
