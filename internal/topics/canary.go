package topics

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// Canary says which records go to a topic's canary partitions, beside those whose request asks for it.
type Canary struct {
	Percent float64 `json:"percent,omitempty"`
	When    string  `json:"when,omitempty"`
}

// SetCanary replaces a topic's canary settings. Repeating it changes nothing.
func (s *Service) SetCanary(ctx context.Context, t *Topic, settings api.CanarySettings) (*Topic, error) {
	switch {
	case settings.Percent < 0 || settings.Percent > 100:
		return nil, api.Errorf(api.InvalidArgument, "percent is %v; give 0 to 100", settings.Percent)
	case settings.Add < 0 || settings.Add >= MaxPartitions:
		return nil, api.Errorf(api.InvalidArgument, "add is %d; give 0 to %d", settings.Add, MaxPartitions-1)
	case settings.Add == 0 && len(settings.Partitions) == 0:
		return nil, api.Errorf(api.InvalidArgument, "a canary needs a partition; give partitions or add, or use DELETE to end it")
	}
	if _, err := s.filters.Compile(settings.When); err != nil {
		return nil, err
	}
	return s.reroute(ctx, t, func(t *Topic) (*Change, error) {
		return t.setCanary(&Canary{Percent: settings.Percent, When: strings.TrimSpace(settings.When)}, settings.Partitions, settings.Add)
	})
}

// EndCanary gives all of a topic's partitions to the default lane. Those that were added for the canary become read-only.
func (s *Service) EndCanary(ctx context.Context, t *Topic) (*Topic, error) {
	return s.reroute(ctx, t, func(t *Topic) (*Change, error) { return t.setCanary(nil, nil, 0) })
}

func (t *Topic) setCanary(canary *Canary, marked []record.PartitionID, add int) (*Change, error) {
	for _, id := range marked {
		if err := t.checkWritable(id); err != nil {
			return nil, err
		}
	}
	next := t.successor()
	next.Canary = canary
	for i := range next.Partitions {
		p := &next.Partitions[i]
		switch {
		case !p.Added:
			p.Canary = slices.Contains(marked, p.ID)
		case p.ReadOnly:
		case add > 0 || slices.Contains(marked, p.ID):
			add--
		default:
			p.ReadOnly = true // It stays in the canary lane, which may have records to read in it.
		}
		if canary == nil || !p.Canary {
			p.Canary, p.CanaryFrom = false, 0
		}
	}
	for range add {
		if _, err := next.add(Partition{Added: true, Canary: true}); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(next.Ring, func(id record.PartitionID) bool { return !next.Partition(id).Canary }) {
		return nil, api.Errorf(api.InvalidArgument, "partitions leaves topic %q no default partition; name fewer, or use add", t.Name)
	}
	if reflect.DeepEqual(next.Canary, t.Canary) && reflect.DeepEqual(next.Partitions, t.Partitions) {
		return nil, nil
	}
	return &Change{Next: next}, nil
}

func (t *Topic) describeCanary() *api.CanarySettings {
	if t.Canary == nil {
		return nil
	}
	view := &api.CanarySettings{Partitions: []record.PartitionID{}, Percent: t.Canary.Percent, When: t.Canary.When}
	for _, p := range t.Partitions {
		switch {
		case !p.Canary || p.ReadOnly:
		case p.Added:
			view.Add++
		default:
			view.Partitions = append(view.Partitions, p.ID)
		}
	}
	return view
}
