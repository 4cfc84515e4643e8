package topics

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/weir/weir/internal/store/peers"
)

const upkeepEvery = time.Second

// janitor splits hot partitions, and finishes changes of routing that were left half done. Gateways share the topics out,
// though every step is safe for several to take at once.
type janitor struct {
	service *Service
	peers   *peers.Set
	// watched are the topics that have an auto_split or an unfinished change. No other is looked at.
	watched map[string]*writeRates

	mu      sync.Mutex
	changed map[string]bool
}

func newJanitor(s *Service, gateways *peers.Set) *janitor {
	j := &janitor{service: s, peers: gateways, watched: map[string]*writeRates{}, changed: map[string]bool{}}
	s.dir.OnChange(j.noteChange)
	for _, t := range s.dir.topics.All() {
		j.noteChange(t.ID)
	}
	return j
}

func (j *janitor) noteChange(topicID string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.changed[topicID] = true
}

func (j *janitor) takeChanged() map[string]bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	changed := j.changed
	j.changed = map[string]bool{}
	return changed
}

func (j *janitor) round(ctx context.Context) {
	s := j.service
	for id := range j.takeChanged() {
		if j.watched[id] == nil {
			j.watched[id] = &writeRates{}
		}
	}
	var err error
	for id, rates := range j.watched {
		t := s.dir.topics.Get(id)
		if t == nil {
			s.unkeyed.Delete(id)
		}
		if t == nil || t.Change == nil && t.AutoSplit == nil {
			delete(j.watched, id)
			continue
		}
		if j.peers.Choose(id) != nil {
			*rates = writeRates{}
			continue
		}
		if t.Change != nil {
			err = cmp.Or(err, s.finishChange(ctx, t))
		} else {
			err = cmp.Or(err, s.splitHot(ctx, t, rates))
		}
	}
	if err != nil && ctx.Err() == nil {
		s.logger.Warn("the upkeep of topics is behind", "error", err)
	}
}
