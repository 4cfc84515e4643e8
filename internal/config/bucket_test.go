package config

import (
	"strings"
	"testing"
)

func TestEachRegionHasItsOwnPrefix(t *testing.T) {
	const file = "regions: [a, b]\nregion-settings:\n  b:\n    object-store: s3://own?region=r\n"
	for shared, wantA := range map[string]string{"": "", "s3://shared/prod/": "s3://shared/prod/a"} {
		cfg, err := load(t, file, nil, "--object-store", shared)
		if err != nil {
			t.Fatal(err)
		}
		for region, want := range map[string]string{"a": wantA, "b": "s3://own/b?region=r"} {
			location, found := cfg.BucketOf(region)
			if found != (want != "") || found && location.String() != want {
				t.Errorf("with %q, region %s has %v (%v), want %q", shared, region, location, found, want)
			}
			wantCache := map[bool]int{false: 32 << 20, true: 128 << 20}[found]
			if got := cfg.CacheBytesOf(region); got != wantCache {
				t.Errorf("with %q, region %s caches %d bytes, want %d", shared, region, got, wantCache)
			}
		}
	}
}

func TestBadBucketSettingsAreRefused(t *testing.T) {
	_, err := load(t, "region-settings:\n  local:\n    object-store: logs\n", nil, "--object-store", "s3://id:hunter2@logs", "--cache-bytes", "128")
	wantError(t, err, "object-store: the URL must hold no credentials", "region-settings.local: object-store: give a URL", "cache-bytes: give at least")
	if err != nil && strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error has the secret: %v", err)
	}
}
