package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/journal/state"
)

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
