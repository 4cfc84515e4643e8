package backup

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/internal/task"
)

const rotationPoll = 500 * time.Millisecond

// RotateMasterKey puts the control store under the current master key, and returns once no manifest of a region that is served
// here is under the old one.
func (s *Service) RotateMasterKey(ctx context.Context) (api.Rotation, error) {
	rotated, err := s.cfg.Tenancy.RotateMasterKey(ctx)
	if err != nil {
		return api.Rotation{}, err
	}
	for _, region := range s.cfg.Regions.All() {
		if region.Bucket == nil {
			continue
		}
		if err := s.dropOldManifests(ctx, region.Bucket); err != nil {
			return api.Rotation{}, api.Errorf(api.Unavailable, "the store is under the new key, but the bucket of region %s is not yet: %s; "+
				"try again", region.Name, causeOf(err))
		}
	}
	return api.Rotation{Rotated: rotated}, nil
}

// dropOldManifests waits for the keeper to store one with the new lock, which it does at its next round, and deletes the others.
func (s *Service) dropOldManifests(ctx context.Context, b *bucket.Bucket) error {
	for {
		current, old, err := s.sortManifests(ctx, b)
		if err != nil {
			return err
		}
		if current > 0 {
			return b.Delete(ctx, old...)
		}
		if err := task.Sleep(ctx, rotationPoll); err != nil {
			return err
		}
	}
}

// sortManifests counts those that are under the current master key, and returns the keys of those that are under another.
func (s *Service) sortManifests(ctx context.Context, b *bucket.Bucket) (current int, old []string, err error) {
	numbers, err := listManifests(ctx, b)
	if err != nil {
		return 0, nil, err
	}
	for _, number := range numbers {
		manifest, err := readObject(ctx, b, manifestKey(number))
		if errors.Is(err, errUnreadable) {
			continue // The keeper has just deleted it, or will.
		}
		if err != nil {
			return 0, nil, err
		}
		isCurrent := false
		err = manifest.entries(controlTable, func(key string, value []byte) error {
			if key == lockKey {
				_, isCurrent, _ = s.cfg.Tenancy.AdoptLock(value) // One that neither key opens is not current either.
			}
			return nil
		})
		switch {
		case err != nil:
			return 0, nil, err
		case isCurrent:
			current++
		case current > 0:
			old = append(old, manifestKey(number))
		}
	}
	return current, old, nil
}
