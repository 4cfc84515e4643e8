package broker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/internal/api"
)

const (
	// Records leave a reserve of the disk to what frees space or keeps consumers going: checkpoints, the catalog,
	// flushes, and the copy of a block that a purge makes. It is an eighth of a small disk.
	maxReserve = 256 << 20
	// Below this nothing is stored, since one failed write stops its stream until the server restarts.
	leastRoom = 64 << 10
)

// disk is the filesystem under the embedded store.
type disk struct {
	dir            string
	inFlight       atomic.Int64          // bytes of appends that free space may not show yet
	chunksInFlight atomic.Int64          // the same, of objects
	failure        atomic.Pointer[error] // a failed write, which only a restart of the server clears

	cutTables sync.Map    // the names of tables that have lost messages from their middle, until their marks say so
	suspects  chan string // streams whose files should be checked now
}

// ErrNoRoom is the cause when this node refused a write before trying it, so that nothing was stored.
var ErrNoRoom = errors.New("no room")

func errDiskFull(cause error) error {
	return api.Errorf(api.Unavailable, "the log store's disk is full; try again once its operator has made room").Because(cause)
}

// Space is the state of a filesystem, in bytes. Records are refused while less than Reserve is free.
type Space struct{ Free, Size, Reserve int64 }

// measure asks the filesystem, which costs far less than the sync that follows. One that will not say is taken to have room.
func (d *disk) measure() Space {
	var fs syscall.Statfs_t
	if err := syscall.Statfs(d.dir, &fs); err != nil || fs.Blocks == 0 {
		return Space{Free: 1 << 62, Size: 1 << 62, Reserve: maxReserve}
	}
	block := int64(fs.Bsize) //nolint:unconvert // Its type differs between systems.
	size := int64(fs.Blocks) * block
	return Space{Free: int64(fs.Bavail) * block, Size: size, Reserve: min(size/8, maxReserve)}
}

func (d *disk) space() (free, reserve int64) {
	space := d.measure()
	return space.Free, space.Reserve
}

func (d *disk) need(free, wanted int64) error {
	if free < wanted {
		return errDiskFull(fmt.Errorf("%w: %s has %d bytes free, and needs %d", ErrNoRoom, d.dir, free, wanted))
	}
	return nil
}

// takesRecords fails while the disk is down to its reserve, or the store has stopped.
func (d *disk) takesRecords() error {
	return d.explain(d.need(d.space()), true)
}

// explain puts a failed disk write, if there was one, in place of err. With always, it does so even if err is nil.
func (d *disk) explain(err error, always bool) error {
	failure := d.failure.Load()
	switch {
	case failure == nil || err == nil && !always:
		return err
	case saysNoSpace(*failure):
		return errDiskFull(*failure)
	}
	return api.Errorf(api.Unavailable, "the log store cannot write to its disk; try again").Because(*failure)
}

// saysNoSpace goes by the text, which is all that NATS passes on.
func saysNoSpace(err error) bool {
	text := err.Error()
	return strings.Contains(text, syscall.ENOSPC.Error()) || strings.Contains(text, syscall.EDQUOT.Error())
}

// probe writes a file, because free space tells nothing of inodes, quotas or a filesystem that has turned read-only.
func (d *disk) probe() error {
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return err
	}
	f, err := os.Create(filepath.Join(d.dir, "probe"))
	if err != nil {
		return err
	}
	_, err = f.Write(make([]byte, leastRoom))
	return errors.Join(err, f.Sync(), f.Close(), os.Remove(f.Name()))
}

// guarded is JetStream on a disk that must not fill.
type guarded struct {
	jetstream.JetStream
	disk *disk
}

func holdsRecords(subject string) bool {
	return strings.HasPrefix(subject, journalSubjects) && strings.HasSuffix(subject, "."+RecordsKey)
}

func (g guarded) PublishMsg(ctx context.Context, m *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	d, size := g.disk, int64(len(m.Data))
	free, reserve := d.space()
	wanted := leastRoom + size
	if strings.HasPrefix(m.Subject, objectSubjects) {
		// A flush needs room before it can free any, and must leave some for commits. Its chunks pass together.
		wanted = leastRoom + reserve/8 + d.chunksInFlight.Add(size)
		defer d.chunksInFlight.Add(-size)
	}
	if holdsRecords(m.Subject) {
		// Appends that pass together may take half of the reserve, and no more.
		wanted = max(reserve, reserve/2+d.inFlight.Add(size))
		defer d.inFlight.Add(-size)
	}
	if err := d.need(free, wanted); err != nil {
		return nil, err
	}
	ack, err := g.JetStream.PublishMsg(ctx, m, options...)
	if err == nil || errors.Is(translate(err), ErrConflict) {
		return ack, err
	}
	if saysNoSpace(err) {
		return nil, errDiskFull(errors.New(err.Error()))
	}
	return nil, d.explain(err, false)
}
