package ingest

import (
	"errors"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// parseFrames reads a binary write, in which each record has a kind and a key of its own. Readers trust both, so both are
// checked here whatever the writer claims.
func parseFrames(body []byte, emit func(*record.Record) error) error {
	if len(body) == 0 {
		return nil
	}
	n := 0
	err := record.DecodeWrite(body, func(r *record.Record) error {
		n++
		switch err := r.Check(); {
		case len(r.Body) > record.MaxBody:
			return api.Errorf(api.TooLarge, "record %d: %v", n, err)
		case err != nil:
			return api.Errorf(api.InvalidRecord, "record %d: %v", n, err)
		case len(r.Meta) > 0:
			return api.Errorf(api.InvalidRecord, "record %d has metadata, which only the gateway may set", n)
		}
		return emit(r)
	})
	if errors.Is(err, record.ErrCorrupt) {
		return api.Errorf(api.InvalidRecord, "after record %d: %v", n, err)
	}
	return err
}
