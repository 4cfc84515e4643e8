package topics

import (
	"bytes"

	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/record"
)

// markInvalid returns a source that marks each record whose key_field is too long for a key, which the router then
// leaves off. It counts the records that are marked, for any cause.
func markInvalid(source Source, options WriteOptions, count *int) Source {
	field := newKeyField(options.KeyField)
	return func(emit func(*record.Record) error) error {
		*count = 0
		return source(func(r *record.Record) error {
			if field != "" && r.Kind == record.JSON && len(r.Body) > record.MaxKey {
				if key := field.of(r.Body); len(key) > record.MaxKey {
					r = new(*r)
					r.Meta = ingest.AppendCause(bytes.Clone(r.Meta), ingest.KeyCause(key))
				}
			}
			if _, marked := record.LastHeader(r.Meta, ingest.InvalidHeader); marked {
				*count++
			}
			return emit(r)
		})
	}
}
