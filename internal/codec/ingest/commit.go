package ingest

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/envelope"
	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/record"
)

// CommitParser reads the writes of one commit, whose batches together may be as large as one write.
type CommitParser struct{ decompressed int }

// Parse is the package's Parse for one of them.
func (p *CommitParser) Parse(w api.CommitWrite, emit func(*record.Record) error) error {
	if len(w.Batch) == 0 {
		return parseEnvelopes(w.Records, emit)
	}
	if len(w.Records) > 0 {
		return api.Errorf(api.InvalidArgument, "records and batch are both given; give one")
	}
	b := borrow()
	defer b.release()
	if err := b.unzstd(w.Batch, record.MaxRequest); err != nil && api.CodeOf(err) == "" {
		return api.Errorf(api.InvalidArgument, "batch is damaged or is not zstd (%v)", err)
	} else if err != nil {
		return err
	}
	p.decompressed += len(b.data)
	if p.decompressed > record.MaxRequest {
		return requestTooLarge(record.MaxRequest)
	}
	return Parse(record.MediaType, b.data, emit)
}

// parseEnvelopes reads a list that encoding/json has taken apart. That checks the syntax, and neither the depth nor the encoding.
func parseEnvelopes(list []json.RawMessage, emit func(*record.Record) error) error {
	var decoder envelope.Decoder
	one := func(text []byte) error {
		if !utf8.Valid(text) {
			return api.Errorf(api.InvalidRecord, "it is not UTF-8; convert the text, or give it as base64")
		}
		if _, fault := jsonscan.Value(text, 0, envelope.MaxDepth); fault != "" {
			return api.Errorf(api.InvalidRecord, "it is nested more than %d levels deep; flatten it", record.MaxDepth)
		}
		r, err := decoder.Decode(text)
		if err != nil {
			return err
		}
		return emit(r)
	}
	for i, text := range list {
		if err := one(text); err != nil {
			return api.Within(fmt.Sprintf("records[%d]", i), err)
		}
	}
	return nil
}
