package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/regions"
)

// source is a region of another deployment's bucket, which is only read.
type source struct {
	bucket *bucket.Bucket // at the region's prefix
	target *regions.Region

	// These are of the newest manifest that could be read whole.
	number   uint64
	manifest *reader
	parts    []*reader
	fallback string // says why a newer one was passed over
}

func errSource(cause error) error {
	code := api.Unavailable
	if errors.Is(cause, bucket.ErrRefused) {
		code = api.InvalidArgument
	}
	return api.Errorf(code, "the source cannot be read: %s", causeOf(cause))
}

// openSources finds the regions to restore. The caller closes their buckets, whether or not it fails.
func (s *Service) openSources(ctx context.Context, request api.RestoreRequest) (sources []*source, err error) {
	root, err := bucket.ParseURL(request.From)
	if err != nil {
		return nil, api.Errorf(api.InvalidArgument, "from: %s", err)
	}
	found, err := s.findRegions(ctx, root)
	if err != nil {
		return nil, err
	}
	targets, err := s.chooseTargets(slices.Sorted(maps.Keys(found)), request.Regions)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(targets)) {
		target := targets[name]
		if target.Bucket != nil && target.Bucket.Location() == found[name] {
			return sources, api.Errorf(api.Conflict, "%s is this deployment's own prefix; give the other deployment's", root)
		}
		b, err := bucket.Open(found[name], s.cfg.Log)
		if err != nil {
			return sources, errSource(err)
		}
		sources = append(sources, &source{bucket: b, target: target})
	}
	return sources, nil
}

// findRegions returns the regions' prefixes, by name. root may also be one region's own.
func (s *Service) findRegions(ctx context.Context, root bucket.Location) (map[string]bucket.Location, error) {
	b, err := bucket.Open(root, s.cfg.Log)
	if err != nil {
		return nil, errSource(err)
	}
	defer b.Close()
	if err := b.Check(ctx); err != nil {
		return nil, errSource(err)
	}
	folders, err := b.Folders(ctx)
	if err != nil {
		return nil, errSource(err)
	}
	found := map[string]bucket.Location{}
	for _, folder := range append([]string{""}, folders...) {
		is, err := isRegion(ctx, b, folder)
		if err != nil {
			return nil, errSource(err)
		}
		if is && folder == "" {
			return map[string]bucket.Location{path.Base(root.Prefix): root}, nil
		}
		if is {
			found[folder] = root.Under(folder)
		}
	}
	if len(found) == 0 {
		return nil, api.Errorf(api.InvalidArgument, "%s has no manifest; give the --object-store of the deployment to restore", root)
	}
	return found, nil
}

// isRegion also counts a folder that has only an owner, so that a region without manifests is not left out in silence (S6).
func isRegion(ctx context.Context, b *bucket.Bucket, folder string) (bool, error) {
	manifests, err := b.List(ctx, path.Join(folder, manifestsFolder)+"/")
	if err != nil || len(manifests) > 0 {
		return err == nil, err
	}
	_, err = b.Get(ctx, path.Join(folder, ownerKey))
	if errors.Is(err, bucket.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// chooseTargets says which of the regions that were found becomes which of those here.
func (s *Service) chooseTargets(found []string, asked map[string]string) (map[string]*regions.Region, error) {
	served := s.cfg.Regions.All()
	if len(asked) == 0 && len(found) == 1 && len(served) == 1 {
		return map[string]*regions.Region{found[0]: served[0]}, nil
	}
	if len(asked) == 0 {
		asked = map[string]string{}
		for _, name := range found {
			if _, elsewhere := s.cfg.Regions.Elsewhere(name); !elsewhere {
				asked[name] = name
			}
		}
	}
	targets := map[string]*regions.Region{}
	for from, to := range asked {
		target, isServed := s.cfg.Regions.Get(to)
		switch {
		case !slices.Contains(found, from):
			return nil, api.Errorf(api.InvalidArgument, "the bucket has no region %q; it has %s", api.Clip(from), strings.Join(found, ", "))
		case !isServed:
			return nil, api.Errorf(api.Conflict, "this gateway does not serve region %q; add it to --regions, "+
				"or say which to restore as which with --region FROM=TO", api.Clip(to))
		case slices.Contains(slices.Collect(maps.Values(targets)), target):
			return nil, api.Errorf(api.InvalidArgument, "two regions cannot both become %q", to)
		}
		targets[from] = target
	}
	if len(targets) == 0 {
		return nil, api.Errorf(api.Conflict, "the bucket has only other deployments' regions; say which to restore as which with --region FROM=TO")
	}
	return targets, nil
}

// load reads the newest manifest that is whole. One that is missing may just have been replaced, so it lists them again first.
func (src *source) load(ctx context.Context) error {
	var tried []uint64
	var failure error
	for range attempts {
		numbers, err := listManifests(ctx, src.bucket)
		if err != nil {
			return errSource(err)
		}
		if len(numbers) == 0 {
			return api.Errorf(api.InvalidArgument, "%s has no manifest, so that region cannot be restored; "+
				"name any others with --region FROM=TO", src.bucket.Location())
		}
		untried := slices.IndexFunc(numbers, func(number uint64) bool { return !slices.Contains(tried, number) })
		if untried < 0 {
			break
		}
		src.fallback = ""
		if untried > 0 {
			src.fallback = fmt.Sprintf("an older manifest was used for region %s, since %s", src.target.Name, failure)
		}
		tried = append(tried, numbers[untried])
		failure = src.loadManifest(ctx, numbers[untried])
		if failure == nil {
			return nil
		}
		if !errors.Is(failure, errUnreadable) {
			return errSource(failure)
		}
	}
	return api.Errorf(api.InvalidArgument, "%s has no manifest that is whole: %v", src.bucket.Location(), failure)
}

func (src *source) loadManifest(ctx context.Context, number uint64) error {
	manifest, err := readObject(ctx, src.bucket, manifestKey(number))
	if err != nil {
		return err
	}
	if len(manifest.Regions) != 1 {
		return fmt.Errorf("%s: %w", manifestKey(number), errUnreadable)
	}
	parts := make([]*reader, len(manifest.parts))
	err = task.Each(manifest.parts, func(i int, key string) (err error) {
		parts[i], err = readObject(ctx, src.bucket, key)
		return err
	})
	src.number, src.manifest, src.parts = number, manifest, parts
	return err
}

// name is the region's in the manifest.
func (src *source) name() string { return src.manifest.Regions[0] }

// read returns a segment as the bucket has it, which is nil if it is missing, and whether that is whole.
func (src *source) read(ctx context.Context, stored storedSegment) (data []byte, whole bool, err error) {
	data, err = src.bucket.Get(ctx, stored.key())
	if errors.Is(err, bucket.ErrNotFound) || err == nil && len(data) == 0 {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, errSource(err)
	}
	return data, stored.Matches(int64(len(data)), segment.Checksum(data)), nil
}
