package record

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"net"
	"slices"
)

// MediaType is that of the binary formats: of a write, and of the reply to a fetch or a partition read.
const MediaType = "application/vnd.weir.batch"

var replyMagic = []byte("WEIR\x01")

// Chunk is a frame with the place that it was read from. A record's offset is First plus its Reader.Index.
type Chunk struct {
	Topic     string // the topic's name
	Partition PartitionID
	First     Offset
	Time      Millis
	Frame
	// Stamps, unless nil, gives the times of a frame that was packed from several batches. Time is then the first.
	Stamps []Stamp
}

// Stamp is the time of a run of a chunk's records.
type Stamp struct {
	Count int
	Time  Millis
}

// SplitByTime replaces each chunk that has stamps by a chunk for each. With compress, those that are worth it are compressed.
func SplitByTime(chunks []Chunk, compress bool) ([]Chunk, error) {
	if !slices.ContainsFunc(chunks, func(c Chunk) bool { return c.Stamps != nil }) {
		return chunks, nil
	}
	var split []Chunk
	for _, c := range chunks {
		if c.Stamps == nil {
			split = append(split, c)
			continue
		}
		unpacked, err := c.Unpack()
		if err != nil {
			return nil, err
		}
		skip := 0
		for _, stamp := range c.Stamps {
			frame, err := unpacked.Cut(skip, stamp.Count)
			if err != nil {
				return nil, err
			}
			if compress {
				frame = frame.compressed()
			}
			split = append(split, Chunk{Topic: c.Topic, Partition: c.Partition, First: c.First + Offset(skip), Time: stamp.Time, Frame: frame})
			skip += stamp.Count
		}
	}
	return split, nil
}

// EncodeReply lays out a binary reply: the envelope, which is the JSON reply less its records, and then the chunks.
// The pieces share the chunks' bytes. No chunk may have stamps.
func EncodeReply(envelope []byte, chunks []Chunk) net.Buffers {
	pieces := make(net.Buffers, 0, 2+2*len(chunks))
	pieces = append(pieces, binary.AppendUvarint(bytes.Clone(replyMagic), uint64(len(envelope))), envelope)
	for _, c := range chunks {
		b := make([]byte, 0, len(c.Topic)+48)
		b = append(binary.AppendUvarint(b, uint64(len(c.Topic))), c.Topic...)
		b = binary.AppendUvarint(b, uint64(c.Partition))
		b = binary.AppendUvarint(b, uint64(c.First))
		b = binary.AppendUvarint(b, uint64(c.Time))
		pieces = append(pieces, c.appendHeader(b), c.Data)
	}
	return pieces
}

// DecodeReply reads a binary reply. The results point into data.
func DecodeReply(data []byte) (envelope []byte, chunks []Chunk, err error) {
	rest, ok := bytes.CutPrefix(data, replyMagic)
	if !ok {
		return nil, nil, fmt.Errorf("%w: not a reply of type %s, version 1", ErrCorrupt, MediaType)
	}
	c := cutter{rest: rest}
	envelope = c.sized()
	for len(c.rest) > 0 {
		chunks = append(chunks, Chunk{
			Topic:     string(c.sized()),
			Partition: PartitionID(c.bounded(math.MaxInt32)),
			First:     Offset(c.uvarint()),
			Time:      Millis(c.uvarint()),
			Frame:     c.frame(),
		})
	}
	if c.bad {
		return nil, nil, fmt.Errorf("%w: the reply is cut short", ErrCorrupt)
	}
	return envelope, chunks, nil
}
