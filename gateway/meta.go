package gateway

import (
	"bytes"
	"unicode/utf8"

	"github.com/weir/weir/internal/record"
)

// appendMeta appends the fields of a record's object that come from its metadata.
func appendMeta(b, meta []byte) []byte {
	var logTime, source, filename []byte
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
			b = append(appendRepaired(b, value), ':')
		case record.TagValue:
			b = appendRepaired(b, value)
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
		b = appendRepaired(append(b, `,"source":`...), source)
	}
	if len(filename) > 0 {
		b = appendRepaired(append(b, `,"filename":`...), filename)
	}
	return b
}

// appendRepaired appends any bytes as a JSON string, with U+FFFD for those that are not UTF-8.
func appendRepaired(b, text []byte) []byte {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))
	}
	return appendString(b, text)
}
