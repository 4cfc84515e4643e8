package journal

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/record"
)

// RepairKeyless returns the records whose tenant's data key has been lost with part of the catalog. With accept it removes them,
// as retention would: nothing can open them again, and their journal could never be flushed past them.
//
// It must come before the catalog's loss is accepted, since a missing key then counts as never made.
func (e *Engine) RepairKeyless(ctx context.Context, accept bool) ([]state.Loss, error) {
	var losses []state.Loss
	for _, j := range e.all() {
		more, err := j.repairKeyless(ctx, accept)
		if err != nil {
			return nil, fmt.Errorf("journal %d: %w", j.number, err)
		}
		losses = append(losses, more...)
	}
	return losses, nil
}

func (j *journal) repairKeyless(ctx context.Context, accept bool) (losses []state.Loss, err error) {
	if err := j.syncs.Do(ctx); isDamage(err) {
		return nil, nil // It takes no requests, so repairEnd sees to them.
	} else if err != nil {
		return nil, err
	}
	cfg := &j.engine.cfg
	keyless := map[string]*state.Topic{}
	j.read(func(s *state.State) {
		for id, t := range s.Topics {
			if j.mayBeKeyless(s, id) {
				keyless[id] = t.Clone()
			}
		}
	})
	for _, id := range slices.Sorted(maps.Keys(keyless)) {
		isLost, err := cfg.Keys.IsLost(ctx, keyless[id].Tenant)
		if err != nil {
			return nil, err
		}
		if !isLost {
			continue
		}
		trim, more := trimSealed(id, keyless[id])
		losses = append(losses, more...)
		if !accept {
			continue
		}
		if _, err := j.submit(ctx, trim); err != nil {
			return nil, err
		}
	}
	return losses, nil
}

// dropKeyless is RepairKeyless for a copy of the state of a journal that has lost its end.
func (j *journal) dropKeyless(ctx context.Context, s *state.State) (losses []state.Loss, err error) {
	cfg := &j.engine.cfg
	if err := cfg.Topics.Sync(ctx); err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(s.Topics)) {
		if !j.mayBeKeyless(s, id) {
			continue
		}
		trim, more := trimSealed(id, s.Topics[id])
		s.Trim(trim)
		losses = append(losses, more...)
	}
	return losses, nil
}

// mayBeKeyless reports whether a topic has records, and this gateway knows no key for them. A topic that the catalog lacks too may be
// one that is being restored, whose key is yet to come. Its records are all in segments then, where they hold nothing up.
func (j *journal) mayBeKeyless(s *state.State, id string) bool {
	cfg, t := &j.engine.cfg, s.Topics[id]
	_, known := cfg.Topics.Find(id)
	return t.Bytes > 0 && !cfg.Keys.Has(t.Tenant) && (known || s.TailTopics[id])
}

// trimSealed returns the request that empties each partition of a topic that has sealed records, and what that removes.
func trimSealed(id string, t *state.Topic) (trim *state.Trim, losses []state.Loss) {
	trim = &state.Trim{Topic: id}
	for i := range t.Partitions {
		key := log.Key{Topic: id, Partition: record.PartitionID(i + 1)}
		p := t.Partition(key.Partition)
		if max(p.Start, p.Format1End) >= p.End {
			continue
		}
		trim.Cuts = append(trim.Cuts, state.Cut{Partition: key.Partition, Offset: p.End, Bytes: p.EndBytes, Time: p.Newest})
		losses = append(losses, state.Loss{Key: key, From: p.Start, To: p.End})
	}
	return trim, losses
}
