package backup

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/testkit/s3kit"
)

func TestARegionWithoutManifestsIsNotPassedOver(t *testing.T) {
	t.Parallel()
	s3 := s3kit.Start(t)
	for _, key := range []string{"east/" + manifestKey(1), "west/" + ownerKey, "other/file"} {
		s3.PutObject("old/"+key, []byte("x"))
	}
	for folder, want := range map[string]bool{"": false, "east": true, "west": true, "other": false} {
		if got, err := isRegion(t.Context(), s3.Open(t, "old"), folder); err != nil || got != want {
			t.Errorf("isRegion(%q) = %v, %v; want %v", folder, got, err, want)
		}
	}
	west := &source{bucket: s3.Open(t, "old/west")}
	if err := west.load(t.Context()); err == nil || !strings.Contains(err.Error(), "--region") {
		t.Errorf("loading a region without manifests gave %v", err)
	}
}
