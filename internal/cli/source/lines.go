package source

import (
	"bytes"
	"unicode/utf8"

	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/plaintext"
	"github.com/weir/weir/internal/record"
)

// maxJoined is where a record of many lines ends, even if no other starts.
const maxJoined = 2 * record.MaxBody

// lines reads the formats that have a record a line.
func (p *parser) lines() error {
	for !p.full() {
		line, next, whole := p.lineAt(0)
		var err error
		switch tooLong := !whole && p.err == nil && p.KeepInvalid; {
		case !whole && !tooLong:
			return p.finish()
		case tooLong || p.InLongLine:
			p.InLongLine = tooLong
			if len(line) > 0 {
				err = p.keep(line, p.fail(p.line, "%s", overLimit))
			}
		case p.MultilineStart != nil:
			next, err = p.putJoined(next)
		default:
			err = p.keep(line, p.putLine(line))
		}
		if err != nil {
			return err
		}
		p.drop(next)
	}
	return nil
}

// putJoined emits the first line, which ends at next, with those that continue it. It returns the start of the next record.
func (p *parser) putJoined(next int) (int, error) {
	for next < maxJoined {
		line, after, whole := p.lineAt(next)
		if !whole && p.piece != nil && p.piece.End == Growing {
			return 0, errPieceEnds
		}
		if !whole || p.MultilineStart.Match(line) {
			break
		}
		next = after
	}
	joined := p.object[:0]
	end := 0 // of the last line that is not blank
	for line := range bytes.Lines(p.data[:next]) {
		line = bytes.TrimRight(line, "\r\n")
		blank := plaintext.SkipGap(line, 0) == len(line)
		if blank && end == 0 {
			continue
		}
		joined = append(joined, line...)
		if !blank {
			end = len(joined)
		}
		joined = append(joined, '\n')
	}
	p.object, joined = joined, joined[:end]
	if bytes.IndexByte(joined, '\n') < 0 {
		return next, p.keep(joined, p.putLine(joined))
	}
	return next, p.keep(joined, p.putText(joined))
}

func (p *parser) putLine(line []byte) error {
	start := plaintext.SkipGap(line, 0)
	if start == len(line) {
		return nil
	}
	if p.Format == Records {
		return p.putEnvelope(line, start)
	}
	if p.Format == NDJSON || p.Format == Lines && line[start] == '{' {
		end, fault := jsonscan.Line(line, start, record.MaxDepth)
		switch {
		case fault == "" && (p.Format == NDJSON || utf8.Valid(line)):
			return p.putJSON(line[start:end])
		case p.Format == NDJSON:
			return p.notJSON(line, end, fault)
		}
	}
	return p.putText(line)
}

func (p *parser) putText(line []byte) error {
	line = bytes.TrimPrefix(line, []byte(plaintext.Mark))
	if !utf8.Valid(line) {
		return p.put(p.line, record.Binary, line)
	}
	return p.put(p.line, record.Text, line)
}
