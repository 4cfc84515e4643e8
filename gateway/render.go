package gateway

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"github.com/weir/weir/internal/codec/envelope"
	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/record"
)

// sendRecords renders a reply that carries records. The summary is the rest of the reply, a JSON object with at
// least one field.
func (c *call) sendRecords(chunks []record.Chunk, summary any) error {
	rest, err := appendJSON(nil, summary)
	if err != nil {
		return err
	}
	if wantsBinary(c.request.Header) {
		return c.sendFrames(chunks, rest)
	}
	s := c.newSender(http.StatusOK, jsonType)
	defer s.release()
	s.buf = append(s.buf, `{"records":[`...)
	var r renderer
	for i := range chunks {
		if err := s.spill(); err != nil {
			return err
		}
		s.buf, err = r.appendChunk(s.buf, &chunks[i])
		if err != nil {
			return err
		}
	}
	// The cursor comes last, so a caller that has it has every record before it.
	s.buf = append(append(s.buf, "],"...), rest[1:]...)
	return s.finish()
}

// sendFrames passes stored frames on unopened. Accept-Encoding counts only where much of the reply is in small frames, which are
// not compressed.
func (c *call) sendFrames(chunks []record.Chunk, summary []byte) error {
	chunks, muchIsPlain := record.Compress(chunks)
	pieces, err := binaryReply(c.request.Header, bytes.TrimSpace(summary), chunks)
	if err != nil {
		return err
	}
	s := c.newSender(http.StatusOK, record.MediaType)
	defer s.release()
	for _, piece := range pieces {
		s.length += len(piece)
	}
	if !muchIsPlain {
		s.coding = nil
	}
	for _, piece := range pieces {
		s.buf = append(s.buf, piece...)
		if err := s.spill(); err != nil {
			return err
		}
	}
	return s.finish()
}

// binaryReply opens a packed frame only for a caller that cannot read stamps.
func binaryReply(header http.Header, summary []byte, chunks []record.Chunk) (net.Buffers, error) {
	if wantsStamps(header) {
		return record.EncodeStampedReply(summary, chunks), nil
	}
	split, err := record.SplitByTime(chunks, true)
	if err != nil {
		return nil, err
	}
	return record.EncodeReply(summary, split), nil
}

// renderer writes records as the items of a JSON array.
type renderer struct {
	begun bool
	// What neighbouring records share: the text before the offset, and the text after it.
	before, after []byte
}

func (r *renderer) appendChunk(b []byte, chunk *record.Chunk) ([]byte, error) {
	before := jsonscan.AppendString(append(r.before[:0], `,{"topic":`...), []byte(chunk.Topic))
	before = strconv.AppendUint(append(before, `,"partition":`...), uint64(chunk.Partition), 10)
	before = append(before, `,"offset":`...)
	r.before = before
	times, shown := chunk.Times(), chunk.Time
	r.setTime(shown)

	err := chunk.Open(func(rec *record.Reader) {
		out, lead := b, before
		if !r.begun {
			lead = before[len(","):]
		}
		for rec.Next() {
			received := times.Next()
			if received != shown {
				shown = received
				r.setTime(shown)
			}
			out = strconv.AppendUint(append(out, lead...), uint64(chunk.First)+uint64(rec.Index), 10)
			out = envelope.AppendContent(append(out, r.after...), &rec.Record)
			lead, r.begun = before, true
		}
		b = out
	})
	if err != nil {
		return b, fmt.Errorf("topic %s, partition %d, offset %d: %w", chunk.Topic, chunk.Partition, chunk.First, err)
	}
	return b, nil
}

func (r *renderer) setTime(received record.Millis) {
	r.after = strconv.AppendInt(append(r.after[:0], `,"time":`...), int64(received), 10)
}
