package record

import (
	"cmp"
	"slices"
)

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

// Times gives the times of a chunk's records, one after another.
type Times struct {
	current Stamp // with the count that is left of it
	later   []Stamp
}

// Times starts before the chunk's first record.
func (c *Chunk) Times() Times { return Times{current: Stamp{Time: c.Time}, later: c.Stamps} }

// Next returns when the next record was received.
func (t *Times) Next() Millis {
	for t.current.Count <= 0 && len(t.later) > 0 {
		t.current, t.later = t.later[0], t.later[1:]
	}
	t.current.Count--
	return t.current.Time
}

// SplitByTime replaces each chunk that has stamps by a chunk for each, for a reader that knows no stamps.
// With compress, those that are worth it are compressed.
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

// Singles returns a chunk for each of the chunk's records, in order.
func (c *Chunk) Singles() ([]Chunk, error) {
	singles := make([]Chunk, 0, c.Count)
	times := c.Times()
	err := c.Open(func(r *Reader) {
		for r.Next() {
			one := Builder{Plain: true}
			one.Add(&r.Record)
			singles = append(singles, Chunk{
				Topic: c.Topic, Partition: c.Partition, First: c.First + Offset(r.Index), Time: times.Next(), Frame: one.Frames()[0],
			})
		}
	})
	return singles, err
}

// Compress returns the chunks with their frames compressed, unless much of them is in small frames. Those gain more by being
// compressed together, which is then the caller's to do.
func Compress(chunks []Chunk) (compressed []Chunk, muchIsPlain bool) {
	compressed = slices.Clone(chunks)
	var plainBytes, allBytes int
	for i := range compressed {
		f := &compressed[i].Frame
		if !f.Compressed && f.Size >= compressAloneFrom {
			*f = f.compressed()
		}
		if !f.Compressed {
			plainBytes += len(f.Data)
		}
		allBytes += len(f.Data)
	}
	if plainBytes >= allBytes/8 {
		return compressed, true
	}
	for i := range compressed {
		if f := &compressed[i].Frame; !f.Compressed {
			*f = f.compressed()
		}
	}
	return compressed, false
}

// compressAloneFrom is the size from which a frame gains little by being compressed together with others.
const compressAloneFrom = 16 << 10

// EachIn passes fn the chunks' records with their offsets, until it fails. A record is valid until fn returns.
func EachIn(chunks []Chunk, fn func(Offset, *Record) error) (failure error) {
	for i := 0; i < len(chunks) && failure == nil; i++ {
		err := chunks[i].Open(func(r *Reader) {
			for failure == nil && r.Next() {
				failure = fn(chunks[i].First+Offset(r.Index), &r.Record)
			}
		})
		failure = cmp.Or(failure, err)
	}
	return failure
}
