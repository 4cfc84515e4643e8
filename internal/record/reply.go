package record

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"net"
)

// MediaType is that of the binary formats: of a write, and of the reply to a fetch or a partition read.
const MediaType = "application/vnd.weir.batch"

// StampedVersion is the version of the reply in which chunks have stamps. A client asks for it with the parameter
// "version" in its Accept header. A gateway that does not know it answers in version 1.
const StampedVersion = "2"

const (
	magicV1 = "WEIR\x01"
	magicV2 = "WEIR\x02"
)

// EncodeReply lays out version 1 of a binary reply: the summary, which is the JSON reply less its records, and then the
// chunks. The pieces share the chunks' bytes. No chunk may have stamps.
func EncodeReply(summary []byte, chunks []Chunk) net.Buffers {
	return encodeReply(magicV1, summary, chunks)
}

// EncodeStampedReply is EncodeReply for version 2, which takes any chunk.
func EncodeStampedReply(summary []byte, chunks []Chunk) net.Buffers {
	return encodeReply(magicV2, summary, chunks)
}

func encodeReply(magic string, summary []byte, chunks []Chunk) net.Buffers {
	pieces := make(net.Buffers, 0, 2+2*len(chunks))
	pieces = append(pieces, binary.AppendUvarint([]byte(magic), uint64(len(summary))), summary)
	for _, c := range chunks {
		b := make([]byte, 0, len(c.Topic)+48+3*len(c.Stamps))
		b = append(binary.AppendUvarint(b, uint64(len(c.Topic))), c.Topic...)
		b = binary.AppendUvarint(b, uint64(c.Partition))
		b = binary.AppendUvarint(b, uint64(c.First))
		b = binary.AppendUvarint(b, uint64(c.Time))
		if magic == magicV2 {
			b = appendStamps(b, c.Time, c.Stamps)
		}
		pieces = append(pieces, c.appendHeader(b), c.Data)
	}
	return pieces
}

// appendStamps gives each time as the step from the one before, since times never go back within a partition.
func appendStamps(b []byte, previous Millis, stamps []Stamp) []byte {
	b = binary.AppendUvarint(b, uint64(len(stamps)))
	for _, stamp := range stamps {
		b = binary.AppendUvarint(b, uint64(stamp.Count))
		b = binary.AppendUvarint(b, uint64(stamp.Time-previous))
		previous = stamp.Time
	}
	return b
}

// DecodeReply reads a binary reply of either version. The results point into data.
func DecodeReply(data []byte) (summary []byte, chunks []Chunk, err error) {
	stamped := bytes.HasPrefix(data, []byte(magicV2))
	if !stamped && !bytes.HasPrefix(data, []byte(magicV1)) {
		return nil, nil, fmt.Errorf("%w: not a reply of type %s, version 1 or 2", ErrCorrupt, MediaType)
	}
	c := cutter{rest: data[len(magicV1):]}
	summary = c.sized()
	for len(c.rest) > 0 {
		chunks = append(chunks, c.chunk(stamped))
	}
	if c.bad {
		return nil, nil, fmt.Errorf("%w: the reply is cut short, or its stamps do not match its frames", ErrCorrupt)
	}
	return summary, chunks, nil
}

func (c *cutter) chunk(stamped bool) Chunk {
	chunk := Chunk{
		Topic:     string(c.sized()),
		Partition: PartitionID(c.bounded(math.MaxInt32)),
		First:     Offset(c.uvarint()),
		Time:      Millis(c.uvarint()),
	}
	covered := 0
	if stamped {
		chunk.Stamps, covered = c.stamps(chunk.Time)
	}
	chunk.Frame = c.frame()
	if chunk.Stamps != nil && covered != chunk.Count {
		c.fail()
	}
	return chunk
}

// stamps also returns how many records they cover.
func (c *cutter) stamps(previous Millis) (stamps []Stamp, covered int) {
	const leastStampSize = 2
	count := c.bounded(len(c.rest) / leastStampSize)
	if count == 0 {
		return nil, 0
	}
	stamps = make([]Stamp, count)
	for i := range stamps {
		stamps[i].Count = c.bounded(frameCount - covered)
		stamps[i].Time = previous + Millis(c.uvarint())
		previous = stamps[i].Time
		covered += stamps[i].Count
	}
	return stamps, covered
}
