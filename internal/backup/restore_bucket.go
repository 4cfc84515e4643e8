package backup

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/task"
)

const (
	// parallelCopies bounds the segments that a restore holds in memory.
	parallelCopies = 8
	// maxPasses bounds how often a restore follows a source that is in use to a newer manifest.
	maxPasses = 20
)

// Progress counts a restore's bytes. It may be read while the restore runs.
type Progress struct{ Copied, Total atomic.Int64 }

// bucketRestore is one run of Service.RestoreFromBucket.
type bucketRestore struct {
	*Service
	sources  []*source
	progress *Progress

	mu sync.Mutex
	// By name: the segments that the new prefix has, those that the source lacked, and those that it had and were not whole.
	copied, missing, altered map[string]bool
}

// RestoreFromBucket is Restore from the newest manifests of another deployment's bucket, which it only reads. Segments go straight to
// a region's own bucket, before anything else changes, and a later run does not copy them again.
//
// A segment that is damaged in the source is restored as damaged, for a repair to give up.
func (s *Service) RestoreFromBucket(ctx context.Context, request api.RestoreRequest, progress *Progress) (api.Restored, error) {
	end, err := s.beginRestore(ctx)
	if err != nil {
		return api.Restored{}, err
	}
	defer end()
	b := &bucketRestore{Service: s, progress: progress, copied: map[string]bool{}, missing: map[string]bool{}, altered: map[string]bool{}}
	b.sources, err = s.openSources(ctx, request)
	defer func() {
		for _, src := range b.sources {
			src.bucket.Close()
		}
	}()
	if err != nil {
		return api.Restored{}, err
	}
	for range maxPasses {
		restored, again, err := b.pass(ctx)
		if !again {
			return restored, err
		}
	}
	return api.Restored{}, api.Errorf(api.Unavailable, "the source's segments are replaced faster than they are copied; try again")
}

// pass restores the newest manifests. A segment that is missing for the first time may have been merged by a source that is in
// use, so then it only copies the others.
func (b *bucketRestore) pass(ctx context.Context) (restored api.Restored, again bool, err error) {
	for _, src := range b.sources {
		if err := src.load(ctx); err != nil {
			return restored, false, err
		}
	}
	joined, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		w.CloseWithError(task.Protect(func() error { return joinManifests(w, b.sources) }))
	}()
	r, closeSpool, err := b.spool(joined)
	joined.Close()
	<-written
	if err != nil {
		return restored, false, err
	}
	defer closeSpool()
	if err := r.checkFit(); err != nil {
		return restored, false, err
	}

	missedBefore := len(b.missing)
	if err := b.copySegments(ctx, r.stored); err != nil || len(b.missing) > missedBefore {
		return restored, err == nil, err
	}
	r.readStored = b.readStored
	if err := r.runStages(ctx); err != nil {
		return restored, false, err
	}
	b.progress.Copied.Store(b.progress.Total.Load())
	return b.summary(r), false, nil
}

func (b *bucketRestore) sourceOf(stored storedSegment) *source {
	return b.sources[slices.IndexFunc(b.sources, func(src *source) bool { return src.target.Name == stored.region })]
}

// copySegments fills the regions that have a bucket.
func (b *bucketRestore) copySegments(ctx context.Context, segments map[string]storedSegment) error {
	sizes := map[string]int64{} // by region and key
	for _, src := range b.sources {
		if src.target.Bucket == nil {
			continue
		}
		objects, err := src.target.Bucket.List(ctx, "")
		if err != nil {
			return errTarget(err)
		}
		for _, object := range objects {
			sizes[src.target.Name+"/"+object.Key] = object.Size
		}
	}
	var wanted []storedSegment
	var total, copied int64
	for name, stored := range segments {
		total += stored.Size
		if sizes[stored.region+"/"+stored.key()] == stored.Size {
			b.copied[name] = true
			copied += stored.Size
		} else if b.sourceOf(stored).target.Bucket != nil {
			wanted = append(wanted, stored)
		}
	}
	b.progress.Copied.Store(copied)
	b.progress.Total.Store(total)

	copies, ctx := errgroup.WithContext(ctx)
	copies.SetLimit(parallelCopies)
	for _, stored := range wanted {
		copies.Go(func() error { return task.Protect(func() error { return b.copySegment(ctx, stored) }) })
	}
	return copies.Wait()
}

func errTarget(cause error) error {
	return api.Errorf(api.Unavailable, "this deployment's bucket cannot be written: %s", causeOf(cause))
}

func (b *bucketRestore) copySegment(ctx context.Context, stored storedSegment) error {
	data, err := b.fetch(ctx, stored)
	if err != nil || data == nil {
		return err
	}
	if err := b.sourceOf(stored).target.Bucket.Put(ctx, stored.key(), data); err != nil {
		return errTarget(err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.copied[stored.Name] = true
	return nil
}

// fetch reads a segment from its source, and notes if it is missing or altered there.
func (b *bucketRestore) fetch(ctx context.Context, stored storedSegment) ([]byte, error) {
	data, whole, err := b.sourceOf(stored).read(ctx, stored)
	if err != nil {
		return nil, err
	}
	b.progress.Copied.Add(stored.Size)
	b.mu.Lock()
	defer b.mu.Unlock()
	if data == nil {
		b.missing[stored.Name] = true
	} else if !whole {
		b.altered[stored.Name] = true
	}
	return data, nil
}

// readStored is a journal.SegmentSource. A region that has no bucket takes its segments from the source only now.
func (b *bucketRestore) readStored(ctx context.Context, stored storedSegment) (described state.NewSegment, data []byte, err error) {
	src := b.sourceOf(stored)
	if src.target.Bucket == nil {
		data, err = b.fetch(ctx, stored)
		if err == nil && data == nil {
			err = src.checkUnchanged(ctx)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	described = stored.NewSegment
	described.InBucket, described.Damaged = b.copied[stored.Name], b.isDamaged(stored.Name)
	return described, data, err
}

func (b *bucketRestore) isDamaged(name string) bool {
	return b.altered[name] || b.missing[name] && !b.copied[name]
}

// checkUnchanged fails if the source has stored a manifest since it was loaded.
func (src *source) checkUnchanged(ctx context.Context) error {
	numbers, err := listManifests(ctx, src.bucket)
	if err != nil {
		return errSource(err)
	}
	if !slices.Contains(numbers, src.number) {
		return api.Errorf(api.Conflict, "the source is in use, and has deleted segments meanwhile; "+
			"start again with empty data, and with an --object-store, which lets a restore follow it")
	}
	return nil
}

func (b *bucketRestore) summary(r *restore) api.Restored {
	restored := api.Restored{
		AsOf: r.CreatedAt, Regions: r.Regions, Tenants: r.Tenants, Topics: r.Topics, Groups: r.Groups,
		Bytes: r.Bytes + b.progress.Total.Load(), Warnings: []string{},
	}
	for _, src := range b.sources {
		if src.fallback != "" {
			restored.Warnings = append(restored.Warnings, src.fallback)
		}
	}
	damaged := 0
	for name := range r.stored {
		if b.isDamaged(name) {
			damaged++
		}
	}
	if damaged > 0 {
		restored.Warnings = append(restored.Warnings, fmt.Sprintf("segments are missing or damaged in the source: %d; run weir repair", damaged))
	}
	return restored
}
