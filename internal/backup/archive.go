// Package backup copies a running deployment into one archive, and an archive into an empty deployment. It also keeps
// manifests in a region's bucket, which are archives that refer to the segments there, and repairs what has been lost.
// docs/formats.md gives the format, and docs/architecture.md the reasons for the order of the steps.
package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// ContentType is an archive's media type.
const ContentType = "application/octet-stream"

const (
	magic    = "WEIRBACK"
	headSize = 1 + 4
	maxFrame = broker.MaxPayload
)

// The versions of an archive.
const (
	snapshotsVersion = 1 // holds a JetStream snapshot of each partition's log, and is only read
	version          = 2 // holds segments, and each topic's state
)

// The kinds of frame.
const (
	manifestFrame = 'M' // a Manifest
	tableFrame    = 'T' // a table's name; its entries follow
	entryFrame    = 'E' // a key, a space and a value
	chunkFrame    = 'C' // a part of a segment, or of a log's snapshot
	segmentFrame  = 'S' // the name of the segment in the chunks before it
	stateFrame    = 'P' // a topicState, which follows its segments
	storedFrame   = 'R' // in a bucket's manifest: a storedSegment
	partFrame     = 'Q' // in a bucket's manifest: the key of an archive with earlier entries of tables
	logFrame      = 'L' // in version 1: a logEntry, for the chunks before it
	dropFrame     = 'X' // in version 1: disowns the chunks before it, or the earlier log that it names
	endFrame      = 'Z' // the SHA-256 of all that comes before this frame
)

// Manifest opens an archive.
type Manifest struct {
	Version   int           `json:"version"`
	ID        string        `json:"id"`
	CreatedAt record.Millis `json:"created_at"`
	Regions   []string      `json:"regions"`
}

// Summary says what an archive holds.
type Summary struct {
	Manifest
	Tenants    int   `json:"tenants"`
	Topics     int   `json:"topics"`
	Groups     int   `json:"groups"`
	Partitions int   `json:"partitions"` // those that had been written to
	Bytes      int64 `json:"bytes"`
}

type logEntry struct {
	Name  string               `json:"name"`
	State broker.SnapshotState `json:"state"`
	// Keep is the first message that retention had left when the snapshot ended. Before it the snapshot may have holes.
	Keep broker.Seq `json:"keep"`

	chunks chunks
}

// chunks is a run of chunk frames.
type chunks struct {
	from, to int64 // where they lie in the archive
	size     int64 // of their data
}

type writer struct {
	out *bufio.Writer
	sum hash.Hash
}

func newWriter(w io.Writer) *writer {
	a := &writer{out: bufio.NewWriterSize(w, 64<<10), sum: sha256.New()}
	_ = a.write([]byte(magic)) // It fits in the buffer.
	return a
}

func (a *writer) write(b []byte) error {
	a.sum.Write(b)
	_, err := a.out.Write(b)
	return err
}

func (a *writer) frame(kind byte, data []byte) error {
	if len(data) > maxFrame {
		return fmt.Errorf("a frame of kind %c has %d bytes, and an archive's may have %d", kind, len(data), maxFrame)
	}
	if err := a.write(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(data)))); err != nil {
		return err
	}
	return a.write(data)
}

func (a *writer) json(kind byte, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return a.frame(kind, data)
}

func (a *writer) finish() error {
	if err := a.frame(endFrame, a.sum.Sum(nil)); err != nil {
		return err
	}
	return a.out.Flush()
}

func damaged(why string) error {
	return api.Errorf(api.InvalidArgument, "the archive is damaged: %s; use another copy, or take a new backup", why)
}

// frames reads frames. The data of one is good until the next is read.
type frames struct {
	in  io.Reader
	buf bytes.Buffer
}

func (f *frames) next() (kind byte, data []byte, err error) {
	var head [headSize]byte
	if _, err := io.ReadFull(f.in, head[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > maxFrame {
		return 0, nil, damaged("a frame is longer than any can be")
	}
	f.buf.Reset()
	if _, err = io.CopyN(&f.buf, f.in, int64(size)); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return head[0], f.buf.Bytes(), err
}

// chunkReader joins the chunks of one segment or log.
type chunkReader struct {
	chunks *frames
	rest   []byte
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		_, data, err := r.chunks.next()
		if err != nil {
			return 0, err
		}
		r.rest = data
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
