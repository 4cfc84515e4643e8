package journal

import (
	"context"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

const (
	// entryCacheBytes holds the entries that are waiting to be flushed, and two of the largest.
	entryCacheBytes = 2 * broker.MaxPayload
	// pageCacheBytes holds pages of segments, indexes, and frames that are read a part at a time.
	pageCacheBytes = 32 << 20
	cacheOverhead  = 128 // what an item costs beside its data

	// These bound the gets in flight. However little a reader wants, a get loads a whole block in NATS, which its ticket does
	// not cover. Segments have their own bound, so that cold reads cannot starve the readers at the end of the log.
	maxEntryLoads = 8
	maxPageLoads  = 8
)

// caches hold what never changes, so nothing in them goes stale.
type caches struct {
	entries, pages *cache
}

func newCaches() *caches {
	return &caches{entries: newCache(entryCacheBytes, maxEntryLoads), pages: newCache(pageCacheBytes, maxPageLoads)}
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
	done  chan struct{}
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

// cached returns an item, which it loads if need be. A load serves other callers too, so it outlasts ctx.
func cached[T any](ctx context.Context, c *cache, key cacheKey, fetch func(context.Context) (value T, size int, err error)) (T, error) {
	c.mu.Lock()
	if item, found := c.items.Get(key); found {
		c.mu.Unlock()
		return item.value.(T), nil
	}
	l, underWay := c.loading[key]
	if !underWay {
		l = &load{done: make(chan struct{})}
		c.loading[key] = l
	}
	c.mu.Unlock()

	if !underWay {
		l.err = task.Protect(func() error {
			value, size, err := fetch(context.WithoutCancel(ctx))
			if err == nil {
				l.value = value
				c.put(key, value, size)
			}
			return err
		})
		c.mu.Lock()
		delete(c.loading, key)
		c.mu.Unlock()
		close(l.done)
	}
	<-l.done
	value, _ := l.value.(T)
	return value, l.err
}

// get runs one read of JetStream, within the bound on those.
func (c *cache) get(ctx context.Context, read func() error) error {
	if err := c.gets.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.gets.Release(1)
	return read()
}
