package filter

import (
	"strconv"
	"strings"

	"github.com/weir/weir/internal/record"
)

const (
	contentField = "__CONTENT__"
	tagPrefix    = "__TAG__."
	headerPrefix = "__HEADER__."
)

func (s *state) field(name value) value {
	v, _ := s.lookUp(name.text)
	return v
}

func presence(want bool) builder {
	return unary(func(s *state, name value) value {
		_, found := s.lookUp(name.text)
		return boolOf(found == want)
	})
}

func (s *state) lookUp(name string) (v value, found bool) {
	if s.record.Kind == record.JSON {
		if raw := s.member(view(s.record.Body), name, true); raw != "" {
			return s.decode(raw), true
		}
	}
	if !strings.HasPrefix(name, "__") || !s.spend(len(s.record.Meta)) {
		return value{}, false
	}
	if name, ok := strings.CutPrefix(name, headerPrefix); ok {
		return header(s.record.Meta, name)
	}
	if written, ok := s.metadata(name); ok {
		return textOf(written), true
	}
	return value{}, false
}

func (s *state) metadata(name string) (string, bool) {
	r := &s.record
	switch name {
	case contentField:
		return view(r.Body), r.Kind == record.Text
	case "__KEY__":
		return view(r.Key), len(r.Key) > 0
	case "__SOURCE__":
		return metaField(r.Meta, record.Source)
	case "__FILENAME__":
		return metaField(r.Meta, record.Filename)
	case "__EVENT_TIME__":
		if t := record.EventTimeOf(r.Meta); t != 0 {
			return s.adopt(strconv.AppendInt(s.arena, int64(t), 10)), true
		}
	case "__TIMESTAMP__":
		if written, ok := metaField(r.Meta, record.LogTime); ok {
			return written, true
		}
		return s.adopt(strconv.AppendInt(s.arena, int64(s.received), 10)), true
	}
	if name, ok := strings.CutPrefix(name, tagPrefix); ok {
		return metaTag(r.Meta, name)
	}
	return "", false
}

func header(meta []byte, name string) (v value, found bool) {
	h, found := record.LastHeader(meta, name)
	if !found || h.Null {
		return value{}, found
	}
	return textOf(view(h.Value)), true
}

func metaField(meta []byte, tag record.MetaTag) (string, bool) {
	written, found := record.MetaField(meta, tag)
	return view(written), found
}

func metaTag(meta []byte, name string) (string, bool) {
	next := false
	for tag, written := range record.MetaFields(meta) {
		if next && tag == record.TagValue {
			return view(written), true
		}
		next = tag == record.TagName && view(written) == name
	}
	return "", false
}
