package topics

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// Change is a change of routing that has been decided and is not yet in force. It takes three steps: record this, mark the
// topic with the new version, and publish the new routing. Between the last two the topic takes no records, so every
// gateway that finishes the change finds the same offsets.
type Change struct {
	Next *Routing `json:"next"` // less the offsets that the mark will fix
}

var (
	errUnfinished = errors.New("another change of routing is under way")
	errNoChange   = errors.New("nothing to change")
)

// OnReroute sets what to call once this gateway has published a topic's new routing. Call it before serving.
func (s *Service) OnReroute(fn func(context.Context, *Topic)) { s.rerouted.Store(&fn) }

// reroute carries out the change that decide makes of the topic as it then stands. A nil change is none.
func (s *Service) reroute(ctx context.Context, t *Topic, decide func(*Topic) (*Change, error)) (*Topic, error) {
	ctx = context.WithoutCancel(ctx)
	for range maxReroutes {
		_, err := s.dir.update(ctx, t, func(t *Topic) (err error) {
			if t.Change != nil {
				return errUnfinished
			}
			if err := t.CheckIfMatch(ctx); err != nil {
				return err
			}
			t.Change, err = decide(t)
			if err == nil && t.Change == nil {
				return errNoChange
			}
			if err == nil && t.Change.Next.Writable() > t.Writable() {
				return s.dir.checkPartitions(t, t.Change.Next.Writable())
			}
			return err
		})
		if err != nil && !errors.Is(err, errUnfinished) && !errors.Is(err, errNoChange) {
			return nil, err
		}
		current, finishErr := s.latest(ctx, t)
		if err == nil && api.CodeOf(finishErr) == api.Unavailable {
			return nil, api.Errorf(api.Unavailable, "the change is recorded, and will finish by itself once the log store "+
				"answers; look at the topic before you repeat it").Because(finishErr)
		}
		if finishErr != nil || !errors.Is(err, errUnfinished) {
			return current, finishErr
		}
	}
	return nil, errRoutingChurn()
}

// maxReroutes bounds how often one call starts over because the routing changed under it.
const maxReroutes = 16

func errRoutingChurn() error {
	return api.Errorf(api.Unavailable, "the topic's routing keeps changing; try again")
}

// latest returns the topic as it is now, having finished any change that was under way.
func (s *Service) latest(ctx context.Context, t *Topic) (*Topic, error) {
	if err := s.dir.catalog.Sync(ctx); err != nil {
		return nil, err
	}
	current := s.dir.topics.Get(t.ID)
	if current != nil && current.Change != nil {
		if err := s.finishChange(ctx, current); err != nil {
			return nil, err
		}
		current = s.dir.topics.Get(t.ID)
	}
	if current == nil {
		return nil, log.ErrTopicGone()
	}
	return current, nil
}

func (s *Service) finishChange(ctx context.Context, t *Topic) error {
	change := t.Change
	ends, err := s.log.MarkRouting(ctx, t.ID, change.Next.Version, len(change.Next.Partitions))
	if err != nil {
		return err
	}
	published, err := s.dir.update(ctx, t, func(t *Topic) error {
		if t.Version >= change.Next.Version {
			return errNoChange // Another gateway finished it, and records may have come since.
		}
		t.Routing, t.Change = change.fix(ends), nil
		return nil
	})
	if errors.Is(err, errNoChange) {
		return nil
	}
	if fn := s.rerouted.Load(); err == nil && fn != nil {
		// Writers may be waiting for this call, and should not wait for the groups as well.
		s.tasks.Go("telling of a new routing", func(ctx context.Context) { (*fn)(ctx, published) })
	}
	return err
}

// fix fills in the offsets at which the change takes effect. ends has those of all its partitions.
func (c *Change) fix(ends []record.Offset) Routing {
	r := *c.Next.successor()
	r.Version = c.Next.Version
	end := func(id record.PartitionID) record.Offset { return ends[id-1] }
	for i := range r.Partitions {
		p := &r.Partitions[i]
		if p.ReadOnly && p.Final == 0 {
			p.Final = end(p.ID)
		}
		if p.Canary && p.CanaryFrom == 0 {
			p.CanaryFrom = end(p.ID)
		}
		for j := range p.Barriers {
			if b := &p.Barriers[j]; b.Version == r.Version {
				b.From, b.Until = end(p.ID), end(b.After)
			}
		}
	}
	return r
}
