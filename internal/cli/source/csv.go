package source

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/record"
)

// table is what a header says of the rows below it.
type table struct {
	line   int
	header []byte   // its cells, end to end
	keys   [][]byte // each column's name, as JSON with a colon
	named  int      // the columns after these have no name, and are left out where they are empty
}

// csvRows makes an object of each row.
func (p *parser) csvRows() error {
	for p.line < p.HeaderLine {
		_, next, ok := p.lineAt(0)
		if !ok && p.ended() {
			return p.fail(p.line, "the file ends before line %d, which --header-line names", p.HeaderLine)
		} else if !ok {
			return p.finish()
		}
		p.drop(next)
	}
	// Excel's own way to name the delimiter.
	if line, next, ok := p.lineAt(0); ok && len(line) == len("sep=;") && bytes.EqualFold(line[:4], []byte("sep=")) {
		p.Delimiter = line[4]
		p.drop(next)
	}
	found := p.findLayout()
	title := bytes.Trim(p.data[:found.header.start], " \r\n\""+string(delimiters))
	p.drop(found.header.start)
	if len(title) > 0 {
		p.notice("the header is on line %d, and what is above it was left out; if that is wrong, give --header-line", p.line)
	}
	if h := found.header; p.HeaderLine == 0 && h.numbers > 0 && h.numbers == h.filled {
		return p.fail(p.line, "the first row has numbers where a header has names; add a header, or give --header-line %d", p.line)
	}
	var t *table
	var r row
	for {
		next, err := p.rowAt(0, found.delimiter, &r)
		switch {
		case errors.Is(err, errNoRow), errors.Is(err, errOpenQuote) && p.err != nil && !p.ended():
			return p.finish()
		case err != nil:
			return p.fail(p.line, "not valid CSV: %v", err)
		case !utf8.Valid(p.data[:next]):
			return p.notUTF8(p.line, p.data[:next])
		case r.width() == 0:
		case t == nil:
			header := p.data[:next]
			if n := bytes.Count(header, []byte{found.delimiter}); n > 0 && n == bytes.Count(header, []byte{found.delimiter, ' '}) {
				r.spaced = true
				_, _ = p.rowAt(0, found.delimiter, &r) // It has been read once.
			}
			t = newTable(p.line, &r)
			if r.filled() < r.width() && p.HeaderLine == 0 {
				p.notice("the header on line %d leaves a column unnamed; if the names are on another line, give --header-line", p.line)
			}
		default:
			if err := p.putRow(t, &r); err != nil {
				return err
			}
		}
		p.drop(next)
	}
}

// newTable gives every column a name of its own, so that no value hides another.
func newTable(line int, header *row) *table {
	t := &table{line: line, header: bytes.Clone(header.text), named: header.width()}
	uses := map[string]int{}
	for i := range header.ends {
		base := strings.TrimSpace(string(header.cell(i)))
		if base == "" {
			base = fmt.Sprintf("column_%d", i+1)
		}
		name := base
		for uses[name] > 0 {
			uses[base]++
			name = fmt.Sprintf("%s_%d", base, uses[base])
		}
		uses[name]++
		t.keys = append(t.keys, append(jsonscan.AppendString(nil, []byte(name)), ':'))
	}
	return t
}

func (p *parser) putRow(t *table, r *row) error {
	width := r.width()
	switch {
	case width > len(t.keys):
		return p.fail(p.line, "the row has %d values, and the header on line %d has %d; quote a value that holds the "+
			"delimiter, or give --delimiter or --header-line", width, t.line, t.named)
	case len(r.ends) < t.named:
		return p.fail(p.line, "the row has only %d of the %d values that the header on line %d names; complete or remove it",
			len(r.ends), t.named, t.line)
	case t.named > 1 && bytes.Equal(r.text, t.header):
		p.notice("line %d repeats the header, and was left out", p.line)
		return nil
	}
	object := append(p.object[:0], '{')
	for i := range max(width, t.named) {
		object = append(object, t.keys[i]...)
		object = jsonscan.AppendString(object, r.cell(i))
		object = append(object, ',')
	}
	object[len(object)-1] = '}'
	p.object = object
	return p.put(p.line, record.JSON, object)
}
