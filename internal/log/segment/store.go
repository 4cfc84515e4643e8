// Package segment lays out the records that have left a journal, and stores them.
//
// A segment is an object that never changes. It is a run of pieces, each of one topic. A piece is blocks, by partition and
// offset, and then their index. A block is one sealed frame, with the headers of the batches in it.
package segment

import (
	"context"
	"errors"
	"hash/crc32"
)

// PageSize is the unit in which objects are read and cached. A store may rely on reads that are aligned to it.
const PageSize = 256 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is that of a whole segment, by which a copy is checked without its tenants' keys.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// ErrNotFound says that an object, or the part of it that was asked for, does not exist.
var ErrNotFound = errors.New("no such object")

// Store keeps a journal's objects: its segments and snapshots. A name is made of digits, capital letters and hyphens, and
// is used only once. storetest has the suite that every store must pass.
type Store interface {
	// Put returns once the object is durable. One that fails may leave a part behind, which List shows.
	Put(ctx context.Context, name string, data []byte) error
	// Read returns length bytes from an offset on, or fewer if the object ends within them.
	Read(ctx context.Context, name string, offset, length int64) ([]byte, error)
	// Delete removes an object, if it exists.
	Delete(ctx context.Context, name string) error
	// List names all objects, in order.
	List(ctx context.Context) ([]string, error)
}
