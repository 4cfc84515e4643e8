package source

import (
	"bytes"
	"unicode/utf8"

	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/plaintext"
	"github.com/weir/weir/internal/record"
)

// lines reads the formats that have a record a line.
func (p *parser) lines() error {
	for {
		line, next, ok := p.lineAt(0)
		if !ok {
			return p.finish()
		}
		if err := p.putLine(line); err != nil {
			return err
		}
		p.drop(next)
	}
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
	line = bytes.TrimPrefix(line, []byte(plaintext.Mark))
	if !utf8.Valid(line) {
		return p.put(p.line, record.Binary, line)
	}
	return p.put(p.line, record.Text, line)
}
