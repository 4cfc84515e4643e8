package groups

import (
	"testing"

	"github.com/weir/weir/internal/api"
)

func TestADeletedGroupLeavesNoCache(t *testing.T) {
	w := newWatched(t, 1)
	wantNone := func(when string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if len(w.caches) > 0 {
			t.Errorf("%s, %d groups are cached", when, len(w.caches))
		}
	}
	_, err := w.join("a", api.ConsumerSettings{})
	w.check(err)
	w.check(w.Delete(t.Context(), w.group, true))
	wantNone("after the deletion")

	w.cacheFor(w.group) // As a gateway has that did not make the deletion.
	w.dropIdleCaches(t.Context())
	wantNone("after a sweep")
}
