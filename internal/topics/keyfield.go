package topics

import "github.com/weir/weir/internal/filter"

// keyField finds a record's key in its body, by the rule that filters have for a field's name.
type keyField string

func newKeyField(name string) keyField { return keyField(name) }

// of returns a string field unescaped, any other as written, and nothing for one that is missing or null. The result
// may point into body.
func (f keyField) of(body []byte) []byte { return filter.Key(body, string(f)) }
