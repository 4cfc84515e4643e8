package backup

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/regions"
)

const ownerKey = "owner"

// claim is the document by which a region knows that it has a bucket. Backups leave it out, so a restored deployment is
// another owner.
type claim struct {
	catalog.Entry
	Owner string `json:"owner"` // random
	// Location is set once the owner object there has been seen to be this region's.
	Location string `json:"location,omitempty"`
	// Manifest is the highest number that the region may have stored one under. A higher one is from another copy of its disks.
	Manifest   uint64        `json:"manifest,omitempty"`
	ManifestAt record.Millis `json:"manifest_at,omitempty"` // when that number was first tried
}

// ownerObject is the first object under a region's prefix.
type ownerObject struct {
	Owner    string `json:"owner"`
	Checksum uint32 `json:"checksum"` // of Owner, so that damage does not pass for another deployment
}

// Owner is a region's hold on its prefix.
type Owner struct {
	region *regions.Region
	claims *catalog.Table[claim, *claim]
	log    *slog.Logger
}

// Own makes sure that a region's prefix is its own, and takes it if it is unused. It fails for a region that has had a bucket
// and is now given none. The region needs only its Name, Catalog and Bucket so far.
//
// A bucket that is away does not fail it once the prefix has been taken, since a gateway must be able to restart meanwhile.
func Own(ctx context.Context, region *regions.Region, log *slog.Logger) (*Owner, error) {
	claims, err := catalog.NewTable[claim](region.Catalog, bucketKind)
	if err != nil {
		return nil, err
	}
	o := &Owner{region: region, claims: claims, log: log}
	taken := o.claim().Location
	if region.Bucket == nil && taken != "" {
		return nil, fmt.Errorf("its segments are in %s; give the --object-store that it had", taken)
	}
	if region.Bucket == nil {
		return o, nil
	}
	err = region.Catalog.Change(ctx, func() (catalog.Write, error) {
		if claims.Get(ownerKey) != nil {
			return catalog.Write{}, nil
		}
		return claims.Put(&claim{Entry: catalog.Entry{ID: ownerKey, CreatedAt: record.Now()}, Owner: rand.Text()}), nil
	})
	if err != nil {
		return nil, err
	}

	location := region.Bucket.Location().String()
	err = region.Bucket.Check(ctx)
	if err == nil {
		err = o.check(ctx)
	}
	if err == nil {
		_, err = o.listManifests(ctx)
	}
	isAway := api.CodeOf(err) == api.Unavailable && !errors.Is(err, bucket.ErrRefused)
	if isAway && taken == location {
		log.Warn("the bucket is away; starting without it", "error", err)
		return o, nil
	}
	if err != nil {
		// As plain text, since a start waits out whatever is unavailable.
		return nil, fmt.Errorf("object-store: %s", causeOf(err))
	}
	return o, region.Catalog.Change(ctx, func() (catalog.Write, error) {
		c := o.claim()
		if c.Location == location {
			return catalog.Write{}, nil
		}
		c.Location = location
		return claims.Put(&c), nil
	})
}

// causeOf is for the operator, who is told what a bucket's errors keep from tenants.
func causeOf(err error) string {
	if e, is := errors.AsType[*api.Error](err); is && e.Cause != nil {
		return e.Cause.Error()
	}
	return err.Error()
}

func (o *Owner) claim() claim {
	if c := o.claims.Get(ownerKey); c != nil {
		return *c
	}
	return claim{}
}

// check fails unless the owner object is this region's. It stores one where that takes nothing from another deployment.
func (o *Owner) check(ctx context.Context) error {
	b, c := o.region.Bucket, o.claim()
	own, err := json.Marshal(ownerObject{Owner: c.Owner, Checksum: segment.Checksum([]byte(c.Owner))})
	if err != nil {
		return err
	}
	data, err := b.Get(ctx, ownerKey)
	if c.Location == "" && errors.Is(err, bucket.ErrNotFound) {
		data, err = o.take(ctx, own)
	}
	if err != nil && !errors.Is(err, bucket.ErrNotFound) {
		return err
	}
	var found ownerObject
	readable := json.Unmarshal(data, &found) == nil && found.Owner != "" && found.Checksum == segment.Checksum([]byte(found.Owner))
	switch {
	case readable && found.Owner == c.Owner:
		return nil
	case readable || c.Location == "":
		return fmt.Errorf("%s is another deployment's; give an unused prefix, and weir restore --from can then copy from this one", b.Location())
	case c.Location != b.Location().String():
		return fmt.Errorf("this region's segments are in %s; give that, or copy all of its objects here first", c.Location)
	}
	o.log.Error("the bucket's owner object is missing or damaged; storing it again")
	return b.Put(ctx, ownerKey, own)
}

// listManifests fails if the bucket is further on than the region. A copy of the disks has the same owner, and would otherwise take
// all that has been stored since it was made for garbage.
func (o *Owner) listManifests(ctx context.Context) (numbers []uint64, err error) {
	numbers, err = listManifests(ctx, o.region.Bucket)
	if err != nil || len(numbers) == 0 {
		return nil, err
	}
	var behind bool
	err = o.region.Catalog.Change(ctx, func() (catalog.Write, error) {
		c := o.claim()
		behind = c.Manifest < numbers[0]
		if !behind {
			return catalog.Write{}, nil
		}
		return o.claims.Put(&c), nil // Only a write proves that the claim is current.
	})
	if err == nil && behind {
		err = fmt.Errorf("%s is newer than this data, which must be an earlier copy of the deployment's; "+
			"start with empty data and an unused prefix, and run weir restore --from", o.region.Bucket.Location())
	}
	return numbers, err
}

// reserveManifest must come before a manifest is stored under that number.
func (o *Owner) reserveManifest(ctx context.Context, number uint64) error {
	return o.region.Catalog.Change(ctx, func() (catalog.Write, error) {
		c := o.claim()
		if c.Manifest >= number {
			return catalog.Write{}, nil
		}
		c.Manifest, c.ManifestAt = number, record.Now()
		return o.claims.Put(&c), nil
	})
}

// take stores the owner object if the prefix is empty, and returns the one that is then there.
func (o *Owner) take(ctx context.Context, own []byte) ([]byte, error) {
	b := o.region.Bucket
	objects, err := b.List(ctx, "")
	if err == nil && len(objects) == 0 {
		err = b.Create(ctx, ownerKey, own)
	}
	if err != nil && !errors.Is(err, bucket.ErrExists) {
		return nil, err
	}
	return b.Get(ctx, ownerKey)
}
