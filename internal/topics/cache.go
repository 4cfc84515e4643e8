package topics

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/weir/weir/internal/broker"
)

const (
	cacheBytes    = 8 << 20
	cacheOverhead = 256 // what an entry costs beside its data
)

// batchCache holds batches just written, for consumers that keep up, and batches half read, for the next fetch.
// A stored batch never changes, so nothing here goes stale.
type batchCache struct {
	mu    sync.Mutex
	lru   *simplelru.LRU[batchKey, stored]
	bytes int
}

type batchKey struct {
	partition *partition
	seq       broker.Seq
}

func newBatchCache() *batchCache {
	c := &batchCache{}
	// It fails only for a size below 1. The bound that counts is in bytes.
	c.lru, _ = simplelru.NewLRU(math.MaxInt, func(_ batchKey, b stored) { c.bytes -= int(b.Bytes) + cacheOverhead })
	return c
}

func (c *batchCache) get(p *partition, seq broker.Seq) (stored, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lru.Get(batchKey{p, seq})
}

func (c *batchCache) put(p *partition, b stored) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := batchKey{p, b.seq}
	if b.Bytes > cacheBytes/2 || c.lru.Contains(key) {
		return
	}
	c.lru.Add(key, b)
	for c.bytes += int(b.Bytes) + cacheOverhead; c.bytes > cacheBytes; {
		c.lru.RemoveOldest()
	}
}
