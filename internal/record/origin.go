package record

import (
	"maps"
	"slices"
	"strconv"
)

// Origin is the part of what a CLS shipper sent beside a record that the native API shows.
type Origin struct {
	LogTime  int64 // in the writer's own unit
	Source   string
	Filename string
	Tags     map[string]string
}

// OriginOf reads the origin in metadata.
func OriginOf(meta []byte) (o Origin) {
	var name string
	for tag, value := range MetaFields(meta) {
		switch tag {
		case LogTime:
			o.LogTime, _ = strconv.ParseInt(string(value), 10, 64) // It was checked when it was written.
		case Source:
			o.Source = string(value)
		case Filename:
			o.Filename = string(value)
		case TagName:
			name = string(value)
		case TagValue:
			if o.Tags == nil {
				o.Tags = map[string]string{}
			}
			o.Tags[name] = string(value)
		default:
		}
	}
	return o
}

// AppendOrigin appends to metadata the parts of an origin that are set.
func AppendOrigin(meta []byte, o Origin) []byte {
	if o.LogTime != 0 {
		meta = AppendMeta(meta, LogTime, strconv.FormatInt(o.LogTime, 10))
	}
	if o.Source != "" {
		meta = AppendMeta(meta, Source, o.Source)
	}
	if o.Filename != "" {
		meta = AppendMeta(meta, Filename, o.Filename)
	}
	if len(o.Tags) == 0 {
		return meta
	}
	for _, name := range slices.Sorted(maps.Keys(o.Tags)) {
		meta = AppendMeta(AppendMeta(meta, TagName, name), TagValue, o.Tags[name])
	}
	return meta
}
