// Package quota holds tenants to their rates, across a region's gateways.
//
// Each rate is a token bucket in Redis that holds one second's worth and may run into debt. A gateway spends from its own
// copy, and syncs with Redis once it has spent a tenth of a second's worth, so round trips follow the rate and not the
// requests. While Redis is out of reach each gateway allows its share of the rate.
package quota

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/api"
)

// Rate is one of a tenant's rate quotas, by its name in the API.
type Rate string

// The rates.
const (
	WriteBytes Rate = "write_bytes_per_second"
	ReadBytes  Rate = "read_bytes_per_second"
	Requests   Rate = "requests_per_second"
)

const (
	syncShare         = 0.1                    // of a second's worth
	syncEvery         = 250 * time.Millisecond // while a bucket is in use
	syncTimeout       = 250 * time.Millisecond
	dropUnsyncedAfter = 2 * time.Second // of idleness, in which the bucket has made good what was left unsynced
	retryAfter        = time.Second     // a failed sync
	forgetAfter       = time.Minute
)

// syncScript takes the rate and what was spent, and returns the level. Run twice it charges twice, at most a tenth of
// a second's worth and one request.
var syncScript = redis.NewScript(`
local clock = redis.call('TIME')
local now, rate = clock[1] + clock[2] / 1000000, tonumber(ARGV[1])
local got = redis.call('HMGET', KEYS[1], 'level', 'at')
local level = math.min(rate, (tonumber(got[1] or rate)) + math.max(now - tonumber(got[2] or now), 0) * rate) - ARGV[2]
redis.call('HSET', KEYS[1], 'level', string.format('%.3f', level), 'at', string.format('%.6f', now))
redis.call('EXPIRE', KEYS[1], string.format('%.0f', 60 + math.max(-level, 0) / rate))
return string.format('%.3f', level)
`)

// Limiter is one region's rate quotas on one gateway.
type Limiter struct {
	redis    redis.UniversalClient
	region   string
	gateways func() int

	mu      sync.Mutex
	buckets map[bucketKey]*bucket
	swept   time.Time
}

type bucketKey struct {
	tenant string
	rate   Rate
}

// New returns a limiter. gateways counts the region's live gateways, this one included.
func New(client redis.UniversalClient, region string, gateways func() int) *Limiter {
	return &Limiter{redis: client, region: region, gateways: gateways, buckets: map[bucketKey]*bucket{}}
}

// bucket is this gateway's copy of one in Redis.
type bucket struct {
	mu       sync.Mutex
	level    float64
	at       time.Time // when level was worked out
	unsynced float64
	syncAt   time.Time
	offline  bool // whether the last sync failed
}

// Take spends n if the bucket is not empty, and otherwise fails with rate_limited. So a request of any size gets
// through in the end, and n may be zero where the size is not known yet. A limit of zero is none.
func (l *Limiter) Take(ctx context.Context, tenantID string, rate Rate, limit, n int64) error {
	return l.spend(ctx, bucketKey{tenantID, rate}, float64(limit), float64(n), true)
}

// Charge spends n, for work that is already done.
func (l *Limiter) Charge(ctx context.Context, tenantID string, rate Rate, limit, n int64) {
	_ = l.spend(ctx, bucketKey{tenantID, rate}, float64(limit), float64(n), false) // Only a check can fail.
}

func (l *Limiter) spend(ctx context.Context, key bucketKey, limit, n float64, check bool) error {
	if limit <= 0 {
		return nil
	}
	b := l.bucket(key, limit)
	b.mu.Lock()
	defer b.mu.Unlock()
	now, perSecond := time.Now(), limit
	if b.offline {
		perSecond /= float64(l.gateways())
	}
	if now.Sub(b.at) > dropUnsyncedAfter {
		b.unsynced = 0
	}
	b.level, b.at = min(max(perSecond, 1), b.level+now.Sub(b.at).Seconds()*perSecond), now
	if now.After(b.syncAt) {
		l.syncWithRedis(ctx, key, b, limit)
	}
	if check && b.level < 1 {
		refusal := api.Errorf(api.RateLimited, "the tenant is over its %s of %.0f in region %s; slow down", key.rate, limit, l.region)
		refusal.RetryAfter = time.Duration(min((1-b.level)/perSecond, 24*3600) * float64(time.Second))
		return refusal
	}
	b.level -= n
	b.unsynced += n
	if b.unsynced >= limit*syncShare && !b.offline {
		l.syncWithRedis(ctx, key, b, limit)
	}
	return nil
}

func (l *Limiter) syncWithRedis(ctx context.Context, key bucketKey, b *bucket, limit float64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), syncTimeout)
	defer cancel()
	name := "weir:quota:" + l.region + ":" + key.tenant + ":" + string(key.rate)
	// What was spent while Redis was away has been waited for here, all but what this gateway's share is short of.
	if b.offline {
		b.unsynced = max(limit/float64(l.gateways())-b.level, 0)
	}
	level, err := syncScript.Run(ctx, l.redis, []string{name}, decimal(limit), decimal(b.unsynced)).Float64()
	b.offline = err != nil
	if b.offline {
		b.syncAt = time.Now().Add(retryAfter)
		return
	}
	b.level, b.at, b.unsynced, b.syncAt = level, time.Now(), 0, time.Now().Add(syncEvery)
}

func decimal(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func (l *Limiter) bucket(key bucketKey, limit float64) *bucket {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if now.Sub(l.swept) > forgetAfter {
		l.swept = now
		for key, b := range l.buckets {
			if b.mu.TryLock() {
				if now.Sub(b.at) > forgetAfter {
					delete(l.buckets, key)
				}
				b.mu.Unlock()
			}
		}
	}
	if l.buckets[key] == nil {
		l.buckets[key] = &bucket{level: limit, at: now}
	}
	return l.buckets[key]
}
