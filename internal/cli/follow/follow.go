// Package follow sends the records of files to a topic as the files grow and are rotated. docs/following.md says what it promises.
//
// One goroutine does all in turn: it scans for files (list.go, track.go), reads a batch from them (read.go), stores its
// place (state.go), and sends the batch (send.go). It goes on scanning while a batch is on its way.
package follow

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cli/source"
	"github.com/weir/weir/internal/record"
)

const (
	// The pause between scans is a multiple of what a scan takes, which bounds the cost of idling over many files.
	pausePerScan = 120
	minPause     = 100 * time.Millisecond
	maxPause     = 2 * time.Second
	// maxNotices bounds the memory of what has been said already.
	maxNotices = 10_000
)

// Config says what to follow, and where to send it.
type Config struct {
	Client   *client.Client
	Topic    string
	Route    client.BatchRoute
	Patterns []string // paths, or patterns as in filepath.Match
	// State is the folder that keeps the place between runs. With one, the follower also waits out outages of any length.
	State   string
	Reading source.Options // its Notice must be set
	Skip    uint64         // records to leave out at the start
	// Messages returns what makes messages of the records of the log with this path.
	Messages func(path string) func(*record.Record) client.Message
}

type follower struct {
	Config
	state    state
	folder   *folder // nil without State
	unsaved  bool
	patterns []pattern
	next     client.BatchID
	stored   int64

	nextScan time.Time
	open     int // files that are held open
	maxOpen  int
	turn     int // the log that the next batch starts with
	buffer   []byte
	said     map[string]bool
}

// Run follows until ctx ends, and then returns source.ErrStopped. It counts the records that were acknowledged.
func Run(ctx context.Context, cfg Config) (stored int64, err error) {
	f := &follower{Config: cfg, state: state{Version: stateVersion, Topic: cfg.Topic}, maxOpen: descriptorBudget(), said: map[string]bool{}}
	f.renameProducer()
	f.patterns, err = parsePatterns(cfg.Patterns)
	if err != nil {
		return 0, err
	}
	if cfg.State != "" {
		f.folder, err = openFolder(cfg.State, &f.state)
		if err != nil {
			return 0, err
		}
		defer f.folder.close()
	}
	defer func() {
		for _, file := range f.state.Files {
			f.release(file)
		}
	}()
	err = f.run(ctx)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = source.ErrStopped
	}
	return f.stored, err
}

func (f *follower) run(ctx context.Context) error {
	if err := f.resume(ctx); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if !time.Now().Before(f.nextScan) {
			f.scan()
		}
		var batch client.Batch
		fault := f.fill(&batch)
		if batch.Len() > 0 {
			if err := f.deliver(ctx, &batch); err != nil {
				return err
			}
		}
		for _, file := range f.state.Files {
			file.Before = nil
		}
		if fault != nil {
			return errors.Join(fault, f.save())
		}
		if batch.Size() >= batchBytes {
			continue
		}
		if err := f.save(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(f.nextScan)):
		}
	}
	f.nameUnfinished()
	if err := f.save(); err != nil {
		return err
	}
	return source.ErrStopped
}

// nameUnfinished tells of the lines that a follower with no state stops in the middle of.
func (f *follower) nameUnfinished() {
	for _, file := range f.state.Files {
		if f.folder == nil && !file.lost() && !file.compressed() && file.Offset < file.Size {
			f.say("%s: line %d was left out, with any after it, because it was unfinished or not yet read", file.Log, file.Place.Lines+1)
		}
	}
}

func (f *follower) renameProducer() { f.next = client.BatchID{Producer: rand.Text(), Sequence: 1} }

func (f *follower) save() error {
	if f.folder == nil || !f.unsaved {
		return nil
	}
	f.unsaved = false
	return f.folder.save(&f.state)
}

func (f *follower) say(format string, args ...any) { f.Reading.Notice(fmt.Sprintf(format, args...)) }

// sayOnce is for what every scan would say again.
func (f *follower) sayOnce(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if f.said[text] {
		return
	}
	if len(f.said) == maxNotices {
		clear(f.said)
	}
	f.said[text] = true
	f.Reading.Notice(text)
}
