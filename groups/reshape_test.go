package groups

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// keyed is a real Coordinator and topic, with records that each hold their key and their number within it.
type keyed struct {
	*churn
	t             *testing.T
	written, read [16]int
	requests      map[string]*api.FetchRequest
}

func (k *keyed) check(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatal(err)
	}
}

func (k *keyed) current() *topics.Topic { return k.cfg.Directory.Lookup(k.logset.ID, "logs") }

func (k *keyed) writeEachKey(ctx context.Context) {
	_, err := k.writer.Write(ctx, k.current(), topics.WriteOptions{KeyField: "key"}, func(emit func(*record.Record) error) (err error) {
		for key := 0; key < len(k.written) && err == nil; key++ {
			k.written[key]++
			err = emit(&record.Record{Kind: record.JSON, Body: fmt.Appendf(nil, `{"key":"k%d","n":%d}`, key, k.written[key])})
		}
		return err
	})
	k.check(err)
}

// consume fetches once, and demands each key's next record.
func (k *keyed) consume(ctx context.Context, g *Group, name string) {
	reply, err := k.Fetch(ctx, g, name, *k.requests[name], nil)
	k.check(err)
	k.requests[name].Cursor = reply.Cursor
	for _, chunk := range reply.Chunks {
		k.check(record.Each([]record.Frame{chunk.Frame}, func(r *record.Record) {
			var key, n int
			_, err := fmt.Sscanf(string(r.Body), `{"key":"k%d","n":%d}`, &key, &n)
			k.check(err)
			if k.read[key]++; n != k.read[key] {
				k.t.Fatalf("%s got %s from partition %d; want number %d", name, r.Body, chunk.Partition, k.read[key])
			}
		}))
	}
}

func TestKeysStayInOrderThroughSplitsMergesAndAReset(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	k := &keyed{churn: newChurn(t), t: t, requests: map[string]*api.FetchRequest{}}
	random, names := rand.New(rand.NewPCG(1, 0)), []string{"a", "b", "c"}
	size, wait := 150, api.Seconds(0)
	for _, name := range names {
		joined, err := k.Register(ctx, k.logset, "readers", name, api.ConsumerSettings{
			TopicIDs: api.TopicRefs{"logs"}, OffsetStartTime: api.Begin, MaxFetchLogGroupSize: &size,
		})
		k.check(err)
		k.requests[name] = &api.FetchRequest{Lease: joined.Lease, Wait: &wait, Commit: true}
	}
	g, err := k.Group(ctx, k.logset, "readers")
	k.check(err)

	for range 30 {
		if random.IntN(3) > 0 {
			k.writeEachKey(ctx)
		}
		topic := k.current()
		if i := random.IntN(len(topic.Ring)); i < len(topic.Ring)-1 && random.IntN(2) == 0 {
			_, err = k.cfg.Topics.Merge(ctx, topic, topic.Ring[i])
		} else {
			_, err = k.cfg.Topics.Split(ctx, topic, topic.Ring[i])
		}
		k.check(err)
		k.consume(ctx, g, names[random.IntN(len(names))])
	}
	catchUp := func() {
		for k.read != k.written {
			k.check(ctx.Err())
			k.consume(ctx, g, names[random.IntN(len(names))])
		}
	}
	catchUp()

	// The consumers still hold their cursors, and commit them with their next fetches.
	_, err = k.Reset(ctx, g, api.ResetRequest{To: api.Begin})
	k.check(err)
	clear(k.read[:])
	catchUp()

	for _, name := range names {
		k.consume(ctx, g, name)
	}
	v, err := k.cacheFor(g).currentView(ctx)
	k.check(err)
	topic := k.current()
	for _, p := range topic.Partitions {
		if owner := v.Slots[topic.Key(p.ID)].Owner; p.ReadOnly != (owner == "") {
			t.Errorf("partition %d, read-only=%v, is with %q", p.ID, p.ReadOnly, owner)
		}
	}
}
