package client_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/testkit"
)

func TestConsumerStopsAtDoneAndLeaves(t *testing.T) {
	w := newWorld(t, 4)
	w.write(0, 2000)
	var y tally
	cfg := w.settings("")
	cfg.OffsetEndTime, cfg.ReuseBuffers = client.At(time.Now().Add(time.Millisecond)), true
	check(t, client.Consume(w.ctx, cfg, y.handle))
	w.onceEach(&y)
	w.inKeyOrder(&y)
	g := must(w.Group(w.ctx, "g"))
	equal(t, "lag and consumers", []int{int(g.Lag), len(g.Consumers)}, []int{0, 0})
}

func TestFilteredConsumerGetsMatchesAndEndsWithNoLag(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 500)
	var y tally
	cfg := w.settings("a")
	cfg.Query, cfg.OffsetEndTime = `log_keep(op_eq(v("n"), 7))`, client.At(time.Now().Add(time.Millisecond))
	check(t, client.Consume(w.ctx, cfg, y.handle))
	equal(t, "records", y.seen(), []int{7})
	equal(t, "lag", must(w.Group(w.ctx, "g")).Lag, 0)
}

func TestJoinsLeavesSplitsAndAnEmptiedRedisRepeatNothing(t *testing.T) {
	w := newWorld(t, 4)
	var y tally
	join := func(name string) running {
		return w.consume(w.settings(name), func(ctx context.Context, records []client.Record) error {
			time.Sleep(3 * time.Millisecond) // The work, which keeps records in flight at each change.
			return y.handle(ctx, records)
		})
	}
	a := join("a")
	for round := range 3 {
		w.write(0, 1000)
		b, c := join("b"), join("c")
		w.write(0, 1000)
		w.await("three consumers", func(g client.GroupPage) bool { return len(g.Consumers) == 3 })
		check(t, w.redis.Client.FlushAll(w.ctx).Err())
		w.write(0, 1000)
		// One that stops before it has registered again cannot leave, and its partitions are kept for it for a whole lease.
		w.await("all three to be back", func(g client.GroupPage) bool { return len(g.Consumers) == 3 })
		check(t, b.stop())
		must(w.Split(w.ctx, "logs", client.PartitionID(round+1)))
		w.write(0, 1000)
		w.await("a and c to be back", func(g client.GroupPage) bool { return len(g.Consumers) == 2 })
		check(t, a.stop())
		a = join("a")
		check(t, c.stop())
	}
	w.awaitNoLag()
	check(t, a.stop())
	w.onceEach(&y)
	w.inKeyOrder(&y)
}

func TestLostRepliesRepeatNothing(t *testing.T) {
	w := newWorld(t, 3)
	w.write(0, 600)
	var calls atomic.Int64
	cfg := w.settings("a")
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if calls.Add(1)%3 == 0 {
			gateway.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		gateway.ServeHTTP(rw, r)
	})
	var y tally
	a := w.consume(cfg, y.handle)
	w.awaitNoLag()
	check(t, a.stop())
	w.onceEach(&y)
}

func TestFailedHandlerGetsTheSameRecordsAndNothingIsCommittedMeanwhile(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 300)
	var y tally
	failures := 0
	w.consume(w.settings("a"), func(ctx context.Context, records []client.Record) error {
		if failures++; failures > 2 {
			return y.handle(ctx, records)
		}
		if committed := must(w.Group(w.ctx, "g")).Partitions[0].Committed; committed > 1 {
			t.Errorf("%d is committed", committed)
		}
		clear(records[0].Body)
		return errors.New("the database is down")
	})
	w.awaitNoLag()
	equal(t, "records", y.seen(), span(0, 300))
}

func TestStopCommitsOnlyWhatWasHandled(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 1000)
	var y tally
	fatal := errors.New("the pipe is closed")
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	err := client.Consume(ctx, w.settings("a"), func(ctx context.Context, records []client.Record) error {
		if records[0].Offset == 1 {
			return y.handle(ctx, records)
		}
		cancel()
		return client.Stop(fatal)
	})
	equal(t, "the error", err, fatal)
	equal(t, "committed", must(w.Group(w.ctx, "g")).Partitions[0].Committed, client.Offset(len(y.seen())+1))
}

