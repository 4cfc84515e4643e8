package journal

import (
	"context"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/fair"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

const (
	// entryCacheBytes holds the entries that are waiting to be flushed, and two of the largest.
	entryCacheBytes = 2 * broker.MaxPayload
	cacheOverhead   = 128 // what an item costs beside its data

	// These bound the gets in flight. However little a reader wants, a get loads a whole block in NATS, which its ticket does
	// not cover. Segments have their own bound, so that cold reads cannot starve the readers at the end of the log.
	maxEntryLoads = 8
	maxPageLoads  = 8
	// maxBucketLoads is higher, since those mostly wait.
	maxBucketLoads = 32
	maxReadsAhead  = 16
)

// caches hold what never changes, so nothing in them goes stale.
type caches struct {
	entries                 *cache
	pages                   *cache // of segments, and frames that are read a part at a time
	indexes                 *cache // apart, so that a backlog's pages do not push them out
	bucketLoads, readsAhead *semaphore.Weighted
}

// newCaches shares that many bytes between segments' pages and indexes.
func newCaches(bytes int) *caches {
	return &caches{
		entries: newCache(entryCacheBytes, maxEntryLoads), pages: newCache(bytes-bytes/4, maxPageLoads), indexes: newCache(bytes/4, 0),
		bucketLoads: semaphore.NewWeighted(maxBucketLoads), readsAhead: semaphore.NewWeighted(maxReadsAhead),
	}
}

type cacheKind uint8

const (
	entryItem cacheKind = iota
	pageItem
	indexItem
	unpackedItem
)

type cacheKey struct {
	journal *journal
	kind    cacheKind
	object  string // empty for what is in an entry
	seq     state.Seq
	offset  int64
}

func entryKey(j *journal, seq state.Seq) cacheKey {
	return cacheKey{journal: j, kind: entryItem, seq: seq}
}

func (c *caches) keepEntry(j *journal, seq state.Seq, message []byte) {
	c.entries.put(entryKey(j, seq), message, len(message))
}

// dropEntries frees the room of entries that have been flushed.
func (c *caches) dropEntries(j *journal, from, through state.Seq) {
	c.entries.mu.Lock()
	defer c.entries.mu.Unlock()
	for seq := from; seq <= through && c.entries.items.Len() > 0; seq++ {
		c.entries.items.Remove(entryKey(j, seq))
	}
}

// dropSegment forgets what was read from a copy that may be damaged.
func (c *caches) dropSegment(name string) {
	c.pages.mu.Lock()
	defer c.pages.mu.Unlock()
	for _, key := range c.pages.items.Keys() {
		if key.object == name {
			c.pages.items.Remove(key)
		}
	}
}

// cache keeps the items last used, within a number of bytes. Callers who miss the same item share one load.
type cache struct {
	gets *semaphore.Weighted

	mu      sync.Mutex
	items   *simplelru.LRU[cacheKey, cacheItem]
	room    int
	loading map[cacheKey]*load
}

type cacheItem struct {
	value any
	size  int
}

type load struct {
	key   cacheKey
	done  chan struct{} // nil for an item that was cached
	value any
	err   error
}

func newCache(bytes int, gets int64) *cache {
	c := &cache{gets: semaphore.NewWeighted(gets), room: bytes, loading: map[cacheKey]*load{}}
	// It fails only for a size below 1. The bound that counts is in bytes.
	c.items, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, item cacheItem) { c.room += item.size })
	return c
}

func (c *cache) put(key cacheKey, value any, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.items.Contains(key) {
		return
	}
	c.items.Add(key, cacheItem{value, size + cacheOverhead})
	c.room -= size + cacheOverhead
	for c.room < 0 {
		c.items.RemoveOldest()
	}
}

func (c *cache) find(key cacheKey) (value any, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	item, found := c.items.Get(key)
	return item.value, found
}

// claim returns the load of an item, which has ended if the item is cached. If it is the caller's to make, the caller must finish it.
func (c *cache) claim(key cacheKey) (l *load, mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if item, found := c.items.Get(key); found {
		return &load{value: item.value}, false
	}
	if l, underWay := c.loading[key]; underWay {
		return l, false
	}
	l = &load{key: key, done: make(chan struct{})}
	c.loading[key] = l
	return l, true
}

func (c *cache) finish(l *load, value any, size int, err error) {
	l.value, l.err = value, err
	if err == nil {
		c.put(l.key, value, size)
	}
	c.mu.Lock()
	delete(c.loading, l.key)
	c.mu.Unlock()
	close(l.done)
}

// await returns what a load gave.
func await[T any](ctx context.Context, l *load) (value T, err error) {
	if l.done != nil {
		fair.FromContext(ctx).Release()
		select {
		case <-l.done:
		case <-ctx.Done():
			return value, api.Errorf(api.Unavailable, "the records were not read in time; try again").Because(ctx.Err())
		}
	}
	value, _ = l.value.(T)
	return value, l.err
}

// cached returns an item, which it loads if need be. A load serves other callers too, so it outlasts ctx.
func cached[T any](ctx context.Context, c *cache, key cacheKey, fetch func(context.Context) (value T, size int, err error)) (T, error) {
	ctx = context.WithoutCancel(ctx)
	l, mine := c.claim(key)
	if mine {
		fair.FromContext(ctx).Release()
		var value T
		var size int
		err := task.Protect(func() (err error) {
			value, size, err = fetch(ctx)
			return err
		})
		c.finish(l, value, size, err)
	}
	return await[T](ctx, l)
}

// get runs one read of JetStream, within the bound on those.
func (c *cache) get(ctx context.Context, read func() error) error {
	if err := c.gets.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.gets.Release(1)
	return read()
}
