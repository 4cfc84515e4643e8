package ingest

import (
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/envelope"
	"github.com/weir/weir/internal/record"
)

func TestABinaryWritesMetadataIsChecked(t *testing.T) {
	for meta, want := range map[string]string{
		"x\x01a":             "a writer may not set",
		"H\x09a":             "cut short",
		"H\x01\x05":          "name of a header",
		"N\x01\xff":          "name of a header",
		"e\x01\x00":          "event time",
		"e\x01\x01e\x01\x01": "twice",
		"0\x00":              "must be empty and binary",
		"t\x021}":            "log_time",
		"k\x01a":             "without the other",
	} {
		var b record.Builder
		b.Add(&record.Record{Body: []byte("1"), Meta: []byte(meta)})
		err := Parse(record.MediaType, b.Frames()[0].Append([]byte("WEIR\x01")), discard)
		wantError(t, err, api.InvalidRecord, want)
	}
}

func TestAnEnvelopeHoldsTheDeepestRecordAndARefusalNamesItsLine(t *testing.T) {
	got, err := parse(envelope.MediaType, `{"body":`+nested(record.MaxDepth)+"}\r\n\r\n{\"text\":\"a\"}")
	if err != nil || len(got) != 2 {
		t.Errorf("got %d records, %v", len(got), err)
	}
	_, err = parse(envelope.MediaType, `{"body":`+nested(record.MaxDepth+1)+"}")
	wantError(t, err, api.InvalidRecord, "128 levels")
	_, err = parse(envelope.MediaType, "{\"body\":1}\n\n{\"bdoy\":1}")
	wantError(t, err, api.InvalidRecord, `line 3: the envelope has the unknown field "bdoy"`)
}