func TestStuckPartitionHoldsUpNoOtherAndIsFetchedOnlySoFar(t *testing.T) {
	w := newWorld(t, 2)
	w.write(1, 3000)
	var y tally
	jam := newStuck()
	a := w.consume(w.settings("a"), func(ctx context.Context, records []client.Record) error {
		if records[0].Partition == 1 {
			return jam.handle(ctx, records)
		}
		return y.handle(ctx, records)
	})
	w.receive("the handler", jam.entered)
	w.write(2, 3000)
	w.await("partition 2 to be done", func(g client.GroupPage) bool { return g.Partitions[1].Committed == 3001 })
	equal(t, "records", y.seen(), span(3000, 6000))
	if first := must(w.Group(w.ctx, "g")).Partitions[0]; first.Committed != 1 || first.Delivered < 200 || first.Delivered > 500 {
		t.Errorf("the stuck partition should be two or three fetches ahead of offset 1: %+v", first)
	}

	var status client.ConsumerStatus
	testkit.Eventually(t, "the consumer's own report", func() bool {
		status = must(w.GroupStatus(w.ctx, "g", 10*time.Second)).Consumers[0]
		return status.Source == client.FromHeartbeat
	})
	offsets := map[client.PartitionID]client.Offset{}
	for _, at := range status.Offsets {
		offsets[at.Partition] = at.Offset
	}
	equal(t, "the offsets in memory", offsets, map[client.PartitionID]client.Offset{1: 1, 2: 3001})
	check(t, a.stop())
}

func TestResetReplaysUnderARunningConsumer(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 300)
	var y tally
	w.consume(w.settings("a"), y.handle)
	w.awaitNoLag()
	must(w.ResetGroup(w.ctx, "g", client.ResetRequest{To: client.Begin}))
	w.awaitNoLag()
	equal(t, "records", y.seen(), append(span(0, 300), span(0, 300)...))
}

func TestResetFreesAStuckConsumerWhoseBuffersAreFull(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 1000)
	var y tally
	jam := newStuck()
	w.consume(w.settings("a"), func(ctx context.Context, records []client.Record) error {
		if records[0].Offset == 1 {
			return jam.handle(ctx, records)
		}
		return y.handle(ctx, records)
	})
	w.await("full buffers", func(g client.GroupPage) bool { return g.Partitions[0].Delivered > 220 })
	past := client.Position{PartitionRef: client.TopicPartition{Topic: "logs", Partition: 1}, Offset: 2}
	must(w.ResetGroup(w.ctx, "g", client.ResetRequest{Offsets: []client.Position{past}}))
	w.receive("the handler's context to end", jam.cancelled)
	w.awaitNoLag()
	equal(t, "records", y.seen(), span(1, 1000))
}

func TestLostPartitionCancelsItsHandlerAlone(t *testing.T) {
	w := newWorld(t, 2)
	must(w.CreateGroup(w.ctx, client.GroupSettings{Name: "g", TopicIDs: client.TopicRefs{"logs"}, DrainTimeout: new(client.Seconds(0.2))}))
	w.write(1, 10)
	w.write(2, 10)
	jam := newStuck()
	w.consume(w.settings("a"), jam.handle)
	w.receive("a handler", jam.entered)
	w.receive("another beside it", jam.entered)
	var y tally
	w.consume(w.settings("b"), y.handle)
	w.receive("a handler's context to end", jam.cancelled)
	w.await("b to commit", func(g client.GroupPage) bool { return g.Lag == 10 })
	equal(t, "b's records, and other handlers cancelled", []int{len(y.seen()), len(jam.cancelled)}, []int{10, 0})
}

