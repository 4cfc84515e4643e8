package backup

import (
	"slices"

	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/internal/log/journal/state"
)

// chunkSize keeps the frames of a segment small, whatever its own size.
const chunkSize = 256 << 10

// topicState is a topic's partitions, and the pieces of the archive's segments that hold all of their records.
type topicState struct {
	region, id string
	topic      *state.Topic
}

func (t *topicState) layout(c *wire.Codec) {
	wire.String(c, &t.region)
	wire.String(c, &t.id)
	state.TopicLayout(c, &t.topic)
}

func (a *writer) state(t topicState) error { return a.frame(stateFrame, wire.Encode(nil, t.layout)) }

func (a *writer) segment(name string, data []byte) error {
	for chunk := range slices.Chunk(data, chunkSize) {
		if err := a.frame(chunkFrame, chunk); err != nil {
			return err
		}
	}
	return a.frame(segmentFrame, []byte(name))
}

// storedSegment is one that lies in the bucket, beside the manifest.
type storedSegment struct {
	region  string
	journal int
	state.NewSegment
}

func (s *storedSegment) layout(c *wire.Codec) {
	wire.String(c, &s.region)
	wire.Uint(c, &s.journal)
	state.NewSegmentLayout(c, &s.NewSegment)
}

func (s *storedSegment) key() string { return journal.BucketFolder(s.journal) + "/" + s.Name }

func (a *writer) stored(s storedSegment) error {
	return a.frame(storedFrame, wire.Encode(nil, s.layout))
}

func (c *contents) noteStored(data []byte) error {
	var s storedSegment
	if wire.Decode(data, s.layout) != nil || !validName.MatchString(s.Name) || !slices.Contains(c.Regions, s.region) {
		return damaged("a reference to a segment cannot be read")
	}
	c.stored[s.Name] = s
	return nil
}

func (c *contents) noteSegment(name string, run chunks) error {
	if _, repeated := c.segments[name]; repeated || !validName.MatchString(name) {
		return damaged("a segment's name cannot be read, or comes twice")
	}
	c.segments[name] = run
	return nil
}

func (c *contents) noteState(data []byte) error {
	var t topicState
	if wire.Decode(data, t.layout) != nil || !slices.Contains(c.Regions, t.region) || c.states[t.region][t.id] != nil {
		return damaged("a topic's state cannot be read, or comes twice")
	}
	for _, piece := range t.topic.Pieces {
		room := max(c.segments[piece.Segment].size, c.stored[piece.Segment].Size) - piece.Offset
		if piece.IndexLength < 1 || piece.IndexLength > piece.Length || piece.Length > room {
			return damaged("a topic's records lie outside its segments")
		}
	}
	for _, p := range t.topic.Partitions {
		if p == nil {
			continue
		}
		inPieces := len(p.Tail) == 0 && p.Format1End == 0 && (p.Start == p.End || len(t.topic.Pieces) > 0)
		if p.Start < 1 || p.Start > p.End || !inPieces {
			return damaged("a partition's records are missing")
		}
		c.Partitions++
	}
	if c.states[t.region] == nil {
		c.states[t.region] = map[string]*state.Topic{}
	}
	c.states[t.region][t.id] = t.topic
	return nil
}
