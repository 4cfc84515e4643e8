package source

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
)

// sampleRows is how many rows, not counting empty ones, decide the delimiter and the header.
const sampleRows = 40

var (
	delimiters = []byte{',', ';', '\t', '|'}
	number     = regexp.MustCompile(`^\s*[-+]?[0-9][0-9.,:/TZ -]*$`)
)

// shape is what matters of a row in the search for the header.
type shape struct {
	start, cells, width, filled, numbers int
	hasDigits                            bool // it has a digit or a colon, as the lines of a title often do
	afterGap                             bool
}

// layout is a reading of the first rows with one delimiter.
type layout struct {
	delimiter byte
	header    shape
	matching  int // rows from the header on that are as wide as it, if it has several columns
}

// findLayout judges by the lines that have arrived, and waits for more only while they show no table.
func (p *parser) findLayout() layout {
	candidates := delimiters
	if p.Delimiter != 0 {
		candidates = []byte{p.Delimiter}
	}
	for {
		sample := p.data
		if !p.ended() {
			sample = sample[:bytes.LastIndexByte(sample, '\n')+1]
		}
		var best layout
		for i, delimiter := range candidates {
			l := findHeader(shapes(sample, delimiter), p.HeaderLine != 0)
			if i == 0 || l.matching > best.matching || l.matching == best.matching && l.header.width > best.header.width {
				best, best.delimiter = l, delimiter
			}
		}
		if best.matching > 1 || bytes.Count(sample, []byte{'\n'}) >= sampleRows || !p.fill() {
			return best
		}
	}
}

func shapes(sample []byte, delimiter byte) (found []shape) {
	w := &window{data: sample, err: io.EOF}
	var r row
	for at, gap := 0, false; len(found) < sampleRows; {
		next, err := w.rowAt(at, delimiter, &r)
		if errors.Is(err, errNoRow) {
			break
		}
		s := shape{start: at, cells: len(r.ends), width: r.width(), filled: r.filled(), afterGap: gap}
		s.hasDigits = bytes.ContainsAny(r.text, "0123456789:")
		for i := range r.ends {
			if number.Match(r.cell(i)) {
				s.numbers++
			}
		}
		at = next
		gap = s.filled == 0 && err == nil
		if !gap {
			found = append(found, s)
		}
	}
	return found
}

// findHeader finds the header: the first row with several names, unless that is plainly part of a title above a wider one.
func findHeader(rows []shape, isFirst bool) layout {
	if len(rows) == 0 {
		return layout{}
	}
	at := 0
	if !isFirst {
		at = max(slices.IndexFunc(rows, func(s shape) bool { return s.filled > 1 }), 0)
		for i := at + 1; i < len(rows) && rows[at].filled > 1; i++ {
			if rows[i].width <= rows[at].width && !rows[at].labelsGroups(rows[i], i-at) {
				continue
			}
			if !isTitle(rows[at:i], rows[i:]) {
				break
			}
			at = i
		}
	}
	if n := countMatching(rows[at:]); rows[at].cells > 1 && (at == 0 || 2*n > len(rows)-at) {
		return layout{header: rows[at], matching: n}
	}
	return layout{header: rows[0]}
}

// labelsGroups reports whether s has only the labels of groups of columns, which are named in the row just below.
func (s shape) labelsGroups(below shape, distance int) bool {
	return distance == 1 && !below.hasDigits && below.filled >= s.width && s.filled+2 <= below.filled
}

// isTitle reports whether the rows above could be a title, and those below start with a whole header.
func isTitle(above, below []shape) bool {
	title, header := above[0], below[0]
	switch {
	case header.numbers > 0 || header.filled < header.width:
		return false
	case header.afterGap || title.cells >= header.width && title.labelsGroups(header, len(above)):
		return true
	}
	return title.hasDigits && !header.hasDigits && countMatching(below) > countMatching(above)
}

// countMatching counts the rows that fit the first.
func countMatching(rows []shape) (n int) {
	for _, s := range rows {
		if s.cells >= rows[0].width && s.width <= rows[0].cells {
			n++
		}
	}
	return n
}
