package kafka

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// kmsg makes room for a list as soon as it has read its length, and a map for each item that has a tagged field. A frame could
// so decode to a hundred times its size. It is therefore measured first, by a walk that allocates nothing.
const (
	// maxListed bounds the items of all of a request's lists together: topics, partitions, groups and the like.
	maxListed = 1 << 16
	// maxTagBytes bounds a request's tagged fields together. Weir reads none, and clients send few.
	maxTagBytes = 4 << 10
)

// layouts has the fields of each call's request, in the versions that are offered. Neighbours of a fixed size are one field.
var layouts = map[kmsg.Key]field{
	kmsg.ApiVersions:      object(text.from(3), text.from(3)),
	kmsg.SASLHandshake:    object(text),
	kmsg.SASLAuthenticate: object(blob),
	kmsg.Metadata:         object(objects(fixed(16).from(10), text), fixed(1).from(4), fixed(1).from(8).until(10), fixed(1).from(8)),

	kmsg.Produce:        object(text.from(3), fixed(6), objects(text, objects(fixed(4), blob))),
	kmsg.InitProducerID: object(text, fixed(4), fixed(10).from(3)),
	kmsg.Fetch: object(fixed(17), fixed(8).from(7), objects(text, objects(fixed(16), fixed(8).from(5), fixed(4).from(9), fixed(4).from(12))),
		objects(text, numbers).from(7), text.from(11)),
	kmsg.ListOffsets: object(fixed(4), fixed(1).from(2), objects(text, objects(fixed(12), fixed(4).from(4)))),

	kmsg.FindCoordinator: object(text.until(3), fixed(1).from(1), texts.from(4)),
	kmsg.JoinGroup:       object(text, fixed(4), fixed(4).from(1), text, text.from(5), text, objects(text, blob), text.from(8)),
	kmsg.SyncGroup:       object(text, fixed(4), text, text.from(3), text.from(5), text.from(5), objects(text, blob)),
	kmsg.Heartbeat:       object(text, fixed(4), text, text.from(3)),
	kmsg.LeaveGroup:      object(text, text.until(2), objects(text, text, text.from(5)).from(3)),

	kmsg.ConsumerGroupHeartbeat: object(text, text, fixed(4), text, text, fixed(4), texts, text.from(1), text, objects(fixed(16), numbers)),
	kmsg.OffsetCommit: object(text, fixed(4), text, text.from(7), fixed(8).from(2).until(4),
		objects(text, objects(fixed(12), fixed(8).until(1), fixed(4).from(6), text))),
	kmsg.OffsetFetch: object(text.until(7), objects(text, numbers).until(7),
		objects(text, text.from(9), fixed(4).from(9), objects(text, numbers)).from(8), fixed(1).from(7)),

	kmsg.ListGroups:            object(texts.from(4), texts.from(5)),
	kmsg.DescribeGroups:        object(texts, fixed(1).from(3)),
	kmsg.ConsumerGroupDescribe: object(texts, fixed(1)),
	kmsg.DeleteGroups:          object(texts),
	kmsg.CreateTopics:          object(objects(text, fixed(6), objects(fixed(4), numbers), objects(text, text)), fixed(4), fixed(1).from(1)),
	kmsg.DeleteTopics:          object(texts.until(5), objects(text, fixed(16)).from(6), fixed(4)),
	kmsg.DescribeConfigs:       object(objects(fixed(1), text, texts), fixed(1).from(1), fixed(1).from(3)),
	kmsg.CreatePartitions:      object(objects(text, fixed(4), objects(numbers)), fixed(5)),
}

// walk is a place in a request's body, and the count of what lies before it.
type walk struct {
	kbin.Reader
	version  int16
	flexible bool // lengths are varints, and objects end with tagged fields
	listed   int
	tagBytes int
}

// measure returns how many items the lists of a request have. It refuses one that is over a limit or cut short.
func measure(request kmsg.Request, body []byte) (listed int, err error) {
	key := kmsg.Key(request.Key())
	w := walk{Reader: kbin.Reader{Src: body}, version: request.GetVersion(), flexible: request.IsFlexible()}
	layouts[key](&w)
	switch {
	case w.listed > maxListed:
		return 0, malformed("a request of %s lists over %d topics, partitions, groups or other items", key.Name(), maxListed)
	case w.tagBytes > maxTagBytes:
		return 0, malformed("a request of %s has over %d bytes of tagged fields", key.Name(), maxTagBytes)
	case !w.Ok():
		return 0, malformed("a request of %s, version %d, is cut short", key.Name(), w.version)
	}
	return w.listed, nil
}

// skipCompact steps over bytes that follow their length plus one. Zero stands for null.
func (w *walk) skipCompact() { w.Span(max(int(w.Uvarint())-1, 0)) }

// field steps over one field of a request.
type field func(*walk)

var (
	text field = func(w *walk) {
		if w.flexible {
			w.skipCompact()
			return
		}
		w.Span(max(int(w.Int16()), 0))
	}
	blob field = func(w *walk) {
		if w.flexible {
			w.skipCompact()
			return
		}
		w.Span(max(int(w.Int32()), 0))
	}
	texts   = list(text)
	numbers = list(fixed(4))
)

func fixed(bytes int) field { return func(w *walk) { w.Span(bytes) } }

func list(item field) field {
	return func(w *walk) {
		var length int32
		if w.flexible {
			length = w.CompactArrayLen()
		} else {
			length = w.ArrayLen()
		}
		w.listed += max(int(length), 0)
		for ; length > 0 && w.listed <= maxListed && w.Ok(); length-- {
			item(w)
		}
	}
}

func object(fields ...field) field {
	return func(w *walk) {
		for _, step := range fields {
			step(w)
		}
		if !w.flexible {
			return
		}
		before := len(w.Src)
		kmsg.SkipTags(&w.Reader)
		w.tagBytes += max(before-len(w.Src)-1, 0) // Their count takes a byte even when there are none.
	}
}

func objects(fields ...field) field { return list(object(fields...)) }

// from is f in that version and later ones.
func (f field) from(version int16) field {
	return func(w *walk) {
		if w.version >= version {
			f(w)
		}
	}
}

// until is f in that version and earlier ones.
func (f field) until(version int16) field {
	return func(w *walk) {
		if w.version <= version {
			f(w)
		}
	}
}
