package journal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/task"
)

// pagesPerLoad bounds one request to the bucket.
const pagesPerLoad = maxReadBytes / segment.PageSize

// readRange returns bytes of a segment, through the cache of pages.
func (j *journal) readRange(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	loads := j.loadPages(name, offset, length)
	skip := offset % segment.PageSize
	parts := make([][]byte, len(loads))
	for i, l := range loads {
		page, err := await[[]byte](ctx, l)
		if err != nil {
			return nil, err
		}
		end := min(skip+length, segment.PageSize)
		if int64(len(page)) < end {
			return nil, &segmentError{name, offset, damaged(errors.New("it is cut short"))}
		}
		parts[i] = page[skip:end]
		skip, length = 0, length-(end-skip)
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return bytes.Join(parts, nil), nil
}

// loadPages begins to load the pages of a range that are not cached, neighbours together. It does not wait.
func (j *journal) loadPages(name string, offset, length int64) (loads []*load) {
	var run []*load
	start := func(run []*load) {
		if len(run) > 0 {
			j.engine.tasks.Go("loading pages", func(ctx context.Context) { j.loadRun(ctx, run) })
		}
	}
	for at := offset - offset%segment.PageSize; at < offset+length; at += segment.PageSize {
		l, mine := j.engine.caches.pages.claim(j.pageKey(name, at))
		loads = append(loads, l)
		if mine {
			run = append(run, l)
		}
		if !mine || len(run) == pagesPerLoad {
			start(run)
			run = nil
		}
	}
	start(run)
	return loads
}

func (j *journal) pageKey(name string, offset int64) cacheKey {
	return cacheKey{journal: j, kind: pageItem, object: name, offset: offset}
}

// loadRun finishes the loads of neighbouring pages. A local copy is tried first, so that it serves while the bucket is away.
func (j *journal) loadRun(ctx context.Context, run []*load) {
	pages, failures := make([][]byte, len(run)), make([]error, len(run))
	readLocal := func(i int) {
		failures[i] = j.engine.caches.pages.get(ctx, func() (err error) {
			pages[i], err = j.store.Read(ctx, run[i].key.object, run[i].key.offset, segment.PageSize)
			return err
		})
	}
	panicked := task.Protect(func() (err error) {
		readLocal(0)
		if failures[0] == nil || j.bucket == nil {
			err = task.Each(run[1:], func(i int, _ *load) error {
				readLocal(i + 1)
				return nil
			})
		}
		if from := slices.IndexFunc(pages, func(page []byte) bool { return page == nil }); from >= 0 && j.bucket != nil {
			j.readFromBucket(ctx, run[from].key, pages[from:], failures[from:])
		}
		return err
	})
	for i, l := range run {
		err := cmp.Or(panicked, failures[i])
		if errors.Is(err, segment.ErrNotFound) {
			err = j.errMissingPage(l.key)
		}
		j.engine.caches.pages.finish(l, pages[i], len(pages[i]), err)
	}
}

// readFromBucket fills in the pages that are nil, from first on, with one request. The first has failed to be read locally.
func (j *journal) readFromBucket(ctx context.Context, first cacheKey, pages [][]byte, failures []error) {
	var data []byte
	err := j.engine.caches.bucketLoads.Acquire(ctx, 1)
	if err == nil {
		defer j.engine.caches.bucketLoads.Release(1)
		data, err = j.bucket.Read(ctx, first.object, first.offset, int64(len(pages))*segment.PageSize)
	}
	// A page is missing only if both stores say so.
	if err == nil || errors.Is(err, segment.ErrNotFound) {
		err = failures[0]
	}
	for i := range pages {
		page := data[:min(len(data), segment.PageSize)]
		data = data[len(page):]
		switch {
		case pages[i] != nil:
		case len(page) > 0:
			pages[i], failures[i] = bytes.Clone(page), nil // A page must not keep its neighbours in memory.
		default:
			failures[i] = err
		}
	}
}

func (j *journal) errMissingPage(page cacheKey) error {
	if err := j.checkHasBucket(); err != nil {
		return err
	}
	return &segmentError{page.object, page.offset, errVanished}
}

// checkHasBucket keeps a gateway that was started before the region had a bucket from taking what has moved there for lost.
func (j *journal) checkHasBucket() error {
	var needed bool
	j.read(func(s *state.State) { needed = s.BucketBytes > 0 })
	if !needed || j.bucket != nil {
		return nil
	}
	return api.Errorf(api.Unavailable, "this gateway cannot read older records; try again").
		Because(errors.New("the region has a bucket; restart this gateway with --object-store"))
}
