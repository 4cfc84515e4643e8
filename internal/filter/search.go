package filter

import (
	"bytes"
	"strings"

	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/record"
)

// MaxSearchText is the most bytes of text that a search may look for.
const MaxSearchText = 1 << 10

// searchText is text that a record's key, headers or body must hold, as a person would read them. Case matters.
type searchText struct {
	text   []byte
	needle needle // the same, for bodies
	// escapable says that JSON has a short escape for one of its characters, and raw that it may have been copied from JSON.
	escapable, raw bool
}

// WithText returns a filter that also needs text. f may be nil.
func WithText(f *Filter, text string) *Filter {
	var both Filter
	if f != nil {
		both = *f
	}
	if text == "" {
		return &both
	}
	both.text = &searchText{
		text: []byte(text), needle: newNeedle(text),
		escapable: strings.ContainsAny(text, "\"\\/\b\f\n\r\t"), raw: strings.Contains(text, `\`),
	}
	return &both
}

func (t *searchText) isIn(r *record.Record) bool {
	if t.isInBody(r) {
		return true
	}
	// Most records have neither a key nor headers.
	return len(r.Key)+len(r.Meta) >= len(t.text) && t.isBesideBody(r)
}

func (t *searchText) isBesideBody(r *record.Record) bool {
	if bytes.Contains(r.Key, t.text) {
		return true
	}
	for h := range record.Headers(r.Meta) {
		if bytes.Contains(h.Name, t.text) || bytes.Contains(h.Value, t.text) {
			return true
		}
	}
	return false
}

func (t *searchText) isInBody(r *record.Record) bool {
	written := t.needle.in(view(r.Body))
	switch {
	case r.Kind != record.JSON || bytes.IndexByte(r.Body, '\\') < 0:
		return written
	case written && t.raw:
		return true
	case !written && !t.escapable && !bytes.Contains(r.Body, []byte(`\u`)):
		return false
	}
	return bytes.Contains(jsonscan.AppendUnescaped(make([]byte, 0, len(r.Body)), r.Body), t.text)
}
