package config

import (
	"cmp"
	"fmt"

	"github.com/weir/weir/internal/store/bucket"
)

const (
	leastCacheBytes = 8 << 20
	localCacheBytes = 32 << 20
	// A bucket's reader needs room for the pages that are read ahead.
	bucketCacheBytes = 128 << 20
)

// BucketOf returns where a region's objects lie, if it has a bucket. That is always PREFIX/REGION, so regions can share a URL.
func (c *Config) BucketOf(region string) (bucket.Location, bool) {
	location, err := bucket.ParseURL(cmp.Or(c.RegionSettings[region].ObjectStore, c.ObjectStore))
	if err != nil {
		return bucket.Location{}, false // Load lets through no bad URL but the empty one.
	}
	return location.Under(region), true
}

// CacheBytesOf returns a region's memory for pages of segments.
func (c *Config) CacheBytesOf(region string) int {
	if _, hasBucket := c.BucketOf(region); hasBucket {
		return cmp.Or(c.CacheBytes, bucketCacheBytes)
	}
	return cmp.Or(c.CacheBytes, localCacheBytes)
}

func checkObjectStore(url string) error {
	if url == "" {
		return nil
	}
	_, err := bucket.ParseURL(url)
	return err
}

func checkCacheBytes(n int) error {
	if n != 0 && n < leastCacheBytes {
		return fmt.Errorf("give at least %d, or 0 for the default", leastCacheBytes)
	}
	return nil
}
