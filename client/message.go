package client

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// Message is a record to write.
type Message struct {
	// Key is optional, and may be any bytes. Messages with one key are stored in the order in which they were sent.
	Key  []byte
	Body []byte
	// Kind defaults to JSON. JSON that spans lines is put on one.
	Kind Kind
	// Headers keep their order, and a name may be repeated. There may be 1,000, of 256 KiB in all.
	Headers []Header
	// EventTime, unless zero, is when the event happened. It is kept to the millisecond, and must be after the start of 1970.
	EventTime time.Time
	// Null writes a null body, as distinct from an empty one. Body must be empty, and Kind is ignored.
	Null bool
	// Origin is for copying a record that a CLS shipper wrote.
	Origin Origin
}

// Header is a name and a value beside a record's body.
type Header struct {
	Name  string // UTF-8
	Value []byte
	Null  bool // the value is null, as distinct from empty
}

// fill makes r the message's record, and refuses what the service would.
func (m *Message) fill(r *record.Record) error { return m.fillUsing(r, nil) }

// fillUsing is fill with a buffer for the record's metadata.
func (m *Message) fillUsing(r *record.Record, meta []byte) error {
	const subject = "the message cannot be written"
	*r = record.Record{Kind: m.Kind, Key: m.Key, Body: m.Body, Meta: meta[:0]}
	if m.Null {
		r.Kind, r.Meta = Binary, record.AppendNullBody(r.Meta)
	}
	if !m.EventTime.IsZero() {
		r.Meta = record.AppendEventTime(r.Meta, Millis(m.EventTime.UnixMilli()))
	}
	for _, h := range m.Headers {
		if h.Null && len(h.Value) > 0 {
			return api.Errorf(InvalidRecord, "%s: its header %q is null, and has a value", subject, api.Clip(h.Name))
		}
		r.Meta = record.AppendHeader(r.Meta, record.MetaHeader{Name: []byte(h.Name), Value: h.Value, Null: h.Null})
	}
	r.Meta = record.AppendOrigin(r.Meta, record.Origin(m.Origin))

	err := r.Check()
	if err != nil && r.Kind == JSON {
		r.Body = oneLine(r.Body)
		err = r.Check()
	}
	if err != nil {
		return api.RefuseRecord(subject, err)
	}
	return nil
}

// oneLine puts JSON on one line. What is not JSON is left for the record's check to refuse.
func oneLine(body []byte) []byte {
	body = bytes.TrimSpace(body)
	if !bytes.ContainsAny(body, "\r\n") {
		return body
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, body); err != nil {
		return body
	}
	return compact.Bytes()
}
