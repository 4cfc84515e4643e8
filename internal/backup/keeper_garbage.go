package backup

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"
)

// disturbances changes when something may have been left behind in the bucket.
type disturbances struct {
	failures uint64
	gateways string
}

// collectGarbage adds to the term's, and reports whether it has listed the bucket.
func (k *Keeper) collectGarbage(ctx context.Context) (searched bool, err error) {
	t, b := k.term, k.region.Bucket
	now := disturbances{gateways: strings.Join(slices.Sorted(slices.Values(k.region.Peers.Others())), " ")}
	for operation, count := range b.Stats().Failures {
		if operation == "put" || operation == "delete" {
			now.failures += count
		}
	}
	search := now != t.searched || time.Now().After(t.searchAt)
	if search {
		if err := k.owner.check(ctx); err != nil {
			return false, err
		}
		if err := k.collectParts(ctx); err != nil {
			return false, err
		}
		if now.gateways != t.searched.gateways {
			t.relistAfter(k.every)
		}
		t.searched, t.searchAt = now, time.Now().Add(searchEvery)
	} else if t.relistPause > 0 && time.Now().After(t.relistAt) {
		if err := k.collectParts(ctx); err != nil {
			return false, err
		}
		t.relistAfter(2 * t.relistPause)
	}
	keys, err := k.region.Engine.BucketGarbage(ctx, search)
	for _, key := range keys {
		t.garbage[key] = true
	}
	return search, err
}

func (t *term) relistAfter(pause time.Duration) {
	if pause >= searchEvery {
		pause = 0
	}
	t.relistAt, t.relistPause = time.Now().Add(pause), pause
}

// collectParts takes the parts that no copy has for garbage, and begins a new copy if one of its own is missing.
func (k *Keeper) collectParts(ctx context.Context) error {
	t, b := k.term, k.region.Bucket
	objects, err := b.List(ctx, partsFolder)
	if err != nil {
		return err
	}
	unused := map[string]bool{}
	for _, object := range objects {
		unused[object.Key] = true
	}
	for _, key := range t.control.parts() {
		if !unused[key] {
			k.owner.log.Error("a part of the bucket's copy of the control store is missing; storing a new copy", "key", key)
			t.control = k.service.newControlCopy(b, t.garbage)
		}
		delete(unused, key)
	}
	maps.Copy(t.garbage, unused)
	return nil
}
