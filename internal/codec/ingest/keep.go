package ingest

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/record"
)

// The headers of a record that was kept although it would have refused its request.
const (
	InvalidHeader = "weir-invalid" // the cause
	PartHeader    = "weir-part"    // such as 2/3, where the record had to be cut
)

// maxCause bounds the value of InvalidHeader.
const maxCause = 512

// Keep emits what cannot be stored as it was meant: as text if it is UTF-8, and otherwise as bytes. A body over
// record.MaxBody goes in numbered parts, which cut no character. emit must copy what it keeps.
func Keep(body []byte, cause string, emit func(*record.Record) error) error {
	return KeepWith(nil, nil, body, cause, emit)
}

// KeepWith is Keep for a body that has a key or metadata, which each part gets.
func KeepWith(key, meta, body []byte, cause string, emit func(*record.Record) error) error {
	kept := record.Record{Kind: record.Text, Key: key}
	if !utf8.Valid(body) {
		kept.Kind = record.Binary
	}
	marked := AppendCause(bytes.Clone(meta), cause)
	parts := cutParts(body)
	for i, part := range parts {
		kept.Body, kept.Meta = part, marked
		if len(parts) > 1 {
			number := fmt.Appendf(nil, "%d/%d", i+1, len(parts))
			kept.Meta = record.AppendHeader(marked, record.MetaHeader{Name: []byte(PartHeader), Value: number})
		}
		if err := emit(&kept); err != nil {
			return err
		}
	}
	return nil
}

// AppendCause marks metadata as that of an invalid record.
func AppendCause(meta []byte, cause string) []byte {
	cause = strings.ToValidUTF8(cause[:min(len(cause), maxCause)], "")
	return record.AppendHeader(meta, record.MetaHeader{Name: []byte(InvalidHeader), Value: []byte(cause)})
}

// cutParts returns one part at least.
func cutParts(body []byte) (parts [][]byte) {
	for len(body) > record.MaxBody {
		end := record.MaxBody
		for end > record.MaxBody-(utf8.UTFMax-1) && !utf8.RuneStart(body[end]) {
			end--
		}
		parts = append(parts, body[:end])
		body = body[end:]
	}
	return append(parts, body)
}
