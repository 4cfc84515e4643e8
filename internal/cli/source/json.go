package source

import (
	"bytes"
	"cmp"
	"fmt"
	"unicode/utf8"

	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/plaintext"
	"github.com/weir/weir/internal/record"
)

// longestToken is how far before the end of the window a fault may be only a literal or an escape that is cut short.
const longestToken = len(`\u0000`)

// arrayToken is what was last read of an array of records.
type arrayToken int

const (
	afterBracket arrayToken = iota
	afterValue
	afterComma
)

// jsonValues reads values in sequence, and the elements of arrays that hold the records. json.Decoder would not do: it
// has no bound on a value, stops at the marks between joined files, and reads 2026-01-02 as several numbers.
func (p *parser) jsonValues() error {
	for !p.full() && p.seek() {
		if !p.Begun {
			p.starved = false
			p.Unwrap = p.data[0] == '[' && p.arrayHoldsRecords()
			if p.undecided() {
				return nil
			}
			p.Begun = true
		}
		if err := p.keepLine(p.jsonStep()); err != nil {
			return err
		}
	}
	if err := p.finish(); err != nil || !p.ended() || p.full() || p.ArrayLine == 0 {
		return err
	}
	if p.KeepInvalid {
		p.notice("the file ends inside the array that starts on line %d", p.ArrayLine)
		return nil
	}
	return p.fail(p.line, "the file ends inside the array that starts on line %d; is it cut short?", p.ArrayLine)
}

// jsonStep reads the value, or the bracket or comma of an array of records, that starts the window.
func (p *parser) jsonStep() error {
	switch c, inArray := p.data[0], p.ArrayLine > 0; {
	case !inArray && p.Unwrap && c == '[':
		p.ArrayLine, p.After = p.line, afterBracket
	case inArray && c == ']' && p.After != afterComma:
		p.ArrayLine = 0
	case inArray && c == ',' && p.After == afterValue:
		p.After = afterComma
	case inArray && p.After == afterValue && !p.KeepInvalid:
		return p.notJSON(p.data, 0, "a comma or ]")
	default:
		return p.value()
	}
	p.drop(1)
	return nil
}

// seek drops what lies before the next token, and reports whether there is one.
func (p *parser) seek() bool {
	for {
		p.drop(plaintext.SkipGap(p.data, 0))
		if len(p.data) > 0 && !p.startsWith(plaintext.Mark) {
			return true
		}
		if len(p.data) == 0 && !p.fill() {
			return false
		}
	}
}

// arrayHoldsRecords is true of an array of objects, and of one that is alone. Any other is the first of many records.
func (p *parser) arrayHoldsRecords() bool {
	for {
		if c := jsonscan.Peek(p.data, jsonscan.SkipSpace(p.data, 1)); c == '{' || c == ']' {
			return true
		}
		if end, fault := jsonscan.Value(p.data, 0, record.MaxDepth); fault == "" && plaintext.SkipGap(p.data, end) < len(p.data) {
			return false
		}
		if len(p.data) > record.MaxBody || !p.fill() {
			return true
		}
	}
}

// value emits the value that starts the window.
func (p *parser) value() error {
	for {
		end, fault := jsonscan.Value(p.data, 0, record.MaxDepth)
		c, rest := p.data[0], p.data[end:]
		closed := c == '{' || c == '[' || c == '"'
		switch {
		case fault != "":
			if p.ended() || len(rest) > longestToken || bytes.IndexByte(rest, '\n') >= 0 {
				return p.notJSON(p.data, end, fault)
			}
		case !closed && len(rest) > 0 && !jsonscan.IsSpace(rest[0]) && rest[0] != ',' && rest[0] != ']':
			// Otherwise 2026-01-02 would pass as five numbers.
			return p.notJSON(p.data, end, jsonscan.WantSpace)
		case closed || len(rest) > 0 || p.ended():
			if err := p.keep(p.data[:end], p.putJSON(p.data[:end])); err != nil {
				return err
			}
			p.drop(end)
			p.After = afterValue
			return nil
		}
		if !p.fill() {
			return cmp.Or(p.finish(), errPieceEnds)
		}
	}
}

// putJSON emits a value that has been scanned. It is kept byte for byte, unless it spans lines.
func (p *parser) putJSON(value []byte) error {
	if !utf8.Valid(value) {
		return p.notUTF8(p.line, value)
	}
	return p.put(p.line, record.JSON, jsonscan.OneLine(value, &p.compact))
}

// notUTF8 names the first bad byte of text, which starts on the given line.
func (p *parser) notUTF8(line int, text []byte) error {
	at := plaintext.Valid(text)
	return p.fail(line+bytes.Count(text[:at], []byte{'\n'}),
		"byte 0x%02x is not UTF-8; save the file as UTF-8, or name its encoding, as in --encoding windows-1252", text[at])
}

// notJSON describes the fault at text[at]. The text starts the window.
func (p *parser) notJSON(text []byte, at int, fault jsonscan.Fault) error {
	if fault == jsonscan.TooDeep {
		return p.fail(p.line, "the record is nested more than %d levels deep; flatten it", record.MaxDepth)
	}
	r, _ := utf8.DecodeRune(text[at:])
	found, advice := fmt.Sprintf("%q", r), "to send such lines as text, give --format lines"
	if p.Format == Records {
		advice = "each line must be one whole envelope"
	}
	switch below := bytes.Count(text[:at], []byte{'\n'}); {
	case at == len(text) && p.Format == Records:
		found = "the end of the line"
	case at == len(text) && p.Format == NDJSON:
		found, advice = "the end of the line", "if records span lines, give --format json"
	case at == len(text):
		found, advice = "the end of the file", "is it cut short?"
	case (r == ']' || r == '}') && (at == 0 || bytes.HasSuffix(bytes.TrimSpace(text[:at]), []byte{','})):
		advice = "is there a comma or a bracket too many?"
	case r == '\n' || r == '\r':
		found = "the end of the line"
		fallthrough
	default:
		if below > 0 {
			found += fmt.Sprintf(" on line %d", p.line+below)
		}
		advice = cmp.Or(plaintext.JSONAdvice(text, at), advice)
	}
	return p.fail(p.line, "not valid JSON: expected %s, but found %s; %s", fault, found, advice)
}
