package backup

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/regions"
)

const (
	// searchEvery is how often the bucket is listed for leftovers, its owner checked, and a manifest stored whether or not
	// anything has changed.
	searchEvery = time.Hour
	// keptManifests leaves one to fall back on.
	keptManifests = 2
	leastPause    = 100 * time.Millisecond
	retryPause    = time.Second
)

var errOvertaken = errors.New("another gateway has stored a manifest")

// Keeper stores a region's manifests, and deletes from its bucket what neither they nor the journals need. One gateway does
// that, but it is safe if several do.
//
// A manifest takes the number after the newest, by a conditional put, and is made once that number has been chosen. Only what
// was garbage before a manifest was stored is deleted after it, so no later one, whoever makes it, can refer to that.
type Keeper struct {
	service *Service
	owner   *Owner
	region  *regions.Region
	every   time.Duration
	tasks   *task.Group
	// currentAt is when the newest manifest last had all that had been acknowledged. It is nil unless this gateway is the keeper.
	currentAt atomic.Pointer[time.Time]
	warnings  rate.Sometimes
	term      *term // nil until the bucket has been read
}

// term is what a keeper knows for as long as no other stores a manifest.
type term struct {
	newest uint64
	// needed is what the newest manifest refers to. It is nil if that cannot be read, and then nothing is deleted.
	needed   map[string]bool
	garbage  map[string]bool
	control  *controlCopy
	stored   position // when the newest was begun
	searchAt time.Time
	searched disturbances
	// A gateway that has just ceased to be the keeper may still be storing parts, so after a change of keeper or gateways they
	// are listed again, at pauses that double up to searchEvery. relistPause is zero once that has ended.
	relistAt    time.Time
	relistPause time.Duration
}

// position changes whenever a manifest would.
type position struct {
	journals         uint64
	catalog, control broker.Seq
}

// Keep starts a Keeper, which stores a manifest often enough for all that is older than flushAfter to be in one.
func (s *Service) Keep(owner *Owner, flushAfter time.Duration) *Keeper {
	k := &Keeper{
		service: s, owner: owner, region: owner.region, every: max(flushAfter/2, leastPause), tasks: task.NewGroup(owner.log),
		warnings: rate.Sometimes{Interval: 30 * time.Second},
	}
	k.tasks.Repeat("the bucket's manifest", nil, k.round)
	return k
}

// Close stops the keeper.
func (k *Keeper) Close() { k.tasks.Stop() }

// Age is how much a restore from the bucket would lose now. Only the gateway that keeps the manifests knows it.
func (k *Keeper) Age() (age time.Duration, known bool) {
	at := k.currentAt.Load()
	if at == nil {
		return 0, false
	}
	return time.Since(*at), true
}

func (k *Keeper) round(ctx context.Context) time.Duration {
	began := time.Now()
	if k.region.Peers.Choose("manifests") != nil {
		k.term = nil
		k.currentAt.Store(nil)
		k.region.Engine.IgnoreBucketGarbage()
		return min(k.every, retryPause)
	}
	// A gateway that starts during an outage cannot ask the bucket how old its manifest is.
	claim := k.owner.claim()
	k.currentAt.CompareAndSwap(nil, new(time.UnixMilli(int64(cmp.Or(claim.ManifestAt, claim.CreatedAt)))))
	// Half a restore is nothing to restore from.
	if k.service.Restoring() || k.region.Bucket.Stats().Away {
		return min(k.every, retryPause)
	}
	err := k.keep(ctx, began)
	if err == nil {
		return k.every - time.Since(began)
	}
	if errors.Is(err, errOvertaken) {
		k.term = nil
	} else if ctx.Err() == nil {
		k.warnings.Do(func() { k.owner.log.Warn("the bucket's manifest is behind", "error", err) })
	}
	// A try that fails late has cost as much as a manifest.
	return min(k.every, max(retryPause, 4*time.Since(began)))
}

func (k *Keeper) keep(ctx context.Context, began time.Time) (err error) {
	if k.term == nil {
		k.term, err = k.beginTerm(ctx)
		if err != nil {
			return err
		}
	}
	t := k.term
	searched, err := k.collectGarbage(ctx)
	if err != nil {
		return err
	}
	// Usage that is not saved now is in a later manifest.
	_ = k.region.Meter.Flush(ctx)
	if err := k.region.Catalog.Sync(ctx); err != nil {
		return err
	}
	now := position{journals: k.region.Engine.Changes(), catalog: k.region.Catalog.Revision(), control: t.control.position(ctx)}
	if now != t.stored || searched || len(t.garbage) > 0 {
		if err := k.owner.reserveManifest(ctx, t.newest+1); err != nil {
			return err
		}
		now.catalog = k.region.Catalog.Revision() // The reservation must not call for yet another manifest.
		if err := k.storeManifest(ctx, began); err != nil {
			return err
		}
		t.stored = now
	}
	k.currentAt.Store(&began)
	return nil
}

func (k *Keeper) beginTerm(ctx context.Context) (*term, error) {
	b := k.region.Bucket
	t := &term{needed: map[string]bool{}, garbage: map[string]bool{}}
	t.control = k.service.newControlCopy(b, t.garbage)
	if k.service.home(k.region.Name + catalogSuffix).Shared() {
		t.relistAfter(k.every)
	}
	numbers, err := k.owner.listManifests(ctx)
	if err != nil {
		return nil, err
	}
	if len(numbers) == 0 {
		return t, nil
	}
	t.newest = numbers[0]
	manifest, err := readObject(ctx, b, manifestKey(t.newest))
	if errors.Is(err, errUnreadable) {
		k.owner.log.Error("the bucket's newest manifest is damaged; storing a new one", "error", err)
		t.needed = nil
		return t, nil
	}
	if err != nil {
		return nil, err
	}
	t.needed = manifest.references()
	k.currentAt.Store(new(time.UnixMilli(int64(manifest.CreatedAt))))
	return t, nil
}

func (k *Keeper) storeManifest(ctx context.Context, began time.Time) error {
	t, b := k.term, k.region.Bucket
	data, needed, err := k.service.makeManifest(ctx, k.region, t.control)
	if err != nil {
		return err
	}
	// A restore that has begun meanwhile may have shown in it by halves.
	if k.service.Restoring() {
		return errOvertaken
	}
	err = b.Create(ctx, manifestKey(t.newest+1), data)
	if errors.Is(err, bucket.ErrExists) {
		return errOvertaken
	}
	if err != nil {
		return err
	}
	// The number may have been free only because this gateway was paused until that manifest had been deleted.
	numbers, err := listManifests(ctx, b)
	if err != nil {
		return err
	}
	if len(numbers) == 0 || numbers[0] != t.newest+1 {
		return errOvertaken
	}
	k.currentAt.Store(&began)

	neededBefore := t.needed
	t.newest, t.needed = numbers[0], needed
	var doomed []string
	for key := range t.garbage {
		if needed[key] {
			delete(t.garbage, key) // A repair has brought it back into use.
		} else if neededBefore != nil && !neededBefore[key] {
			doomed = append(doomed, key)
		}
	}
	for key := range neededBefore {
		if strings.HasPrefix(key, partsFolder) && !needed[key] {
			t.garbage[key] = true
		}
	}
	for _, number := range numbers[min(keptManifests, len(numbers)):] {
		doomed = append(doomed, manifestKey(number))
	}
	if err := b.Delete(ctx, doomed...); err != nil {
		return err
	}
	for _, key := range doomed {
		delete(t.garbage, key)
	}
	return nil
}
