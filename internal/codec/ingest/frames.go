package ingest

import (
	"errors"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// frames reads a binary write, in which each record has a kind and a key of its own. Readers trust both, so both are
// checked here whatever the writer claims.
func (p *parser) frames() error {
	if len(p.body) == 0 {
		return nil
	}
	n := 0
	err := record.DecodeWrite(p.body, func(r *record.Record) error {
		n++
		switch err := r.Check(); {
		case len(r.Body) > record.MaxBody:
			return api.Errorf(api.TooLarge, "record %d: %v", n, err)
		case err != nil:
			return api.Errorf(api.InvalidRecord, "record %d: %v", n, err)
		case len(r.Meta) > 0:
			return api.Errorf(api.InvalidRecord, "record %d has metadata, which only the gateway may set", n)
		}
		return p.emit(r)
	})
	if errors.Is(err, record.ErrCorrupt) {
		return api.Errorf(api.InvalidRecord, "after record %d: %v", n, err)
	}
	return err
}
