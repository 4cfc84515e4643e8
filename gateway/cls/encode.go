package cls

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/klauspost/compress/snappy"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

const (
	messageVersion = 130
	idSize         = 36
	// contentKey holds a record that is not a JSON object.
	contentKey = "__CONTENT__"
)

// encoder builds the reply to a pull. Neighbouring records that share their source, tags and time of receipt become one
// LogGroup, which is one message.
type encoder struct {
	topic *topics.Topic
	out   []byte
	sent  int

	received     record.Millis
	logs, shared []byte // the two parts of the open LogGroup

	log, next, message []byte // scratch
}

// encodePull returns the body of a pull's reply.
func encodePull(topic *topics.Topic, chunks []record.Chunk, next int64) ([]byte, error) {
	e := encoder{topic: topic, out: fmt.Appendf(nil, `{"Response":{"NextOffset":%d,"Message":[`, next)}
	for _, chunk := range chunks {
		times := chunk.Times()
		err := record.Each([]record.Frame{chunk.Frame}, func(r *record.Record) { e.add(r, times.Next()) })
		if err != nil {
			return nil, fmt.Errorf("topic %s, partition %d, offset %d: %w", topic.ID, chunk.Partition, chunk.First, err)
		}
	}
	e.closeGroup()
	return snappy.Encode(nil, append(e.out, "]}}"...)), nil
}

func (e *encoder) add(r *record.Record, received record.Millis) {
	if received != e.received {
		e.closeGroup()
		e.received = received
	}
	var log, tagName, collected []byte
	at, shared := int64(e.received), e.next[:0]
	for tag, value := range record.MetaFields(r.Meta) {
		switch tag {
		case record.LogTime:
			at = wholeNumber(value)
		case record.CollectTime:
			collected = value
		case record.Verbatim:
			log = value
		case record.TagName:
			tagName = value
		case record.TagValue:
			shared = appendPair(shared, groupTag, tagName, value)
		default:
			if number := slices.Index(groupTexts[:], tag); number > 0 {
				shared = appendBytes(shared, protowire.Number(number), value)
			}
		}
	}
	if log == nil {
		log = appendContents(appendInteger(e.log[:0], logTime, at), r)
		if collected != nil {
			log = appendInteger(log, logCollectTime, wholeNumber(collected))
		}
		e.log = log
	}
	if !bytes.Equal(shared, e.shared) {
		e.closeGroup()
	}
	e.shared, e.next = shared, e.shared
	e.logs = appendBytes(e.logs, groupLog, log)
}

func (e *encoder) closeGroup() {
	if len(e.logs) == 0 {
		return
	}
	m := binary.BigEndian.AppendUint32(e.message[:0], messageVersion)
	m = binary.BigEndian.AppendUint64(m, uint64(e.received))
	m = binary.BigEndian.AppendUint64(m, 0) // Tenants have no account number.
	m = fmt.Appendf(m, "%-*.*s%-*.*s", idSize, idSize, e.topic.Parent, idSize, idSize, e.topic.ID)
	m = binary.BigEndian.AppendUint32(m, uint32(len(e.logs)+len(e.shared)))
	e.message = append(append(m, e.logs...), e.shared...)
	if e.sent > 0 {
		e.out = append(e.out, ',')
	}
	e.out = append(base64.StdEncoding.AppendEncode(append(e.out, '"'), e.message), '"')
	e.logs, e.sent = e.logs[:0], e.sent+1
}

func appendContents(log []byte, r *record.Record) []byte {
	if r.Kind == record.JSON {
		if body := gjson.ParseBytes(r.Body); body.IsObject() {
			body.ForEach(func(key, value gjson.Result) bool {
				text := value.Raw
				if value.Type == gjson.String {
					text = value.Str
				}
				log = appendPair(log, logContent, key.Str, text)
				return true
			})
			return log
		}
	}
	return appendPair(log, logContent, []byte(contentKey), r.Body)
}

// wholeNumber reads a time from metadata, which was checked when it was written.
func wholeNumber(digits []byte) int64 {
	n, _ := strconv.ParseInt(string(digits), 10, 64)
	return n
}

func appendInteger(b []byte, number protowire.Number, n int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, number, protowire.VarintType), uint64(n))
}

func appendBytes[T string | []byte](b []byte, number protowire.Number, value T) []byte {
	return append(appendHead(b, number, len(value)), value...)
}

func appendHead(b []byte, number protowire.Number, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, number, protowire.BytesType), uint64(size))
}

// appendPair writes both fields even when they are empty, because the vendor's schema requires them.
func appendPair[T string | []byte](b []byte, number protowire.Number, key, value T) []byte {
	size := protowire.SizeTag(pairKey) + protowire.SizeBytes(len(key)) + protowire.SizeTag(pairValue) + protowire.SizeBytes(len(value))
	return appendBytes(appendBytes(appendHead(b, number, size), pairKey, key), pairValue, value)
}
