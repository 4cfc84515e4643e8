package catalog

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/internal/testkit"
)

func TestALoopOfDeletionsLeavesTheCatalogFlat(t *testing.T) {
	const perMinute, minutes = 3, 40
	c := openToys(t, testkit.Broker(t))
	c.maxDeletions = 10
	var now time.Duration
	deletedAt := map[string]time.Duration{}
	c.BeforeForgetting("toy", func(_ context.Context, id string) error {
		if age := now - deletedAt[id]; age < keepWhenCrowded {
			t.Errorf("the deletion of %s was forgotten after only %v", id, age)
		}
		delete(deletedAt, id)
		return nil
	})
	c.write(c.put("kept"))
	const most = perMinute * int(2*keepWhenCrowded/time.Minute)
	for minute := range minutes {
		now = time.Duration(minute) * time.Minute
		for i := range perMinute {
			id := fmt.Sprintf("%d-%d", minute, i)
			c.write(c.put(id), c.toys.Delete(id))
			deletedAt[id] = now
		}
		c.check(c.forgetAt(now))
		stored, err := c.stream.Keys(t.Context())
		c.check(err)
		spared, err := c.spare.Keys(t.Context())
		c.check(err)
		// Each stream also has the horizon, and the document that was kept.
		if len(c.deleted) > most || len(deletedAt) != len(c.deleted) || len(stored) != len(c.deleted)+2 || len(spared) != len(stored) {
			t.Fatalf("after %v, %d deletions are on record (want at most %d) and %d await a clean-up; the stream has %d keys and the spare %d",
				now, len(c.deleted), most, len(deletedAt), len(stored), len(spared))
		}
	}
	if c.toys.Get("kept") == nil {
		t.Error("a live document was forgotten")
	}
}
