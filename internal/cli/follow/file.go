package follow

import (
	"hash/crc32"
	"math/bits"
	"slices"
	"time"

	"github.com/weir/weir/internal/cli/source"
)

const (
	// A file is the same one while its first bytes, and the last that were read, are still in their places.
	headBytes = 1024
	tailBytes = 256
)

// fileID is how the system knows a file. It is used again after a deletion, and outlasts a truncation.
type fileID struct{ Device, Inode uint64 }

// file is one generation of a log: the same lines, through any renaming, copying and compressing.
type file struct {
	Log     string // the path under which the lines were written
	Path    string // where they were last seen
	ID      fileID
	Size    int64
	Head    fingerprint
	Archive fingerprint `json:",omitzero"`  // as in content
	Live    bool        `json:",omitempty"` // it had the log's own path when last seen
	Deleted bool        `json:",omitempty"` // it could be read only because it was open
	Lost    time.Time   `json:",omitzero"`  // since when it has been nowhere
	position
	Before *position `json:",omitempty"` // the position without the pending batch

	content  *content // nil unless it is held open
	modified time.Time
	changed  time.Time // when a change was last noticed
	rank     int       // as in a sighting
	named    bool      // its loss has been reported
	refused  bool      // it cannot be read as records
}

// position is how far a file has been read.
type position struct {
	Offset int64
	Tail   uint32 // the checksum of the bytes before Offset
	Place  source.Place
	// ReadSize and ReadEnd are the size and the end with which the file last had no more to give.
	ReadSize int64      `json:",omitempty"`
	ReadEnd  source.End `json:",omitempty"`
}

func (p *position) isPossible() bool { return p.Offset >= 0 && p.Place.IsPossible() }

func (f *file) lost() bool { return !f.Lost.IsZero() }

func (f *file) compressed() bool { return f.Archive.Length > 0 }

// drained reports whether all that the file is known to hold has been read.
func (f *file) drained() bool {
	if f.compressed() {
		return f.ReadSize == f.Size && f.ReadEnd == source.Ended
	}
	return f.Offset >= f.Size
}

// isIn reports whether c holds all that has been read of the file.
func (f *file) isIn(c *content) (bool, error) {
	if f.compressed() && c.compressed() {
		return f.Archive.equal(c.archive), nil
	}
	head, err := c.head()
	if err != nil || f.Head.Length == 0 || len(head) < f.Head.Length || !f.Head.agrees(head) {
		return false, err
	}
	tail, err := tailAt(c, f.Offset)
	return int64(len(tail)) == min(f.Offset, tailBytes) && crc32.ChecksumIEEE(tail) == f.Tail, err
}

// outran reports whether c is a copy that was made before the last lines that were read.
func (f *file) outran(c *content) bool {
	head, err := c.head()
	if err != nil || len(head) == 0 || !f.Head.agrees(head) {
		return false
	}
	tail, err := tailAt(c, f.Offset)
	return err == nil && int64(len(tail)) < min(f.Offset, tailBytes)
}

// skipTo moves the position to the end of c, which has this size, without reading its records.
func (f *file) skipTo(c *content, size int64) error {
	f.ReadSize, f.ReadEnd = size, source.Ended
	if c.compressed() {
		return nil
	}
	head, err := c.head()
	if err != nil {
		return err
	}
	tail, err := tailAt(c, size)
	f.Head, f.Offset, f.Tail = fingerprintOf(head), size, crc32.ChecksumIEEE(tail)
	return err
}

func tailAt(c *content, offset int64) ([]byte, error) {
	length := min(offset, tailBytes)
	return c.read(make([]byte, length), offset-length)
}

// fingerprint stands for a file's first bytes. It has the checksums of the first 1, 2, 4 and so on, and of them all, so
// that a shorter copy can be compared too.
type fingerprint struct {
	Length int
	Sums   []uint32
}

func fingerprintOf(head []byte) fingerprint {
	p := fingerprint{Length: len(head)}
	for n := 1; n < len(head); n *= 2 {
		p.Sums = append(p.Sums, crc32.ChecksumIEEE(head[:n]))
	}
	p.Sums = append(p.Sums, crc32.ChecksumIEEE(head))
	return p
}

func (p fingerprint) isPossible() bool {
	return p.Length >= 0 && p.Length <= headBytes && len(p.Sums) <= bits.Len(headBytes)
}

func (p fingerprint) equal(other fingerprint) bool { return slices.Equal(p.Sums, other.Sums) }

// agrees compares as much as head is long enough for.
func (p fingerprint) agrees(head []byte) bool {
	for i, sum := range p.Sums {
		if n := min(1<<i, p.Length); n <= len(head) && crc32.ChecksumIEEE(head[:n]) != sum {
			return false
		}
	}
	return p.Length > 0
}
