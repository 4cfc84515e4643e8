package assignstore_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/testkit"
)

func TestCheckpoints(t *testing.T) {
	ctx, conn := t.Context(), testkit.Broker(t)
	open := func(region string) *assignstore.Checkpoints {
		c, err := assignstore.OpenCheckpoints(ctx, conn, region)
		check(t, err)
		return c
	}
	get := func(c *assignstore.Checkpoints, group string, key record.PartitionKey) assignstore.Checkpoint {
		cp, err := c.Get(ctx, group, key)
		check(t, err)
		return cp
	}
	c, none := open("east"), assignstore.Checkpoint{}

	want := assignstore.Checkpoint{Offset: 1<<53 + 1, Epoch: 2, Owner: "a", Grant: "g1", Hold: time.Second, CommittedAt: 5}
	first, err := c.Swap(ctx, "g", p1, want)
	check(t, err)
	_, err = c.Swap(ctx, "g", p1, want)
	equal(t, "a second creation conflicts", errors.Is(err, broker.ErrConflict), true)
	want.Revision = first.Revision
	equal(t, "after reopening", get(open("east"), "g", p1), want)
	equal(t, "another partition", get(c, "g", p2), none)
	equal(t, "another region", get(open("west"), "g", p1), none)

	const writers, rounds = 4, 10
	var running sync.WaitGroup
	for range writers {
		running.Go(func() {
			for done := 0; done < rounds; {
				cp, err := c.Get(ctx, "g2", p1)
				if cp.Offset++; err == nil {
					_, err = c.Swap(ctx, "g2", p1, cp)
				}
				if err == nil {
					done++
				} else if !errors.Is(err, broker.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	running.Wait()
	equal(t, "increments by rivals", get(c, "g2", p1).Offset, writers*rounds)

	check(t, c.Drop(ctx, "g"))
	equal(t, "dropped", get(c, "g", p1), none)
	equal(t, "a group with a longer name", get(c, "g2", p1).Offset, writers*rounds)
	_, err = c.Swap(ctx, "g", p1, first)
	equal(t, "a commit to a dropped group conflicts", errors.Is(err, broker.ErrConflict), true)

	conn.Close()
	_, err = c.Get(ctx, "g2", p1)
	equal(t, "without NATS", api.CodeOf(err), api.Unavailable)
}
