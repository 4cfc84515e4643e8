package gateway

import (
	"github.com/weir/weir/internal/codec/jsonscan"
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
			b = append(jsonscan.AppendRepaired(b, value), ':')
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
