package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/task"
)

const (
	parallelUploads = 4
	// keptSegments bounds the local copies of what the bucket has, in segments.
	keptSegments = 4
	// A segment this small goes into the cache as it is uploaded, since it will soon be merged.
	smallSegment = 4 << 20
)

// BucketFolder is where a journal's segments lie under its region's prefix.
func BucketFolder(number int) string { return fmt.Sprintf("journal-%d", number) }

// uploader moves segments to the bucket, on the sequencer's gateway. They are all stored locally first, so a bucket that is
// away only lets them pile up, and one that is new takes the same way as for any other.
//
// It needs no generation. A segment has one name and content wherever it lies, and leaves the local store only once the state
// says that the bucket has it.
type uploader struct {
	journal  *journal
	signal   task.Signal
	uploaded worklist
	kept     []localCopy // the oldest first
	// unsure has the segments whose uploads failed, and may have arrived all the same.
	unsure   map[string]bool
	warnings rate.Sometimes
}

// localCopy is of a segment that the bucket has. It serves readers that are a little behind.
type localCopy struct {
	name  string
	size  int64
	since time.Time
}

func newUploader(j *journal) *uploader {
	return &uploader{journal: j, signal: task.NewSignal(), unsure: map[string]bool{}, warnings: rate.Sometimes{Interval: warnEvery}}
}

func (u *uploader) round(ctx context.Context) time.Duration {
	j := u.journal
	if !j.chosen() {
		u.uploaded.stop()
		u.kept = nil
		return upkeepEvery
	}
	if j.refresh(ctx, log.Recent) != nil {
		return upkeepEvery
	}
	worked, err := u.upload(ctx)
	err = errors.Join(err, u.dropLocalCopies(ctx))
	if err != nil && ctx.Err() == nil {
		u.warnings.Do(func() {
			j.engine.cfg.Logger.Warn("segments stay on local disk until the bucket takes them", "journal", j.number, "error", err)
		})
		_ = task.Sleep(ctx, upkeepEvery) // The signal would otherwise start the next try at once.
	}
	if worked {
		return 0
	}
	return upkeepEvery
}

// upload moves a few segments.
func (u *uploader) upload(ctx context.Context) (worked bool, err error) {
	j := u.journal
	if j.engine.cfg.Bucket.Stats().Away {
		return false, nil
	}
	var pending []state.NewSegment
	var disused []string
	j.read(func(s *state.State) {
		for name := range s.OnlyLocal {
			if stored, _ := s.Describe(name); !stored.Damaged {
				pending = append(pending, stored)
			}
			if len(pending) == 4*parallelUploads {
				break
			}
		}
		for name := range u.unsure {
			if !s.OnlyLocal[name] {
				disused = append(disused, name)
			}
		}
	})
	// If they have become garbage, this has them deleted.
	if len(disused) > 0 {
		if _, err := j.submit(ctx, &state.Uploaded{Names: disused}); err != nil {
			return false, err
		}
		maps.DeleteFunc(u.unsure, func(name string, _ bool) bool { return slices.Contains(disused, name) })
	}
	failed, err := j.uploadAll(ctx, pending)
	for _, name := range failed {
		u.unsure[name] = true
	}
	if isUnreadable(err) {
		err = nil // It has been merged meanwhile, or else the checker reports it.
	}
	return len(failed) < len(pending), err
}

// uploadAll copies segments to the bucket, and tells the journal. It returns those whose state it could not change.
func (j *journal) uploadAll(ctx context.Context, segments []state.NewSegment) (failed []string, err error) {
	arrived := make([]bool, len(segments))
	var uploads errgroup.Group
	uploads.SetLimit(parallelUploads)
	for i, stored := range segments {
		uploads.Go(func() error {
			err := task.Protect(func() error { return j.uploadOne(ctx, stored) })
			arrived[i] = err == nil
			return err
		})
	}
	err = uploads.Wait()
	request := &state.Uploaded{}
	for i, stored := range segments {
		if arrived[i] {
			request.Names = append(request.Names, stored.Name)
		} else {
			failed = append(failed, stored.Name)
		}
	}
	if len(request.Names) == 0 {
		return failed, err
	}
	if _, err := j.submit(ctx, request); err != nil {
		return append(failed, request.Names...), err
	}
	return failed, err
}

func (j *journal) uploadOne(ctx context.Context, stored state.NewSegment) error {
	data, err := readWhole(ctx, j.store, stored)
	if isUnreadable(err) {
		// Another gateway may have moved it.
		_, err = readWhole(ctx, j.bucket, stored)
		if isUnreadable(err) {
			j.checker.lookInto(err)
		}
		return err
	}
	if err != nil {
		return err
	}
	if err := j.bucket.Put(ctx, stored.Name, data); err != nil {
		return err
	}
	for at := 0; at < len(data) && len(data) <= smallSegment; at += segment.PageSize {
		page := bytes.Clone(data[at:min(at+segment.PageSize, len(data))])
		j.engine.caches.pages.put(j.pageKey(stored.Name, int64(at)), page, len(page))
	}
	return nil
}

// dropLocalCopies frees the disk of what the bucket has, once that is a flush old or there is too much of it.
func (u *uploader) dropLocalCopies(ctx context.Context) error {
	j := u.journal
	cfg := &j.engine.cfg
	if err := u.findLocalCopies(ctx); err != nil {
		return err
	}
	if !cfg.Peers.AllHaveBucket() {
		return nil
	}
	var bytes int64
	for _, kept := range u.kept {
		bytes += kept.size
	}
	_, lowOnDisk := j.upkeep.window()
	for len(u.kept) > 0 {
		oldest := u.kept[0]
		if time.Since(oldest.since) < cfg.FlushAfter && bytes <= keptSegments*cfg.SegmentBytes && !lowOnDisk {
			break
		}
		if err := j.store.Delete(ctx, oldest.name); err != nil {
			return err
		}
		u.kept, bytes = u.kept[1:], bytes-oldest.size
	}
	return nil
}

func (u *uploader) findLocalCopies(ctx context.Context) (err error) {
	names, all := u.uploaded.take()
	if all {
		u.kept = nil
		names, err = u.journal.store.List(ctx)
	}
	if err != nil {
		u.uploaded.addAll()
		return err
	}
	u.journal.read(func(s *state.State) {
		for _, name := range names {
			if stored, _ := s.Describe(name); stored.InBucket {
				u.kept = append(u.kept, localCopy{name, stored.Size, time.Now()})
			}
		}
	})
	return nil
}
