package ingest

import (
	"bytes"

	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/plaintext"
	"github.com/weir/weir/internal/record"
)

// line returns the end of the line that starts at i, less its line break, and the start of the next.
func (p *parser) line(i int) (end, next int) {
	end, next = len(p.body), len(p.body)
	if n := bytes.IndexByte(p.body[i:], '\n'); n >= 0 {
		end, next = i+n, i+n+1
	}
	if end > i && p.body[end-1] == '\r' {
		end--
	}
	return end, next
}

// jsonLines takes a JSON value a line.
func (p *parser) jsonLines() error { return p.eachJSONLine(record.MaxDepth, p.putJSON) }

// eachJSONLine checks that each line is a JSON value, and passes its place to put.
func (p *parser) eachJSONLine(maxDepth int, put func(start, end int) error) error {
	for start := plaintext.SkipGap(p.body, 0); start < len(p.body); {
		lineEnd, next := p.line(start)
		end, f := jsonscan.Line(p.body[:lineEnd], start, maxDepth)
		var err error
		switch {
		case f == "" && p.isUTF8(start, end):
			err = put(start, end)
		case p.keeping:
			err = p.keepJSON(bytes.LastIndexByte(p.body[:start], '\n')+1, lineEnd, f)
		case f != "":
			err = p.refuse(end, f)
		default:
			err = p.notUTF8()
		}
		if err != nil {
			return err
		}
		start = plaintext.SkipGap(p.body, next)
	}
	return nil
}

// jsonDocument takes the elements of an array that is the whole body, or else each of the body's values.
func (p *parser) jsonDocument() error {
	if p.valid < len(p.body) && !p.keeping {
		return p.notUTF8()
	}
	start := plaintext.SkipGap(p.body, 0)
	if jsonscan.Peek(p.body, start) == '[' {
		end, f := jsonscan.Value(p.body, start, record.MaxDepth+1)
		if f != "" && p.keeping {
			return p.brokenArray(start)
		}
		if f != "" {
			return p.refuse(end, f)
		}
		if plaintext.SkipGap(p.body, end) == len(p.body) {
			return p.elements(start)
		}
	}
	return p.values(start)
}

// elements emits the elements of an array that has been scanned.
func (p *parser) elements(array int) error {
	for start := jsonscan.SkipSpace(p.body, array+1); p.body[start] != ']'; {
		end, _ := jsonscan.Value(p.body, start, record.MaxDepth)
		if err := p.putOrKeepJSON(start, end); err != nil {
			return err
		}
		start = jsonscan.SkipSpace(p.body, end)
		if p.body[start] == ',' {
			start = jsonscan.SkipSpace(p.body, start+1)
		}
	}
	return nil
}

// values emits the values from start on.
func (p *parser) values(start int) error {
	for start < len(p.body) {
		end, f := jsonscan.Value(p.body, start, record.MaxDepth)
		// Only brackets part values by themselves. Otherwise 2026-01-02 would pass as five numbers.
		if c := p.body[start]; f == "" && c != '{' && c != '[' && end < len(p.body) && !jsonscan.IsSpace(p.body[end]) {
			f = jsonscan.WantSpace
		}
		var err error
		switch {
		case f == "":
			err = p.putOrKeepJSON(start, end)
		case p.keeping:
			end, err = p.keepValue(start, f, "\n")
		default:
			err = p.refuse(end, f)
		}
		if err != nil {
			return err
		}
		start = plaintext.SkipGap(p.body, end)
	}
	return nil
}

// wholeBody takes the body as one record.
func (p *parser) wholeBody() error {
	if len(p.body) == 0 {
		return nil
	}
	return p.put(record.Binary, p.body, 0)
}

// textLines takes a record a line.
func (p *parser) textLines() error {
	for start := 0; start < len(p.body); {
		end, next := p.line(start)
		if err := p.putText(start, end); err != nil {
			return err
		}
		start = next
	}
	return nil
}

func (p *parser) putText(start, end int) error {
	if plaintext.SkipGap(p.body[:end], start) == end {
		return nil
	}
	kind := record.Text
	if !p.isUTF8(start, end) {
		kind = record.Binary
	}
	return p.put(kind, p.body[start:end], start)
}

// untyped takes a body that is wholly objects, or an array of them, as JSON, and any other as lines, each JSON if it is
// an object. Both readings agree on a line that is one object, so the choice waits for the first line that is not, and
// the usual body is scanned once.
func (p *parser) untyped() error {
	first := plaintext.SkipGap(p.body, 0)
	undecided := p.valid == len(p.body)
	if undecided && jsonscan.Peek(p.body, first) == '[' && p.isArrayOfObjects(first) {
		return p.jsonDocument()
	}
	for lineStart := 0; lineStart < len(p.body); {
		lineEnd, next := p.line(lineStart)
		start := plaintext.SkipGap(p.body[:lineEnd], lineStart)
		end, f := start, jsonscan.WantValue
		if jsonscan.Peek(p.body, start) == '{' {
			end, f = jsonscan.Line(p.body[:lineEnd], start, record.MaxDepth)
		}
		var err error
		switch {
		case start == lineEnd:
		case f == jsonscan.TooDeep && p.keeping:
			err = p.keepJSON(lineStart, lineEnd, f)
		case f == jsonscan.TooDeep:
			err = p.refuse(end, f)
		case f == "" && p.isUTF8(start, end):
			err = p.putJSON(start, end)
		case undecided && p.isObjects(start):
			return p.values(start)
		default:
			undecided = false
			err = p.putText(lineStart, lineEnd)
		}
		if err != nil {
			return err
		}
		lineStart = next
	}
	return nil
}

// isObjects reports whether the body is wholly objects from i on. An object that is nested too deeply counts, here and
// in isArrayOfObjects, so that it is refused instead of being stored as text.
func (p *parser) isObjects(i int) bool {
	for jsonscan.Peek(p.body, i) == '{' {
		end, f := jsonscan.Value(p.body, i, record.MaxDepth)
		if f != "" {
			return f == jsonscan.TooDeep
		}
		i = plaintext.SkipGap(p.body, end)
	}
	return i == len(p.body)
}

func (p *parser) isArrayOfObjects(array int) bool {
	i := jsonscan.SkipSpace(p.body, array+1)
	for more := jsonscan.Peek(p.body, i) != ']'; more; {
		if jsonscan.Peek(p.body, i) != '{' {
			return false
		}
		end, f := jsonscan.Value(p.body, i, record.MaxDepth)
		if f != "" {
			return f == jsonscan.TooDeep
		}
		i = jsonscan.SkipSpace(p.body, end)
		more = jsonscan.Peek(p.body, i) == ','
		if more {
			i = jsonscan.SkipSpace(p.body, i+1)
		}
	}
	return jsonscan.Peek(p.body, i) == ']' && plaintext.SkipGap(p.body, i+1) == len(p.body)
}
