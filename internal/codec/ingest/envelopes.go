package ingest

import "github.com/weir/weir/internal/codec/envelope"

// envelopes takes an envelope a line.
func (p *parser) envelopes() error {
	var decoder envelope.Decoder
	return p.eachJSONLine(envelope.MaxDepth, func(start, end int) error {
		r, err := decoder.Decode(p.body[start:end])
		if err == nil {
			err = p.emit(r)
		}
		return p.withLine(err, start)
	})
}