func TestHeartbeatsKeepTheLeaseOfABusyConsumer(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 1000)
	jam, cfg := newStuck(), w.settings("a")
	var registrations atomic.Int64
	cfg.HeartbeatInterval, cfg.OnRegister = 1, func(client.Registration) { registrations.Add(1) }
	w.consume(cfg, jam.handle)
	w.receive("the handler", jam.entered)
	past := client.Millis(time.Now().Add(2500 * time.Millisecond).UnixMilli())
	w.await("more than a lease", func(g client.GroupPage) bool { return len(g.Consumers) == 1 && g.Consumers[0].LastSeen > past })
	equal(t, "registrations and cancellations", []int{int(registrations.Load()), len(jam.cancelled)}, []int{1, 0})
}

func TestConsumerOutlivesChangesToItsTopics(t *testing.T) {
	for name, change := range map[string]func(*world){
		"unsubscribed": func(w *world) {
			must(w.ChangeGroup(w.ctx, "g", client.GroupSettings{TopicIDs: client.TopicRefs{"logs"}}))
		},
		"deleted": func(w *world) { check(w.t, w.DeleteTopic(w.ctx, "other", true)) },
		"renamed": func(w *world) { must(w.ChangeTopic(w.ctx, "other", client.TopicSettings{Name: "third"})) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "other"}))
			w.writeWith(w.Client, "other", client.ProducerConfig{}, 10)
			var y tally
			jam, cfg := newStuck(), w.settings("a")
			cfg.TopicIDs, cfg.HeartbeatInterval = client.TopicRefs{"logs", "other"}, 2
			a := w.consume(cfg, func(ctx context.Context, records []client.Record) error {
				if records[0].Topic == "other" {
					return jam.handle(ctx, records)
				}
				return y.handle(ctx, records)
			})
			w.receive("the handler", jam.entered)
			change(w)
			w.receive("its context to end", jam.cancelled)
			w.write(1, 10)
			w.awaitNoLag()
			check(t, a.stop())
			if name == "renamed" && len(y.seen()) < 20 {
				t.Errorf("records of the renamed topic were lost: %v", y.seen())
			}
		})
	}
}

func TestGapIsReported(t *testing.T) {
	w := newWorld(t, 1)
	var y tally
	cfg := w.settings("a")
	a := w.consume(cfg, y.handle)
	w.write(1, 3)
	w.awaitNoLag()
	check(t, a.stop())
	w.write(1, 7)
	must(w.ChangeTopic(w.ctx, "logs", client.TopicSettings{Retention: new(client.Seconds(0.1))}))
	testkit.Eventually(t, "retention", func() bool { return must(w.Topic(w.ctx, "logs")).Partitions[0].Start == 11 })
	must(w.ChangeTopic(w.ctx, "logs", client.TopicSettings{Retention: new(client.Seconds(3600))}))
	w.write(1, 2)
	var gaps []client.Gap
	cfg.OnGap, cfg.OffsetEndTime = func(g client.Gap) { gaps = append(gaps, g) }, client.At(time.Now().Add(time.Millisecond))
	check(t, client.Consume(w.ctx, cfg, y.handle))
	equal(t, "gaps", gaps, []client.Gap{{Topic: "logs", Partition: 1, From: 4, To: 11}})
	equal(t, "records", y.seen(), []int{0, 1, 2, 10, 11})
}

func TestConsumerReturnsWhatRetryingCannotMend(t *testing.T) {
	w := newWorld(t, 1)
	for want, spoil := range map[string]func(*client.ConsumerConfig){
		"unauthenticated":     func(c *client.ConsumerConfig) { c.Key = "no:such" },
		"not_found":           func(c *client.ConsumerConfig) { c.TopicIDs = client.TopicRefs{"absent"} },
		"invalid_query":       func(c *client.ConsumerConfig) { c.Query = "((" },
		"consumer_group_name": func(c *client.ConsumerConfig) { c.ConsumerGroupName = "" },
		"an Assignor":         func(c *client.ConsumerConfig) { c.Assignment = client.ClientAssigned },
		"no node 3 of 3":      func(c *client.ConsumerConfig) { c.Assignor = client.Modulo(3, 3) },
	} {
		cfg := w.settings("a")
		spoil(&cfg)
		if err := client.Consume(w.ctx, cfg, new(tally).handle); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
