package topics

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/store/peers"
)

const (
	upkeepEvery = time.Second
	sweepEvery  = time.Minute
)

// janitor does the upkeep of topics. Gateways share the topics out, though every step is safe for several to take at once.
type janitor struct {
	service *Service
	peers   *peers.Set
	swept   time.Time
	rates   map[log.Key]*writeRate // of the partitions that may be split
}

func newJanitor(s *Service, gateways *peers.Set) *janitor {
	return &janitor{service: s, peers: gateways, rates: map[log.Key]*writeRate{}}
}

func (j *janitor) round(ctx context.Context) {
	s := j.service
	var err error
	if time.Since(j.swept) > sweepEvery {
		j.swept = time.Now()
		j.forgetDeleted()
		err = s.log.DropDeleted(ctx)
	}
	for _, t := range s.dir.topics.All() {
		err = cmp.Or(err, j.splitHot(ctx, t))
		if j.peers.Choose(t.ID) != nil {
			continue
		}
		if t.Change != nil {
			err = cmp.Or(err, s.finishChange(ctx, t))
		}
		err = cmp.Or(err, s.applyRetention(ctx, t))
	}
	if err != nil && ctx.Err() == nil {
		s.logger.Warn("the upkeep of topics is behind", "error", err)
	}
}

func (j *janitor) forgetDeleted() {
	s := j.service
	maps.DeleteFunc(j.rates, func(key log.Key, _ *writeRate) bool { return s.dir.Deleted(key.Topic) })
	for topicID := range s.unkeyed.Range {
		if s.dir.Deleted(topicID.(string)) {
			s.unkeyed.Delete(topicID)
		}
	}
}
