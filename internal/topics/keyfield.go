package topics

import (
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// keyField finds a record's key in its body. A top-level field of exactly that name wins; otherwise dots descend into
// objects.
type keyField struct {
	exact, nested string // as gjson paths, in which nothing that the user wrote is syntax
}

func newKeyField(name string) keyField {
	f := keyField{exact: gjson.Escape(name)}
	if parts := strings.Split(name, "."); len(parts) > 1 {
		for i, part := range parts {
			parts[i] = gjson.Escape(part)
		}
		f.nested = strings.Join(parts, ".")
	}
	return f
}

// of returns a string field unescaped, any other as written, and nothing for one that is missing or null. The result
// may point into body.
func (f keyField) of(body []byte) []byte {
	if len(body) == 0 || body[0] != '{' {
		return nil
	}
	text := unsafe.String(&body[0], len(body))
	value := gjson.Get(text, f.exact)
	if !value.Exists() && f.nested != "" {
		value = gjson.Get(text, f.nested)
	}
	key := value.Raw
	if value.Type == gjson.String || value.Type == gjson.Null {
		key = value.Str
	}
	return unsafe.Slice(unsafe.StringData(key), len(key))
}
