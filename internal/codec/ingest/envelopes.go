package ingest

import (
	"github.com/weir/weir/internal/codec/envelope"
	"github.com/weir/weir/internal/record"
)

// envelopes takes an envelope a line.
func (p *parser) envelopes() error {
	var decoder envelope.Decoder
	return p.eachJSONLine(envelope.MaxDepth, func(start, end int) error {
		r, err := decoder.Decode(p.body[start:end])
		if err == nil {
			err = p.emit(r)
		} else if p.keeping {
			return p.keepEnvelope(&decoder, p.body[start:end])
		}
		return p.withLine(err, start)
	})
}

// keepEnvelope keeps the record of a refused envelope if only its key or its size is at fault, and otherwise the line.
func (p *parser) keepEnvelope(decoder *envelope.Decoder, line []byte) error {
	r, err := decoder.DecodeUnchecked(line)
	if err != nil {
		return Keep(line, err.Error(), p.emit)
	}
	if metaAlone := (record.Record{Kind: record.Binary, Meta: r.Meta}); metaAlone.Check() != nil {
		return Keep(line, metaAlone.Check().Error(), p.emit)
	}
	return p.keepRecord(*r, r.CheckAllButSyntax())
}
