// Package envelope reads and writes a record as a JSON object, with its key, headers and event time beside its body.
// Replies give records in that shape, and a write may take them in it, so what is read can be written again.
package envelope

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/record"
)

// MediaType is that of a write of envelopes, one a line.
const MediaType = "application/vnd.weir.records+json"

// MaxDepth is the nesting of an envelope around the deepest record.
const MaxDepth = record.MaxDepth + 1

// The fields of an envelope, as indexes of fieldNames. Those after tagsField say where a record was read from, and are ignored.
const (
	bodyField = iota
	textField
	base64Field
	nullField
	keyField
	keyBase64Field
	headersField
	eventTimeField
	logTimeField
	sourceField
	filenameField
	tagsField
)

var fieldNames = [...]string{
	"body", "text", "base64", "null", "key", "key_base64", "headers", "event_time", "log_time", "source", "filename", "tags",
	"topic", "partition", "offset", "time",
}

// Decoder turns envelopes into records. The zero value is ready to use, and its buffers serve one record after another.
type Decoder struct {
	fields  [len(fieldNames)][]byte // as JSON; nil if absent
	record  record.Record
	arena   []byte // the strings that had to be decoded
	compact bytes.Buffer
}

// Decode reads an envelope, which must be valid JSON in UTF-8, no deeper than MaxDepth, with no space before it. The
// record has been checked, and is valid until the next call. An error is an api.InvalidRecord or an api.TooLarge.
func (d *Decoder) Decode(envelope []byte) (*record.Record, error) {
	if _, err := d.DecodeUnchecked(envelope); err != nil {
		return nil, api.Errorf(api.InvalidRecord, "%v", err)
	}
	if err := d.record.CheckAllButSyntax(); err != nil {
		return nil, api.RefuseRecord("the record cannot be written", err)
	}
	return &d.record, nil
}

// DecodeUnchecked is Decode for a record that may be past the limits. Its error is a plain one.
func (d *Decoder) DecodeUnchecked(envelope []byte) (*record.Record, error) {
	d.record, d.arena = record.Record{Meta: d.record.Meta[:0]}, d.arena[:0]
	return &d.record, d.read(envelope)
}

func (d *Decoder) read(envelope []byte) error {
	if envelope[0] != '{' {
		return errors.New(`an envelope is an object, such as {"key":"k","body":{"a":1}}, and each has a line of its own`)
	}
	err := d.pick(envelope, fieldNames[:], d.fields[:])
	if err != nil {
		return fmt.Errorf(`the envelope %w; it takes one of body, text and base64, and key, key_base64, headers, event_time and null`, err)
	}
	for i, value := range d.fields {
		if i != bodyField && isNull(value) {
			d.fields[i] = nil // Many encoders write an absent field so.
		}
	}
	if err := d.body(); err != nil {
		return err
	}
	d.record.Key, err = d.textOrBase64("key", d.fields[keyField], "key_base64", d.fields[keyBase64Field])
	if err != nil {
		return err
	}
	if err := d.eventTime(d.fields[eventTimeField]); err != nil {
		return err
	}
	if err := d.headers(d.fields[headersField]); err != nil {
		return err
	}
	return d.origin()
}

// pick sorts an object's values by their names. It refuses any other name, so that a misspelt one loses nothing.
func (d *Decoder) pick(object []byte, names []string, values [][]byte) error {
	clear(values)
	for quoted, value := range members(object) {
		name, err := d.text("a name", quoted)
		i := slices.IndexFunc(names, func(known string) bool { return known == string(name) })
		if err != nil || i < 0 {
			return fmt.Errorf("has the unknown field %s", api.Clip(string(quoted)))
		}
		if values[i] != nil {
			return fmt.Errorf("has the field %s twice", quoted)
		}
		values[i] = value
	}
	return nil
}

func (d *Decoder) body() error {
	body, text, encoded := d.fields[bodyField], d.fields[textField], d.fields[base64Field]
	null, err := flag("null", d.fields[nullField])
	if err != nil {
		return err
	}
	switch {
	case body != nil && (text != nil || encoded != nil):
		return errors.New("the envelope has more than one of body, text and base64; give one")
	case null && (body != nil || text != nil || encoded != nil && string(encoded) != `""`):
		return errors.New(`the envelope has a body, and "null":true; give one`)
	case null:
		d.record.Kind, d.record.Meta = record.Binary, record.AppendNullBody(d.record.Meta)
		return nil
	case body != nil:
		d.record.Kind, d.record.Body = record.JSON, jsonscan.OneLine(body, &d.compact)
		return nil
	case text != nil:
		d.record.Kind = record.Text
	case encoded != nil:
		d.record.Kind = record.Binary
	default:
		return errors.New(`the envelope has no body; give body, text or base64, or "null":true`)
	}
	d.record.Body, err = d.textOrBase64("text", text, "base64", encoded)
	return err
}

func (d *Decoder) eventTime(value []byte) error {
	if value == nil {
		return nil
	}
	// Milliseconds are what replies give, and so are worth a short cut past the general rule.
	const millisLength = len("1700000000000")
	if len(value) == millisLength {
		millis, err := strconv.ParseUint(string(value), 10, 64)
		if err == nil {
			d.record.Meta = record.AppendEventTime(d.record.Meta, record.Millis(millis))
			return nil
		}
	}
	var moment api.Moment
	if err := moment.UnmarshalJSON(value); err != nil {
		return err
	}
	t, err := moment.Time("event_time")
	if refusal, is := errors.AsType[*api.Error](err); is {
		return errors.New(refusal.Message)
	}
	d.record.Meta = record.AppendEventTime(d.record.Meta, t)
	return err
}

func (d *Decoder) origin() error {
	if logTime := d.fields[logTimeField]; logTime != nil {
		d.record.Meta = record.AppendMeta(d.record.Meta, record.LogTime, logTime)
	}
	if err := d.addText(record.Source, "source", d.fields[sourceField]); err != nil {
		return err
	}
	if err := d.addText(record.Filename, "filename", d.fields[filenameField]); err != nil {
		return err
	}
	tags := d.fields[tagsField]
	if tags == nil {
		return nil
	}
	if tags[0] != '{' {
		return errors.New("tags is not an object of strings")
	}
	for name, value := range members(tags) {
		if err := d.addText(record.TagName, "a tag's name", name); err != nil {
			return err
		}
		if err := d.addText(record.TagValue, "a tag's value", value); err != nil {
			return err
		}
	}
	return nil
}

// addText appends a string to the metadata, unless it is absent.
func (d *Decoder) addText(tag record.MetaTag, field string, value []byte) error {
	if value == nil {
		return nil
	}
	text, err := d.text(field, value)
	d.record.Meta = record.AppendMeta(d.record.Meta, tag, text)
	return err
}
