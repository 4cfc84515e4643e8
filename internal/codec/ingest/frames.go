package ingest

import (
	"errors"
	"fmt"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// frames reads a binary write, in which each record has a kind, a key and metadata of its own. Readers trust them, so they
// are checked here whatever the writer claims.
func (p *parser) frames() error {
	if len(p.body) == 0 {
		return nil
	}
	n := 0
	err := record.DecodeWrite(p.body, func(r *record.Record) error {
		n++
		if err := r.Check(); err != nil {
			if p.keeping {
				return p.keepRecord(*r, err)
			}
			return api.RefuseRecord(fmt.Sprint("record ", n), err)
		}
		return p.emit(r)
	})
	if errors.Is(err, record.ErrCorrupt) {
		return api.Errorf(api.InvalidRecord, "after record %d: %v", n, err)
	}
	return err
}
