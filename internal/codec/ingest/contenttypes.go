package ingest

import (
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/envelope"
	"github.com/weir/weir/internal/record"
)

// format is how the body of one content type becomes records.
type format struct {
	split  func(*parser) error // calls put for each record of the parser's body
	binary bool                // the body is not text, so split gets it as it came
}

// contentTypes is every media type that a write may have. A new one needs a row here and its split function. List it
// in unsupportedType, docs/writing.md and docs/openapi.yaml too.
var contentTypes = map[string]format{
	"application/x-ndjson":              {split: (*parser).jsonLines},
	"application/ndjson":                {split: (*parser).jsonLines},
	"application/jsonl":                 {split: (*parser).jsonLines},
	"application/jsonlines":             {split: (*parser).jsonLines},
	"application/x-jsonlines":           {split: (*parser).jsonLines},
	"application/json":                  {split: (*parser).jsonDocument},
	"text/plain":                        {split: (*parser).textLines},
	"":                                  {split: (*parser).untyped},
	"application/x-www-form-urlencoded": {split: (*parser).untyped}, // what curl sends by default
	"application/octet-stream":          {split: (*parser).wholeBody, binary: true},
	envelope.MediaType:                  {split: (*parser).envelopes},
	record.MediaType:                    {split: (*parser).frames, binary: true},
}

func unsupportedType(mediaType string) error {
	return api.Errorf(api.UnsupportedType, "Content-Type %q is not supported; use application/x-ndjson, "+
		"application/json, text/plain, application/octet-stream or %s", api.Clip(mediaType), envelope.MediaType)
}
