package streams

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/weir/weir/internal/store/broker"
)

const (
	smallCacheBytes = 8 << 20
	// Batches over mergeLimit are rare, and take many fetches to read. They have room of their own, for two of the largest.
	largeCacheBytes = 2 * broker.MaxPayload
	cacheOverhead   = 256 // what an entry costs beside its data
)

// batchCache holds batches just written, for consumers that keep up, and batches half read, for the next fetch.
// A stored batch never changes, so nothing here goes stale.
type batchCache struct {
	mu           sync.Mutex
	small, large *shelf
}

type batchKey struct {
	partition *partition
	seq       broker.Seq
}

type shelf struct {
	*simplelru.LRU[batchKey, stored]
	room int
}

func newBatchCache() *batchCache {
	return &batchCache{small: newShelf(smallCacheBytes), large: newShelf(largeCacheBytes)}
}

func newShelf(bytes int) *shelf {
	s := &shelf{room: bytes}
	// It fails only for a size below 1. The bound that counts is in bytes.
	s.LRU, _ = simplelru.NewLRU(math.MaxInt, func(_ batchKey, b stored) { s.room += int(b.Bytes) + cacheOverhead })
	return s
}

func (c *batchCache) get(p *partition, seq broker.Seq) (stored, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b, ok := c.small.Get(batchKey{p, seq}); ok {
		return b, true
	}
	return c.large.Get(batchKey{p, seq})
}

func (c *batchCache) put(p *partition, b stored) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key, s := batchKey{p, b.seq}, c.small
	if b.Bytes > mergeLimit {
		s = c.large
	}
	if s.Contains(key) {
		return
	}
	s.Add(key, b)
	for s.room -= int(b.Bytes) + cacheOverhead; s.room < 0; {
		s.RemoveOldest()
	}
}
