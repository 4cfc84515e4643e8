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
	Line      int
	Header    []byte   // its cells, end to end
	Keys      [][]byte // each column's name, as JSON with a colon
	Named     int      // the columns after these have no name, and are left out where they are empty
	Delimiter byte
	Spaced    bool // as in a row
}

// csvRows makes an object of each row.
func (p *parser) csvRows() error {
	if p.Table == nil {
		// A piece that ends before the header does is read again from its start.
		data, line := p.data, p.line
		if err := p.csvHeader(); err != nil || p.Table == nil {
			p.data, p.line = data, line
			return err
		}
	}
	r := row{spaced: p.Table.Spaced}
	for !p.full() {
		next, err := p.csvRow(p.Table.Delimiter, &r)
		switch {
		case errors.Is(err, errNoRow):
			return p.finish()
		case err != nil:
			err, next = p.keepLine(err), 0
		case r.width() > 0:
			err = p.keep(bytes.TrimRight(p.data[:next], "\r\n"), p.putRow(p.Table, &r))
		}
		if err != nil {
			return err
		}
		p.drop(next)
	}
	return nil
}

// csvRow reads the row that starts the window. Its error is errNoRow, or a fault in the input.
func (p *parser) csvRow(delimiter byte, r *row) (next int, err error) {
	next, err = p.rowAt(0, delimiter, r)
	switch {
	case errors.Is(err, errNoRow), errors.Is(err, errOpenQuote) && p.err != nil && !p.ended():
		return 0, errNoRow
	case err != nil:
		return 0, p.fail(p.line, "not valid CSV: %v", err)
	case !utf8.Valid(p.data[:next]):
		return 0, p.notUTF8(p.line, p.data[:next])
	}
	return next, nil
}

// csvHeader reads up to the end of the header, and sets the table if there is one.
func (p *parser) csvHeader() error {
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
	p.starved = false
	found := p.findLayout()
	if p.undecided() {
		return nil
	}
	title := bytes.Trim(p.data[:found.header.start], " \r\n\""+string(delimiters))
	p.drop(found.header.start)
	if len(title) > 0 {
		p.notice("the header is on line %d, and what is above it was left out; if that is wrong, give --header-line", p.line)
	}
	if h := found.header; p.HeaderLine == 0 && h.numbers > 0 && h.numbers == h.filled {
		return p.fail(p.line, "the first row has numbers where a header has names; add a header, or give --header-line %d", p.line)
	}
	var r row
	for p.Table == nil {
		next, err := p.csvRow(found.delimiter, &r)
		if errors.Is(err, errNoRow) {
			return p.finish()
		} else if err != nil {
			return err
		}
		if r.width() > 0 {
			header := p.data[:next]
			if n := bytes.Count(header, []byte{found.delimiter}); n > 0 && n == bytes.Count(header, []byte{found.delimiter, ' '}) {
				r.spaced = true
				_, _ = p.rowAt(0, found.delimiter, &r) // It has been read once.
			}
			p.Table = newTable(p.line, found.delimiter, &r)
			if r.filled() < r.width() && p.HeaderLine == 0 {
				p.notice("the header on line %d leaves a column unnamed; if the names are on another line, give --header-line", p.line)
			}
		}
		p.drop(next)
	}
	return nil
}

// newTable gives every column a name of its own, so that no value hides another.
func newTable(line int, delimiter byte, header *row) *table {
	t := &table{Line: line, Header: bytes.Clone(header.text), Named: header.width(), Delimiter: delimiter, Spaced: header.spaced}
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
		t.Keys = append(t.Keys, append(jsonscan.AppendString(nil, []byte(name)), ':'))
	}
	return t
}

func (p *parser) putRow(t *table, r *row) error {
	width := r.width()
	switch {
	case width > len(t.Keys):
		return p.fail(p.line, "the row has %d values, and the header on line %d has %d; quote a value that holds the "+
			"delimiter, or give --delimiter or --header-line", width, t.Line, t.Named)
	case len(r.ends) < t.Named:
		return p.fail(p.line, "the row has only %d of the %d values that the header on line %d names; complete or remove it",
			len(r.ends), t.Named, t.Line)
	case t.Named > 1 && bytes.Equal(r.text, t.Header):
		p.notice("line %d repeats the header, and was left out", p.line)
		return nil
	}
	object := append(p.object[:0], '{')
	for i := range max(width, t.Named) {
		object = append(object, t.Keys[i]...)
		object = jsonscan.AppendString(object, r.cell(i))
		object = append(object, ',')
	}
	object[len(object)-1] = '}'
	p.object = object
	return p.put(p.line, record.JSON, object)
}
