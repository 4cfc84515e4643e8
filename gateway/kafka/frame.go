package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/record"
)

// The most bytes in a frame. kmsg bounds a list only by the bytes that are left, so these also bound what decoding allocates.
const (
	maxFrameUnsigned = 8 << 10
	maxFrame         = 1 << 20
	maxProduceFrame  = record.MaxRequest + maxFrame
	// maxListed bounds the topics, partitions or groups that one request names.
	maxListed = 1 << 16
)

var errMalformed = errors.New("the client does not speak Kafka's protocol as Weir does")

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errMalformed, fmt.Sprintf(format, args...))
}

// peekFrame reads a frame's size, and looks at its key. It refuses a frame that is too large before any of it is read.
func (c *conn) peekFrame() (size int, key kmsg.Key, err error) {
	var prefix [4]byte
	if _, err := io.ReadFull(c.reader, prefix[:]); err != nil {
		return 0, 0, err
	}
	size = int(binary.BigEndian.Uint32(prefix[:]))
	limit := maxFrameUnsigned
	if c.caller != nil {
		limit = maxProduceFrame
	}
	if size < 2 || size > limit {
		return 0, 0, malformed("a frame has %d bytes, and the most is %d; is only one side set to TLS?", size, limit)
	}
	start, err := c.reader.Peek(2)
	if err != nil {
		return 0, 0, err
	}
	key = kmsg.Key(binary.BigEndian.Uint16(start))
	if key != kmsg.Produce && size > maxFrame {
		return 0, 0, malformed("a frame of %s has %d bytes, and the most is %d", key.Name(), size, maxFrame)
	}
	return size, key, nil
}

// readFrame waits for room in memory first, if the frame carries records.
func (r *request) readFrame(size int, key kmsg.Key) ([]byte, error) {
	c := r.conn
	if key == kmsg.Produce && c.caller != nil {
		room := r.newCall()
		r.atEnd(func(error) { room.End(access.Sent{}, nil) })
		if err := room.ReserveUnverified(c.caller.Tenant.ID, size); err != nil {
			return nil, err
		}
	}
	if err := c.allow(transferGrace, size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(c.reader, frame)
	return frame, err
}

// header is what comes before a request's body.
type header struct {
	key         kmsg.Key
	version     int16
	correlation int32
	clientID    string
}

// decodeFrame returns a nil request for a version that kmsg does not know.
func decodeFrame(frame []byte) (h header, body kmsg.Request, err error) {
	reader := kbin.Reader{Src: frame}
	h.key, h.version, h.correlation = kmsg.Key(reader.Int16()), reader.Int16(), reader.Int32()
	if id := reader.NullableString(); id != nil {
		h.clientID = *id
	}
	body = h.key.Request()
	if !reader.Ok() || body == nil || h.version < 0 {
		return h, nil, malformed("a frame has no request's header")
	}
	if h.version > body.MaxVersion() {
		return h, nil, nil
	}
	body.SetVersion(h.version)
	if body.IsFlexible() {
		skipTags(&reader)
	}
	if produce, is := body.(*kmsg.ProduceRequest); is && reader.Ok() {
		return h, body, readProduce(produce, &reader)
	}
	if !reader.Ok() || body.ReadFrom(reader.Src) != nil {
		return h, nil, malformed("a request of %s, version %d, cannot be read", h.key.Name(), h.version)
	}
	return h, body, nil
}

func skipTags(reader *kbin.Reader) {
	for tags := reader.Uvarint(); tags > 0 && reader.Ok(); tags-- {
		reader.Uvarint()
		reader.Span(int(reader.Uvarint()))
	}
}

// readProduce takes the place of kmsg, which would allocate a topic for each byte of a large frame if its count said so.
func readProduce(into *kmsg.ProduceRequest, reader *kbin.Reader) error {
	length, text, data, endItem := reader.ArrayLen, reader.String, reader.NullableBytes, func() {}
	optionalText := reader.NullableString
	if into.IsFlexible() {
		length, text, data, optionalText = reader.CompactArrayLen, reader.CompactString, reader.CompactNullableBytes, reader.CompactNullableString
		endItem = func() { skipTags(reader) }
	}
	if into.Version >= 3 {
		into.TransactionID = optionalText()
	}
	into.Acks, into.TimeoutMillis = reader.Int16(), reader.Int32()
	listed := 0
	for topics := length(); topics > 0 && listed <= maxListed; topics-- {
		topic := kmsg.ProduceRequestTopic{Topic: text()}
		listed++
		for partitions := length(); partitions > 0 && listed <= maxListed; partitions-- {
			topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: reader.Int32(), Records: data()})
			endItem()
			listed++
		}
		endItem()
		into.Topics = append(into.Topics, topic)
	}
	if listed > maxListed || !reader.Ok() {
		return malformed("a request of Produce cannot be read, or lists over %d partitions", maxListed)
	}
	return nil
}

func encodeReply(correlation int32, reply kmsg.Response) []byte {
	frame := kbin.AppendInt32(make([]byte, 4, 256), correlation)
	// A client reads the header of ApiVersions before it knows which versions there are.
	if reply.IsFlexible() && kmsg.Key(reply.Key()) != kmsg.ApiVersions {
		frame = append(frame, 0)
	}
	frame = reply.AppendTo(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}
