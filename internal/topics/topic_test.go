package topics

import (
	"errors"
	"math/big"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
)

func TestCatalogErrors(t *testing.T) {
	r, ctx := newRig(t, 2), t.Context()
	create := func(settings api.TopicSettings) error { return errOf(r.s.CreateTopic(ctx, r.logset, settings)) }
	check(t, create(api.TopicSettings{Name: "other"}))
	foreign, err := r.s.dir.Logset(ctx, "stranger", DefaultLogset)
	check(t, err)
	for want, errs := range map[api.Code][]error{
		api.InvalidArgument: {
			create(api.TopicSettings{Name: "a b"}),
			create(api.TopicSettings{Name: "a", Partitions: new(0)}),
			create(api.TopicSettings{Name: "a", Partitions: new(MaxPartitions + 1)}),
			create(api.TopicSettings{Name: "a", Retention: new(api.Seconds(0))}),
			create(api.TopicSettings{Name: "a", RetentionBytes: new(int64(-1))}),
			errOf(r.s.ChangeTopic(ctx, r.topic, api.TopicSettings{Name: "a", Partitions: new(3)})),
		},
		api.AlreadyExists: {
			create(api.TopicSettings{Name: "logs"}),
			errOf(r.s.ChangeTopic(ctx, r.topic, api.TopicSettings{Name: "other"})),
			errOf(r.s.dir.CreateLogset(ctx, "newcomer", api.LogsetSettings{Name: DefaultLogset})),
		},
		api.Conflict: {
			errOf(r.s.dir.RenameLogset(ctx, r.logset, api.LogsetSettings{Name: "a"})),
			r.s.dir.DeleteLogset(ctx, r.logset, func() error { return nil }),
		},
		api.NotFound: {
			errOf(r.s.dir.Logset(ctx, "stranger", r.logset.ID)),
			errOf(r.s.dir.Topic(ctx, foreign, r.topic.ID)),
			errOf(r.s.dir.Topic(ctx, r.logset, "a")),
		},
	} {
		for i, err := range errs {
			if api.CodeOf(err) != want {
				t.Errorf("case %d of %s: got %v", i, want, err)
			}
		}
	}
	equal(t, "topics", len(r.cold().s.dir.TopicsOf(r.logset)), 2)
}

func TestRenameAndList(t *testing.T) {
	r, ctx := newRig(t, 2), t.Context()
	r.write(WriteOptions{Partition: 2}, "x")
	r.change(api.TopicSettings{Name: "a"})
	check(t, errOf(r.s.CreateTopic(ctx, r.logset, api.TopicSettings{Name: "logs"})))
	list, err := r.cold().s.Topics(ctx, r.logset, api.Page{Limit: 1}, func(string) bool { return true })
	check(t, err)
	got := list.Topics[0]
	equal(t, "page", []any{len(list.Topics), list.Next, got.ID, got.Retention, int(got.Partitions[1].End)},
		[]any{1, "a", r.topic.ID, defaultRetention, 2})
}

func TestDeletion(t *testing.T) {
	r, ctx := newRig(t, 2), t.Context()
	r.write(WriteOptions{Partition: 1}, "x")
	veto := errors.New("subscribed")
	equal(t, "vetoed", errors.Is(r.s.DeleteTopic(ctx, r.topic, func() error { return veto }), veto), true)
	equal(t, "records after a veto", len(r.cold().all(1)), 1)

	check(t, r.s.DeleteTopic(ctx, r.topic, func() error { return nil }))
	equal(t, "write", api.CodeOf(errOf(r.try(WriteOptions{Partition: 1}, "x"))), api.NotFound)
	equal(t, "change", api.CodeOf(errOf(r.s.ChangeTopic(ctx, r.topic, api.TopicSettings{}))), api.NotFound)
	equal(t, "read", api.CodeOf(errOf(r.s.log.Bounds(ctx, r.topic.Key(1), log.Fresh))), api.NotFound)

	var err error
	check(t, r.s.dir.DeleteLogset(ctx, r.logset, func() error { return nil }))
	equal(t, "create", api.CodeOf(errOf(r.s.CreateTopic(ctx, r.logset, api.TopicSettings{Name: "logs"}))), api.NotFound)
	r.logset, err = r.s.dir.Logset(ctx, "tenant", DefaultLogset)
	check(t, err)
	r.topic, err = r.s.CreateTopic(ctx, r.logset, api.TopicSettings{Name: "logs"})
	check(t, err)
	equal(t, "first offset of a namesake", r.write(WriteOptions{}, "y")[0].FirstOffset, 1)
}

func TestPartitionsTileTheHashRange(t *testing.T) {
	for _, count := range []int{1, 3, 7, MaxPartitions} {
		r, next := evenRouting(count), new(big.Int)
		for _, p := range r.Partitions {
			equal(t, "first", p.First, hashAt(next))
			equal(t, "home of the first", r.home(p.First), p.ID)
			equal(t, "home of the last", r.home(p.Last), p.ID)
			next.SetBytes(p.Last[:]).Add(next, big.NewInt(1))
		}
		equal(t, "bits in the end of the range", next.BitLen(), 129)
	}
	// The published XXH3-128 of no bytes. Another function would move every stored key.
	equal(t, "hash", hashOf(nil).String(), "99aa06d3014798d86001c324468d497f")
}
