package backup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/regions"
)

const manifestsFolder = "manifests/"

// manifestKey pads the number, so that the newest manifest is the last of a listing.
func manifestKey(number uint64) string { return fmt.Sprintf("%s%020d", manifestsFolder, number) }

// listManifests returns their numbers, the newest first.
func listManifests(ctx context.Context, b *bucket.Bucket) (numbers []uint64, err error) {
	objects, err := b.List(ctx, manifestsFolder)
	for _, object := range slices.Backward(objects) {
		if number, notOne := strconv.ParseUint(strings.TrimPrefix(object.Key, manifestsFolder), 10, 64); notOne == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

// errUnreadable is the cause when a manifest, or a part of one, is missing or altered.
var errUnreadable = errors.New("it is missing or damaged")

// readObject reads a manifest, or a part of one.
func readObject(ctx context.Context, b *bucket.Bucket, key string) (*reader, error) {
	data, err := b.Get(ctx, key)
	if errors.Is(err, bucket.ErrNotFound) {
		return nil, fmt.Errorf("%s: %w", key, errUnreadable)
	}
	if err != nil {
		return nil, err
	}
	r, err := newReader(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w (%s)", key, errUnreadable, err.Error())
	}
	return r, nil
}

// references returns the keys of the other objects that a manifest needs.
func (c *contents) references() map[string]bool {
	keys := map[string]bool{}
	for _, stored := range c.stored {
		keys[stored.key()] = true
	}
	for _, key := range c.parts {
		keys[key] = true
	}
	return keys
}

// makeManifest returns an archive of one region and the control store, with all that was acknowledged before the call.
//
// It holds the records that are still only in the journals, and refers to the others. So its checkpoints and routings go with
// its records exactly, as a backup's do, however far the last flush had got.
func (s *Service) makeManifest(
	ctx context.Context, region *regions.Region, control *controlCopy,
) (data []byte, references map[string]bool, err error) {
	var out bytes.Buffer
	a := newWriter(&out)
	manifest := Manifest{Version: version, ID: uuid.NewString(), CreatedAt: record.Now(), Regions: []string{region.Name}}
	if err := a.json(manifestFrame, manifest); err != nil {
		return nil, nil, err
	}
	docs, err := s.readCatalog(ctx, region.Name+catalogSuffix)
	if err != nil {
		return nil, nil, err
	}
	if err := control.update(ctx); err != nil {
		return nil, nil, err
	}
	references = map[string]bool{}
	refer := func(ctx context.Context, number int, export *journal.Export) error {
		segments, err := export.PackForBucket(ctx, a.putSegment)
		for _, one := range segments {
			stored := storedSegment{region: region.Name, journal: number, NewSegment: one}
			references[stored.key()] = true
			err = cmp.Or(err, a.stored(stored))
		}
		return err
	}
	if err := s.exportRegion(ctx, a, region, docs, refer); err != nil {
		return nil, nil, err
	}
	if err := a.table(region.Name+catalogSuffix, docs); err != nil {
		return nil, nil, err
	}
	if err := control.write(a, references); err != nil {
		return nil, nil, err
	}
	if err := a.finish(); err != nil {
		return nil, nil, err
	}
	return out.Bytes(), references, nil
}
