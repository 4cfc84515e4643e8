package envelope

import (
	"errors"
	"fmt"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

var headerFieldNames = [...]string{"name", "value", "base64", "null"}

func (d *Decoder) headers(headers []byte) error {
	switch {
	case headers == nil:
		return nil
	case headers[0] == '{':
		return d.headerObject(headers)
	case headers[0] != '[':
		return errors.New(`headers is neither a list, such as [{"name":"a","value":"b"}], nor an object of strings`)
	}
	count := 0
	for item := range elements(headers) {
		count++
		h, err := d.header(item)
		if err != nil {
			return fmt.Errorf("header %d: %w", count, err)
		}
		d.record.Meta = record.AppendHeader(d.record.Meta, h)
	}
	return nil
}

func (d *Decoder) headerObject(object []byte) error {
	for name, value := range members(object) {
		h := record.MetaHeader{Null: isNull(value)}
		var err error
		h.Name, err = d.text("its name", name)
		if err == nil && !h.Null {
			h.Value, err = d.text("its value", value)
		}
		if err != nil {
			return fmt.Errorf("header %s: %w", api.Clip(string(name)), err)
		}
		d.record.Meta = record.AppendHeader(d.record.Meta, h)
	}
	return nil
}

func (d *Decoder) header(item []byte) (h record.MetaHeader, err error) {
	if item[0] != '{' {
		return h, errors.New(`it is not an object, such as {"name":"a","value":"b"}`)
	}
	var fields [len(headerFieldNames)][]byte
	if err := d.pick(item, headerFieldNames[:], fields[:]); err != nil {
		return h, fmt.Errorf("it %w; it takes name, and value or base64", err)
	}
	nullValue := isNull(fields[1])
	for i := range fields {
		if isNull(fields[i]) {
			fields[i] = nil
		}
	}
	name, value, encoded, null := fields[0], fields[1], fields[2], fields[3]
	if name == nil {
		return h, errors.New("it has no name")
	}
	h.Name, err = d.text("name", name)
	if err != nil {
		return h, err
	}
	h.Value, err = d.textOrBase64("value", value, "base64", encoded)
	if err != nil {
		return h, err
	}
	h.Null, err = flag("null", null)
	h.Null = h.Null || nullValue && encoded == nil
	switch {
	case err != nil:
		return h, err
	case h.Null && len(h.Value) > 0:
		return h, errors.New(`it has a value, and "null":true; give one`)
	case !h.Null && value == nil && encoded == nil:
		return h, errors.New(`it has no value; give value or base64, or "null":true`)
	}
	return h, nil
}
