package gateway

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"

	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/record"
)

// sendRecords renders a reply that carries records. The envelope is the rest of the reply, a JSON object with at
// least one field.
func (c *call) sendRecords(chunks []record.Chunk, envelope any) error {
	rest, err := appendJSON(nil, envelope)
	if err != nil {
		return err
	}
	binary := wantsBinary(c.request.Header)
	chunks, err = record.SplitByTime(chunks, binary)
	if err != nil {
		return err
	}
	if binary {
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

// sendFrames passes stored frames on unopened. They are compressed already, so Accept-Encoding is ignored.
func (c *call) sendFrames(chunks []record.Chunk, envelope []byte) error {
	s := c.newSender(http.StatusOK, record.MediaType)
	defer s.release()
	s.coding = nil
	pieces := record.EncodeReply(bytes.TrimSpace(envelope), chunks)
	for _, piece := range pieces {
		s.length += len(piece)
	}
	for _, piece := range pieces {
		s.buf = append(s.buf, piece...)
		if err := s.spill(); err != nil {
			return err
		}
	}
	return s.finish()
}

// renderer writes records as the items of a JSON array. It relies on what record.Kind promises, so a JSON body is
// copied with no look at it.
type renderer struct {
	begun bool
	// What a chunk's records share: the text before the offset, and the text after it.
	before, after []byte
}

func (r *renderer) appendChunk(b []byte, chunk *record.Chunk) ([]byte, error) {
	before := jsonscan.AppendString(append(r.before[:0], `,{"topic":`...), []byte(chunk.Topic))
	before = strconv.AppendUint(append(before, `,"partition":`...), uint64(chunk.Partition), 10)
	before = append(before, `,"offset":`...)
	after := strconv.AppendInt(append(r.after[:0], `,"time":`...), int64(chunk.Time), 10)
	r.before, r.after = before, after

	err := chunk.Open(func(rec *record.Reader) {
		out, lead := b, before
		if !r.begun {
			lead = before[len(","):]
		}
		for rec.Next() {
			out = strconv.AppendUint(append(out, lead...), uint64(chunk.First)+uint64(rec.Index), 10)
			out = appendContent(append(out, after...), &rec.Record)
			lead, r.begun = before, true
		}
		b = out
	})
	if err != nil {
		return b, fmt.Errorf("topic %s, partition %d, offset %d: %w", chunk.Topic, chunk.Partition, chunk.First, err)
	}
	return b, nil
}

// appendContent ends a record's object with its key, its metadata and its body.
func appendContent(b []byte, rec *record.Record) []byte {
	if key := rec.Key; len(key) > 0 {
		b = jsonscan.AppendRepaired(append(b, `,"key":`...), key)
	}
	if len(rec.Meta) > 0 {
		b = appendMeta(b, rec.Meta)
	}
	switch rec.Kind {
	case record.JSON:
		b = append(append(b, `,"body":`...), rec.Body...)
	case record.Text:
		b = jsonscan.AppendString(append(b, `,"text":`...), rec.Body)
	case record.Binary:
		b = append(base64.StdEncoding.AppendEncode(append(b, `,"base64":"`...), rec.Body), '"')
	}
	return append(b, '}')
}
