package envelope

import (
	"encoding/base64"
	"strconv"
	"unicode/utf8"

	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/record"
)

// AppendContent ends an object, which has a field already, with a record's key, its metadata and its body. It relies on
// what record.Kind promises, so a JSON body is copied with no look at it.
func AppendContent(b []byte, r *record.Record) []byte {
	if len(r.Key) > 0 {
		b = appendBytes(b, `,"key":`, `,"key_base64":`, r.Key)
	}
	if len(r.Meta) > 0 {
		b = appendMeta(b, r.Meta)
	}
	switch r.Kind {
	case record.JSON:
		b = append(append(b, `,"body":`...), r.Body...)
	case record.Text:
		b = jsonscan.AppendString(append(b, `,"text":`...), r.Body)
	case record.Binary:
		b = appendBase64(append(b, `,"base64":`...), r.Body)
		if r.IsNull() {
			b = append(b, `,"null":true`...)
		}
	}
	return append(b, '}')
}

// appendBytes appends a field that is text where it can be.
func appendBytes(b []byte, asText, asBase64 string, value []byte) []byte {
	if utf8.Valid(value) {
		return jsonscan.AppendString(append(b, asText...), value)
	}
	return appendBase64(append(b, asBase64...), value)
}

func appendBase64(b, value []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(b, '"'), value), '"')
}

func appendMeta(b, meta []byte) []byte {
	b = appendHeaders(b, meta)
	if t := record.EventTimeOf(meta); t != 0 {
		b = strconv.AppendInt(append(b, `,"event_time":`...), int64(t), 10)
	}
	return appendOrigin(b, meta)
}

func appendHeaders(b, meta []byte) []byte {
	start, lead := len(b), `,"headers":[{"name":`
	for h := range record.Headers(meta) {
		b = jsonscan.AppendRepaired(append(b, lead...), h.Name)
		if h.Null {
			b = append(b, `,"base64":"","null":true`...)
		} else {
			b = appendBytes(b, `,"value":`, `,"base64":`, h.Value)
		}
		b, lead = append(b, '}'), `,{"name":`
	}
	if len(b) > start {
		b = append(b, ']')
	}
	return b
}

func appendOrigin(b, meta []byte) []byte {
	var logTime, source, filename []byte
	var names jsonscan.Names
	tagged := false
	for tag, value := range record.MetaFields(meta) {
		switch tag {
		case record.LogTime:
			logTime = value
		case record.Source:
			source = value
		case record.Filename:
			filename = value
		case record.TagName:
			if tagged {
				b = append(b, ',')
			} else {
				b, tagged = append(b, `,"tags":{`...), true
			}
			start := len(b)
			b = append(names.Distinct(jsonscan.AppendRepaired(b, value), start), ':')
		case record.TagValue:
			b = jsonscan.AppendRepaired(b, value)
		default:
		}
	}
	if tagged {
		b = append(b, '}')
	}
	if len(logTime) > 0 {
		b = append(append(b, `,"log_time":`...), logTime...)
	}
	if len(source) > 0 {
		b = jsonscan.AppendRepaired(append(b, `,"source":`...), source)
	}
	if len(filename) > 0 {
		b = jsonscan.AppendRepaired(append(b, `,"filename":`...), filename)
	}
	return b
}
