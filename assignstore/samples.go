package assignstore

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

func samplesKey(group string) string { return groupKey(group) + ":samples" }

// PutSample stores a group's sample for a time, in place of any that another gateway has stored for it. It drops those older than keep.
func (l *Leases) PutSample(ctx context.Context, group string, at time.Time, keep time.Duration, sample []byte) error {
	key, second := samplesKey(group), strconv.FormatInt(at.Unix(), 10)
	_, err := l.redis.TxPipelined(ctx, func(p redis.Pipeliner) error {
		return errors.Join(
			p.ZRemRangeByScore(ctx, key, "-inf", strconv.FormatInt(at.Add(-keep).Unix(), 10)).Err(),
			p.ZRemRangeByScore(ctx, key, second, second).Err(),
			p.ZAdd(ctx, key, redis.Z{Score: float64(at.Unix()), Member: sample}).Err(),
			p.Expire(ctx, key, keep).Err(),
		)
	})
	return unavailable(err)
}

// Samples returns a group's samples, oldest first.
func (l *Leases) Samples(ctx context.Context, group string) ([]string, error) {
	samples, err := l.redis.ZRange(ctx, samplesKey(group), 0, -1).Result()
	return samples, unavailable(err)
}
