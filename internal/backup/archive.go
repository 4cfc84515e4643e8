// Package backup copies a running deployment into one archive, and an archive into an empty deployment. It also keeps
// manifests in a region's bucket, which are archives that refer to the segments there, and repairs what has been lost.
// docs/backup.md gives the format, and the reasons for the order of the steps.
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
	"regexp"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/journal/state"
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

// contents is where things lie in an archive that has been verified.
type contents struct {
	Summary
	tables   []tableEntry
	logs     []logEntry
	segments map[string]chunks                  // by name
	states   map[string]map[string]*state.Topic // by region, and then by id
	// Only a bucket's manifest has these.
	stored map[string]storedSegment // by name
	parts  []string
}

type tableEntry struct {
	name     string
	from, to int64 // where its entries lie in the archive
}

// Names and keys become parts of subjects.
var (
	validName = regexp.MustCompile(`^[\w-]{1,200}$`)
	validKey  = regexp.MustCompile(`^[^\s.*>]+(\.[^\s.*>]+)*$`)
)

// Verify reads an archive to its end, and fails unless it is whole and unchanged.
func Verify(r io.Reader) (Summary, error) {
	c, err := scan(r)
	return c.Summary, err
}

func scan(r io.Reader) (c contents, err error) {
	defer func() {
		if api.CodeOf(err) == "" && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
			err = api.Errorf(api.InvalidArgument, "the archive is cut short; use a whole copy, or take a new backup")
		}
	}()
	sum := sha256.New()
	f := frames{in: io.TeeReader(bufio.NewReaderSize(r, 64<<10), sum)}
	var start [len(magic)]byte
	if _, err := io.ReadFull(f.in, start[:]); err != nil {
		return c, err
	}
	if string(start[:]) != magic {
		return c, api.Errorf(api.InvalidArgument, "this is not an archive that weir backup made; if it is compressed, decompress it")
	}
	c.Bytes = int64(len(magic))
	c.segments, c.states = map[string]chunks{}, map[string]map[string]*state.Topic{}
	c.stored = map[string]storedSegment{}
	run := chunks{from: c.Bytes, to: c.Bytes}
	for {
		before := sum.Sum(nil)
		kind, data, err := f.next()
		if err != nil {
			return c, err
		}
		c.Bytes += int64(headSize + len(data))
		if kind == endFrame && c.Version != 0 {
			if !bytes.Equal(data, before) {
				return c, damaged("its checksum does not match")
			}
			if _, err = io.ReadFull(f.in, start[:1]); errors.Is(err, io.EOF) {
				return c, nil
			} else if err == nil {
				err = damaged("it goes on after its end")
			}
			return c, err
		}
		if err := c.note(kind, data, run); err != nil {
			return c, err
		}
		run.to, run.size = c.Bytes, run.size+int64(len(data))
		if kind != chunkFrame {
			run = chunks{from: c.Bytes, to: c.Bytes}
		}
	}
}

// note takes in the frame that ends at c.Bytes, and follows a run of chunks, which may be empty.
func (c *contents) note(kind byte, data []byte, run chunks) error {
	if (kind == manifestFrame) != (c.Version == 0) {
		return damaged("its manifest is out of place")
	}
	ofSnapshots, ofSegments := kind == logFrame || kind == dropFrame, kind == segmentFrame || kind == stateFrame || kind == storedFrame
	if ofSnapshots && c.Version != snapshotsVersion || ofSegments && c.Version == snapshotsVersion {
		return damaged("a frame belongs to another format")
	}
	switch kind {
	case manifestFrame:
		if json.Unmarshal(data, &c.Manifest) != nil {
			return damaged("its manifest cannot be read")
		}
		if c.Version < snapshotsVersion || c.Version > version {
			return api.Errorf(api.InvalidArgument, "the archive has format %d, and this release reads 1 to %d; "+
				"restore it with the release that made it", c.Version, version)
		}
	case tableFrame:
		if !validName.Match(data) {
			return damaged("a table's name cannot be read")
		}
		c.tables = append(c.tables, tableEntry{name: string(data), from: c.Bytes, to: c.Bytes})
	case entryFrame:
		key, _, _ := bytes.Cut(data, []byte(" "))
		if len(c.tables) == 0 || c.tables[len(c.tables)-1].to != run.to || !validKey.Match(key) {
			return damaged("a table's entry cannot be read")
		}
		table := &c.tables[len(c.tables)-1]
		table.to = c.Bytes
		c.count(table.name, string(key))
	case segmentFrame:
		return c.noteSegment(string(data), run)
	case stateFrame:
		return c.noteState(data)
	case storedFrame:
		return c.noteStored(data)
	case partFrame:
		c.parts = append(c.parts, string(data))
	case logFrame:
		log := logEntry{chunks: run}
		if json.Unmarshal(data, &log) != nil || !validName.MatchString(log.Name) {
			return damaged("a log's description cannot be read")
		}
		c.logs = append(c.logs, log)
		c.Partitions++
	case dropFrame:
		c.logs = slices.DeleteFunc(c.logs, func(log logEntry) bool { return log.Name == string(data) })
		c.Partitions = len(c.logs)
	case chunkFrame:
	default:
		return damaged("a frame is of no known kind")
	}
	return nil
}

func (c *contents) count(table, key string) {
	if !isCatalog(table) {
		return
	}
	switch kindOf(key) {
	case tenantKind:
		c.Tenants++
	case topicKind:
		c.Topics++
	case groupKind:
		c.Groups++
	}
}
