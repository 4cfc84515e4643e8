package api_test

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

// FuzzConsumerName: a name that is taken stands in a URL's path as it is, and has a lane only if it ends in one.
func FuzzConsumerName(f *testing.F) {
	for _, seed := range []string{"worker-1.a_b", "a@canary", "a@canary@default", "..", "a/b", "é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		lane, err := api.LaneOf(name)
		if err != nil {
			if api.CodeOf(err) != api.InvalidArgument || len(err.Error()) > 1<<10 {
				t.Fatalf("got %v, want a short invalid_argument", err)
			}
			return
		}
		fitsPath := url.PathEscape(name) == name && path.Clean("/"+name) == "/"+name
		if !fitsPath || strings.Contains(name, "@") != strings.HasSuffix(name, "@"+string(lane)) {
			t.Fatalf("it was taken, in lane %q", lane)
		}
	})
}
