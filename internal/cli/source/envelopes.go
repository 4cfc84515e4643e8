package source

import (
	"errors"
	"unicode/utf8"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/envelope"
	"github.com/weir/weir/internal/codec/jsonscan"
)

// putEnvelope emits the record of the envelope that starts at line[start].
func (p *parser) putEnvelope(line []byte, start int) error {
	end, fault := jsonscan.Line(line, start, envelope.MaxDepth)
	if fault != "" {
		return p.notJSON(line, end, fault)
	}
	if !utf8.Valid(line) {
		return p.notUTF8(p.line, line)
	}
	r, err := p.envelopes.Decode(line[start:end])
	if refusal, is := errors.AsType[*api.Error](err); is {
		return p.fail(p.line, "%s", refusal.Message)
	}
	if err != nil {
		return err
	}
	return p.emit(r)
}
