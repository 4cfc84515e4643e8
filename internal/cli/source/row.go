package source

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/plaintext"
)

// maxColumns is as many as a spreadsheet has.
const maxColumns = 16384

var (
	errNoRow      = errors.New("there is no whole row")
	errOpenQuote  = errors.New("a quote opens a value here, and nothing closes it")
	errAfterQuote = errors.New(`text follows a value's closing quote; write a quote inside a value as ""`)
	errTooWide    = fmt.Errorf("the row has more than %d values", maxColumns)
)

// row is the cells of a CSV row, end to end.
type row struct {
	text []byte
	ends []int
	// spaced says that a space after a delimiter belongs to it, as it did all through the header.
	spaced bool
}

func (r *row) cell(i int) []byte {
	if i == 0 {
		return r.text[:r.ends[0]]
	}
	return r.text[r.ends[i-1]:r.ends[i]]
}

// filled counts the cells that are not blank.
func (r *row) filled() (n int) {
	for i := range r.ends {
		if len(bytes.TrimSpace(r.cell(i))) > 0 {
			n++
		}
	}
	return n
}

// width counts the cells up to the last that is not blank.
func (r *row) width() int {
	n := len(r.ends)
	for n > 0 && len(bytes.TrimSpace(r.cell(n-1))) == 0 {
		n--
	}
	return n
}

// rowAt reads the row that starts at data[i], and returns the start of the next.
//
// encoding/csv has no bound on a row, and takes a quote inside a bare value, as in 5" disk, only in a mode that also lets
// an unclosed quote swallow the rest of the file. It also refuses spaces after a closing quote, and takes them before an
// opening one only in a mode that drops the empty values of a tab-separated file.
func (w *window) rowAt(i int, delimiter byte, r *row) (next int, err error) {
	r.text, r.ends = r.text[:0], r.ends[:0]
	line, next, ok := w.lineAt(i)
	if !ok {
		return i, errNoRow
	}
	if plaintext.SkipGap(line, 0) == len(line) {
		line = nil
	}
	for line = bytes.TrimPrefix(line, []byte(plaintext.Mark)); len(r.ends) < maxColumns; line = line[1:] {
		if quoted, ok := bytes.CutPrefix(bytes.TrimLeft(line, " "), []byte{'"'}); ok {
			line, next, err = w.quoted(quoted, next, r)
			if err != nil {
				return next, err
			}
			line = bytes.TrimLeft(line, " ")
			if len(line) > 0 && line[0] != delimiter {
				return next, errAfterQuote
			}
		} else {
			value, _, _ := bytes.Cut(line, []byte{delimiter})
			line = line[len(value):]
			if r.spaced && len(r.ends) > 0 {
				value = bytes.TrimPrefix(value, []byte{' '})
			}
			r.text = append(r.text, value...)
		}
		r.ends = append(r.ends, len(r.text))
		if len(line) == 0 {
			return next, nil
		}
	}
	return next, errTooWide
}

// quoted adds a value to r, from after its opening quote, and returns what follows its closing one.
func (w *window) quoted(line []byte, next int, r *row) (rest []byte, after int, err error) {
	for {
		text, rest, found := bytes.Cut(line, []byte{'"'})
		r.text = append(r.text, text...)
		switch {
		case !found:
			line, next, found = w.lineAt(next)
			if !found {
				return nil, next, errOpenQuote
			}
			r.text = append(r.text, '\n')
		case len(rest) > 0 && rest[0] == '"':
			r.text, line = append(r.text, '"'), rest[1:]
		default:
			return rest, next, nil
		}
	}
}
