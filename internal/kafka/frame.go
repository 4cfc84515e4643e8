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

// The most bytes in a frame.
const (
	maxFrameUnsigned = 8 << 10
	maxFrame         = 1 << 20
	maxProduceFrame  = record.MaxRequest + maxFrame
)

const (
	// bytesPerListed is about the memory that one item of a request takes, with its part of the reply.
	bytesPerListed = 512
	// fewListed is how many items a request may list and never wait for room.
	fewListed = 256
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

// holdRoom returns a call whose room in memory is kept until the reply has been sent.
func (r *request) holdRoom() *access.Call {
	room := r.newCall()
	r.atEnd(func(error) { room.End(access.Sent{}, nil) })
	return room
}

// reserveListed waits for room in memory to decode and answer a request with long lists.
func (r *request) reserveListed(listed int) error {
	if listed <= fewListed || r.conn.caller == nil {
		return nil
	}
	return r.holdRoom().ReserveDecoded(r.conn.caller.Tenant.ID, listed*bytesPerListed)
}

// reserveFrame waits for room in memory, if the frame carries records or is large.
func (r *request) reserveFrame(size int, key kmsg.Key) error {
	switch caller := r.conn.caller; {
	case caller != nil && key == kmsg.Produce:
		return r.holdRoom().ReserveUnverified(caller.Tenant.ID, size)
	case caller != nil && size > maxFrameUnsigned:
		return r.holdRoom().ReserveBody(caller.Tenant.ID, size)
	}
	return nil
}

func (r *request) readFrame(size int, key kmsg.Key) ([]byte, error) {
	c := r.conn
	if err := r.reserveFrame(size, key); err != nil {
		return nil, err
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

// isOffered reports whether Weir answers that call in that version.
func (h header) isOffered() bool {
	served, offered := calls[h.key]
	return offered && h.version >= served.min && h.version <= served.max
}

// decodeFrame tells reserve how many items the request lists, before it decodes them. It returns an empty request for a call or a
// version that is not offered, and a nil one for a version that kmsg does not know.
func decodeFrame(frame []byte, reserve func(listed int) error) (h header, body kmsg.Request, err error) {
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
	if !h.isOffered() {
		return h, body, nil
	}
	if body.IsFlexible() {
		kmsg.SkipTags(&reader)
	}
	listed, err := measure(body, reader.Src)
	if err != nil {
		return h, nil, err
	}
	if err := reserve(listed); err != nil {
		return h, nil, err
	}
	if !reader.Ok() || body.ReadFrom(reader.Src) != nil {
		return h, nil, malformed("a request of %s, version %d, cannot be read", h.key.Name(), h.version)
	}
	return h, body, nil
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
