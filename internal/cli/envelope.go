package cli

import (
	"time"
	"unicode/utf8"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// printedRecord is a record in the shape that it has in the API's replies, less a JSON body.
type printedRecord struct {
	Topic     string             `json:"topic"`
	Partition client.PartitionID `json:"partition"`
	Offset    client.Offset      `json:"offset"`
	Time      int64              `json:"time"`
	Key       *string            `json:"key,omitempty"`
	KeyBase64 *[]byte            `json:"key_base64,omitempty"`
	Headers   []printedHeader    `json:"headers,omitempty"`
	// EventTime is milliseconds, except so early in the 1970s that they would be read back as seconds.
	EventTime client.Moment `json:"event_time,omitempty"`
	client.Origin
	Text   *string `json:"text,omitempty"`
	Base64 *[]byte `json:"base64,omitempty"`
	Null   bool    `json:"null,omitempty"`
}

type printedHeader struct {
	Name   string  `json:"name"`
	Value  *string `json:"value,omitempty"`
	Base64 *[]byte `json:"base64,omitempty"`
	Null   bool    `json:"null,omitempty"`
}

func printedRecordOf(r *client.Record) printedRecord {
	printed := printedRecord{
		Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Time: r.Time.UnixMilli(), Origin: r.Origin(), Null: r.Null(),
	}
	if len(r.Key) > 0 {
		printed.Key, printed.KeyBase64 = textOrBytes(r.Key)
	}
	for _, h := range r.Headers() {
		header := printedHeader{Name: h.Name, Null: h.Null}
		if h.Null {
			header.Base64 = &[]byte{}
		} else {
			header.Value, header.Base64 = textOrBytes(h.Value)
		}
		printed.Headers = append(printed.Headers, header)
	}
	if t := r.EventTime(); !t.IsZero() {
		printed.EventTime = api.At(record.Millis(t.UnixMilli()))
	}
	switch r.Kind {
	case client.JSON:
	case client.Text:
		printed.Text = new(string(r.Body))
	case client.Binary:
		printed.Base64 = new(append([]byte{}, r.Body...))
	}
	return printed
}

// textOrBytes returns one of the two: text if the value is UTF-8.
func textOrBytes(value []byte) (*string, *[]byte) {
	if utf8.Valid(value) {
		return new(string(value)), nil
	}
	return nil, &value
}

// messageOf gives a record that was read from a file to the SDK.
func messageOf(r *record.Record) client.Message {
	m := client.Message{Kind: r.Kind, Key: r.Key, Body: r.Body}
	if len(r.Meta) == 0 {
		return m
	}
	m.Null, m.Origin = r.IsNull(), client.Origin(record.OriginOf(r.Meta))
	if t := record.EventTimeOf(r.Meta); t != 0 {
		m.EventTime = time.UnixMilli(int64(t))
	}
	for h := range record.Headers(r.Meta) {
		m.Headers = append(m.Headers, client.Header{Name: string(h.Name), Value: h.Value, Null: h.Null})
	}
	return m
}
