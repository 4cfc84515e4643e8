package topics

import (
	"errors"
	"testing"

	"github.com/weir/weir/internal/testkit"
)

func TestAMarkerIsNotRefusedWithTheStaleRecordsBesideIt(t *testing.T) {
	r := newRig(t, 1)
	ctx, key := r.Context(), r.topic.Key(1)
	stale, err := r.s.route(ctx, r.topic, WriteOptions{}, source("late"))
	check(t, err)
	check(t, errOf(r.s.Split(ctx, r.topic, 1)))

	p := r.s.partition(key)
	testkit.Eventually(t, "the test is the sequencer", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		idle := !p.sequencing
		p.sequencing = true
		return idle
	})
	write, marker := r.s.enqueue(ctx, key, stale[0].appendRequest), r.s.enqueue(ctx, key, appendRequest{notBefore: 1})
	r.s.sequence(p)
	equal(t, "the records are refused", errors.Is(errOf(write.wait(ctx)), errStaleRouting), true)
	check(t, errOf(marker.wait(ctx)))
}
