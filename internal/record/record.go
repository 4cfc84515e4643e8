// Package record defines records and the formats that hold them.
//
// A frame is a run of records, compressed together. A batch is the frames of one append, under a header that numbers
// them: it is one JetStream message. A chunk is a frame on its way to a reader, with the place it came from. Frames are
// built once, when a request arrives, and can reach a consumer without being opened.
//
// docs/formats.md gives the bytes.
package record

import (
	"cmp"
	"time"
)

// Limits on what may be written.
const (
	MaxBody    = 1 << 20  // bytes in one record
	MaxKey     = 1 << 10  // bytes in a key
	MaxMeta    = 2 << 20  // bytes of metadata beside one record
	MaxRequest = 16 << 20 // bytes in one request, decompressed
	MaxDepth   = 128      // levels of nesting in a JSON record

	// MaxStoredMeta leaves room for the headers that Weir adds to a dead letter.
	MaxStoredMeta = MaxMeta + 16<<10

	MaxHeaders     = 1000      // headers of one record
	MaxHeaderBytes = 256 << 10 // bytes in their names and values together
)

// Offset is a record's place in its partition, counted from 1.
type Offset uint64

// PartitionID numbers a topic's partitions from 1.
type PartitionID uint32

// PartitionKey identifies a partition within a region.
type PartitionKey struct {
	Topic     string // the topic's id
	Partition PartitionID
}

// Compare orders by number and then by topic, so that any run of keys draws evenly on the topics.
func (k PartitionKey) Compare(other PartitionKey) int {
	return cmp.Or(cmp.Compare(k.Partition, other.Partition), cmp.Compare(k.Topic, other.Topic))
}

// Millis is a time in UNIX milliseconds.
type Millis int64

// LastMillis is the end of the year 9999.
const LastMillis Millis = 253402300799999

// Now is the wall clock in milliseconds.
func Now() Millis { return Millis(time.Now().UnixMilli()) }

// Add returns the time d after m.
func (m Millis) Add(d time.Duration) Millis { return m + Millis(d.Milliseconds()) }

// Sub returns how long after earlier m is.
func (m Millis) Sub(earlier Millis) time.Duration { return time.Duration(m-earlier) * time.Millisecond }

// Kind says what a record's body holds. It is checked when the record is written, so readers can trust it.
type Kind uint8

// The kinds of record.
const (
	JSON   Kind = iota // one valid JSON value, in UTF-8, with no line break
	Text               // valid UTF-8
	Binary             // any bytes
)

// Record is what an application wrote.
type Record struct {
	Kind Kind
	Key  []byte // any bytes; empty for a record with no key
	Meta []byte // headers, an event time and the like, as fields with a MetaTag; often empty
	Body []byte
}

// Size is what the record counts against a fetch's cap.
func (r *Record) Size() int { return len(r.Key) + len(r.Meta) + len(r.Body) }

// Share is the records of one partition in a frame.
type Share struct {
	Partition   PartitionID
	Count, Size uint32
}

// Span is the records that a write gave one partition.
type Span struct {
	Partition PartitionID
	First     Offset
	Count     int
}
