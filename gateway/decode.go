package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/plaintext"
)

const maxControlBody = access.MaxControlBody

// decode reads a control body, which is one JSON object whatever its Content-Type, or nothing.
func decode[T any](c *call) (T, error) {
	var value T
	if encoding := c.request.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return value, api.Errorf(api.UnsupportedType, "Content-Encoding %q is only for records; send this body uncompressed",
			api.Clip(encoding))
	}
	body, err := c.access.ReadControlBody("", &c.body)
	if err != nil {
		return value, c.body.Explain(err)
	}
	if len(body) > maxControlBody {
		return value, api.Errorf(api.TooLarge, "the body is over %d bytes, the most for a call without records", maxControlBody)
	}
	if err := c.access.ReserveJSON(body); err != nil {
		return value, err
	}
	err = decodeText(body, &value)
	if c.route.plane == control {
		c.access.Settings = value
	}
	return value, err
}

func decodeText(body []byte, into any) error {
	body, err := asUTF8(body)
	if err != nil {
		return err
	}
	return decodeObject(body, into)
}

func asUTF8(body []byte) ([]byte, error) {
	body, err := plaintext.Decode(body)
	if err != nil {
		return nil, api.Errorf(api.InvalidArgument, "the body is not valid text; send JSON in UTF-8").Because(err)
	}
	return body, nil
}

func decodeObject(body []byte, into any) error {
	trimmed := bytes.TrimSpace(body)
	if len(trimmed) == 0 {
		return nil
	}
	if trimmed[0] != '{' {
		return api.Errorf(api.InvalidArgument, `the body must be a JSON object, such as {"field": "value"}`)
	}
	d := json.NewDecoder(bytes.NewReader(body))
	d.DisallowUnknownFields()
	if err := d.Decode(into); err != nil {
		return explainJSON(err, reflect.TypeOf(into))
	}
	if end := d.InputOffset(); len(bytes.TrimSpace(body[end:])) > 0 {
		return api.Errorf(api.InvalidArgument, "the body goes on after its JSON object ends at byte %d; send one object", end)
	}
	return nil
}

// explainJSON restates a decoder's error in the API's terms, with no word of Go's types.
func explainJSON(err error, into reflect.Type) error {
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The path includes the Go names of embedded structs; the API's own names are in lower case.
		path := slices.DeleteFunc(strings.Split(e.Field, "."), func(name string) bool { return name != strings.ToLower(name) })
		return api.Errorf(api.InvalidArgument, "field %s must be %s, not this %s",
			strings.Join(path, "."), describeType(e.Type), api.Clip(e.Value))
	}
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return api.Errorf(api.InvalidArgument, "the body is not valid JSON at byte %d: %v", e.Offset, e)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return api.Errorf(api.InvalidArgument, "the body's JSON is cut short; close its quotes and braces")
	}
	// encoding/json has no type for this error.
	if quoted, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		name, _ := strconv.Unquote(quoted)
		return api.Errorf(api.InvalidArgument, "unknown field %q; this call takes %s", api.Clip(name), describeFields(into))
	}
	return api.Errorf(api.InvalidArgument, "the body is not valid JSON: %s", api.Clip(err.Error()))
}

func describeType(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		return "a whole number in range"
	case zero.CanUint():
		return "a positive whole number in range"
	case zero.CanFloat():
		return "a number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Slice:
		return "a list"
	}
	return "an object"
}

// describeFields lists the JSON fields of a struct, and in brackets theirs. For other types it is empty.
func describeFields(t reflect.Type) string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return ""
	}
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		if inner := describeFields(field.Type); inner != "" {
			name += " (" + inner + ")"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}
