package client_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/client"
)

func (w *world) assigned(name string, a client.Assignor) client.ConsumerConfig {
	cfg := w.settings(name)
	cfg.Assignor = a
	return cfg
}

func TestModuloClaimsThePartitionThatASplitAdds(t *testing.T) {
	w := newWorld(t, 3)
	var y tally
	w.consume(w.assigned("a", client.Modulo(0, 2)), y.handle)
	w.consume(w.assigned("b", client.Modulo(1, 2)), y.handle)
	w.awaitOwners("a", "b", "a")
	w.write(0, 500)
	must(w.Split(w.ctx, "logs", 1))
	w.write(0, 500)
	w.awaitNoLag()
	g := must(w.Group(w.ctx, "g"))
	equal(t, "the new partition's owner", g.Partitions[3].Owner, "b")
	w.onceEach(&y)
	w.inKeyOrder(&y)
}

func TestFixedWaitsForAPartitionThatIsTaken(t *testing.T) {
	w := newWorld(t, 3)
	var y tally
	a := w.consume(w.assigned("a", client.Fixed(2)), y.handle)
	w.awaitOwners("", "a", "")
	w.consume(w.assigned("b", client.Fixed(2, 3)), y.handle)
	w.await("b", func(g client.GroupPage) bool { return len(g.Consumers) == 2 })
	check(t, a.stop())
	w.awaitOwners("", "b", "b")
}

func TestAssignorMayReleaseAndClaimAgain(t *testing.T) {
	w := newWorld(t, 2)
	var y tally
	w.write(1, 1000)
	w.write(2, 1000)
	cfg, flip := w.flipping()
	w.consume(cfg, y.handle)
	w.awaitOwners("a", "")
	flip("logs", "other")
	w.awaitOwners("", "a", "")
	w.awaitDone(2)
	flip("logs")
	w.awaitOwners("a", "")
	w.awaitNoLag()
	w.onceEach(&y)
}

func TestAssignorLetsGoOfATopicThatLeftTheGroup(t *testing.T) {
	w := newWorld(t, 1)
	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "other"}))
	var y tally
	cfg := w.assigned("a", client.Fixed(1))
	cfg.TopicIDs = client.TopicRefs{"logs", "other"}
	a := w.consume(cfg, y.handle)
	w.awaitOwners("a", "a")
	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "third"}))
	must(w.ChangeGroup(w.ctx, "g", client.GroupSettings{TopicIDs: client.TopicRefs{"logs", "third"}}))
	w.awaitOwners("a", "a")

	// Registering again must not ask for the old subscription.
	check(t, w.redis.Client.FlushAll(w.ctx).Err())
	w.awaitOwners("a", "a")
	check(t, a.stop())
}

func TestReleaseGoesThroughWhileTheCursorHasATopicThatLeftTheGroup(t *testing.T) {
	w := newWorld(t, 2)
	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "other"}))
	w.writeWith(w.Client, "other", client.ProducerConfig{}, 1)
	cfg := w.assigned("a", client.AssignorFunc(func(ctx context.Context, all []client.TopicPartition) ([]client.Claim, error) {
		return client.Fixed(client.PartitionID(4-len(all))).Assign(ctx, all)
	}))
	cfg.TopicIDs = client.TopicRefs{"logs", "other"}
	// No fetch is answered after the one that brings the record, so the cursor stays as it is.
	var brought atomic.Bool
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if calling("fetch")(r) && brought.Swap(true) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			return
		}
		gateway.ServeHTTP(rw, r)
	})
	began := make(nudges, 1)
	a := w.consume(cfg, func(ctx context.Context, _ []client.Record) error {
		began.send()
		<-ctx.Done()
		return ctx.Err()
	})
	w.receive("the record", began)
	must(w.ChangeGroup(w.ctx, "g", client.GroupSettings{TopicIDs: client.TopicRefs{"logs"}}))
	w.awaitOwners("", "a")
	check(t, a.stop())
}

func TestClaimMayNameItsTopicByID(t *testing.T) {
	w := newWorld(t, 2)
	id := must(w.Topic(w.ctx, "logs")).ID
	cfg, flip := w.flipping()
	byName := cfg.Assignor
	cfg.Assignor = client.AssignorFunc(func(ctx context.Context, all []client.TopicPartition) ([]client.Claim, error) {
		claims, err := byName.Assign(ctx, all)
		claims[0].Topic = id
		return claims, err
	})
	w.consume(cfg, new(tally).handle)
	w.awaitOwners("a", "")
	flip("logs", "other")
	w.awaitOwners("", "a", "")
}

var firstFromSix = client.AssignorFunc(func(_ context.Context, all []client.TopicPartition) ([]client.Claim, error) {
	return []client.Claim{{PartitionRef: all[0], Offset: new(client.Offset(6))}}, nil
})

func TestClaimAtAnOffsetIsNotRepeatedAfterTheLeaseEnds(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 10)
	var y tally
	w.consume(w.assigned("a", firstFromSix), y.handle)
	w.awaitNoLag()
	check(t, w.redis.Client.FlushAll(w.ctx).Err())
	w.write(1, 2)
	w.awaitNoLag()
	equal(t, "records", y.seen(), span(5, 12))
}

// holdFirstPartition writes ten records, and has a server-assigned consumer sit on them until finish is called.
func (w *world) holdFirstPartition() (finish func()) {
	w.write(1, 10)
	began, finished := make(chan struct{}, 8), make(chan struct{})
	w.consume(w.settings("slow"), func(ctx context.Context, _ []client.Record) error {
		began <- struct{}{}
		select {
		case <-finished:
		case <-ctx.Done():
		}
		return nil
	})
	w.receive("the slow one's batch", began)
	return func() { close(finished) }
}

func TestOffsetOfAWaitingClaimOutlivesTheLease(t *testing.T) {
	w := newWorld(t, 1)
	finish := w.holdFirstPartition()
	var y tally
	claimed, cfg := make(chan struct{}, 8), w.assigned("a", firstFromSix)
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if gateway.ServeHTTP(rw, r); calling("claim")(r) {
			claimed <- struct{}{}
		}
	})
	w.consume(cfg, y.handle)
	w.receive("a claim", claimed)
	check(t, w.RemoveConsumer(w.ctx, "g", "a"))
	w.receive("another", claimed)
	finish()
	w.awaitOwners("a")
	w.write(1, 2)
	w.awaitNoLag()
	equal(t, "records", y.seen(), span(5, 12))
}

func TestOffsetOfAClaimThatWasAnsweredButNotCarriedOutOutlivesTheLease(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 10)
	var y tally
	var claims atomic.Int64
	fetching, cfg := make(nudges, 1), w.assigned("a", firstFromSix)
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if calling("fetch")(r) {
			fetching.send()
		}
		if !calling("claim")(r) || claims.Add(1) > 1 {
			gateway.ServeHTTP(rw, r)
			return
		}
		_, _ = io.WriteString(rw, `{"partitions":[{"topic":"logs","partition":1}]}`)
	})
	w.consume(cfg, y.handle)
	w.receive("a fetch", fetching)
	check(t, w.RemoveConsumer(w.ctx, "g", "a"))
	w.awaitNoLag()
	equal(t, "records", y.seen(), span(5, 10))
}

// nudges never holds up its sender.
type nudges chan struct{}

func (n nudges) send() {
	select {
	case n <- struct{}{}:
	default:
	}
}

func calling(action string) func(*http.Request) bool {
	return func(r *http.Request) bool { return path.Base(r.URL.Path) == action }
}

// flipping is a consumer that wants partition 1 of 2, and partition 2 while the group also reads a second topic.
func (w *world) flipping() (cfg client.ConsumerConfig, flip func(topics ...string)) {
	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "other"}))
	cfg = w.assigned("a", client.AssignorFunc(func(_ context.Context, all []client.TopicPartition) ([]client.Claim, error) {
		return []client.Claim{{PartitionRef: all[len(all)%2]}}, nil
	}))
	return cfg, func(topics ...string) { must(w.ChangeGroup(w.ctx, "g", client.GroupSettings{TopicIDs: topics})) }
}

func TestLateClaimOrReleaseUndoesNoLaterOne(t *testing.T) {
	// The first claim and the first release are of partition 1, and the second of each of partition 2.
	for action, nth := range map[string]int64{"release": 1, "claim": 2} {
		t.Run(action, func(t *testing.T) {
			w := newWorld(t, 2)
			cfg, flip := w.flipping()
			var deliver func() int
			cfg.Config, deliver = w.holdingUp(nth, calling(action))
			w.consume(cfg, new(tally).handle)
			w.awaitOwners("a", "")
			flip("logs", "other")
			w.awaitOwners("", "a", "")
			flip("logs")
			w.awaitOwners("a", "")
			equal(t, "the late call's status", deliver(), http.StatusConflict)
			w.awaitOwners("a", "")
		})
	}
}

func TestLateAttemptAtARefusedClaimIsNotLeftStanding(t *testing.T) {
	w := newWorld(t, 2)
	b := w.consume(w.assigned("b", client.Fixed(2)), new(tally).handle)
	w.awaitOwners("", "b")
	cfg, flip := w.flipping()
	cfg.Assignor = client.AssignorFunc(func(_ context.Context, all []client.TopicPartition) (claims []client.Claim, _ error) {
		if len(all) == 2 {
			claims = append(claims, client.Claim{PartitionRef: all[1]})
		}
		return claims, nil
	})
	released := make(chan struct{}, 8)
	var deliver func() int
	cfg.Config, deliver = w.holdingUp(1, func(r *http.Request) bool {
		if calling("release")(r) {
			released <- struct{}{}
		}
		return calling("claim")(r)
	})
	w.consume(cfg, new(tally).handle)
	equal(t, "the claim's status while the partition is taken", deliver(), http.StatusConflict)
	flip("logs", "other")
	w.receive("a release of what was refused", released)
	check(t, b.stop())
	deliver()
	w.awaitOwners("", "", "")
	equal(t, "the claim's status at last", deliver(), http.StatusConflict)
}

func TestLateClaimAtAnOffsetMovesNoCheckpoint(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 10)
	var y tally
	cfg := w.assigned("a", firstFromSix)
	var deliver func() int
	cfg.Config, deliver = w.holdingUp(1, calling("claim"))
	w.consume(cfg, y.handle)
	w.awaitNoLag()
	equal(t, "the late call's status", deliver(), http.StatusOK)
	w.write(1, 2)
	w.awaitNoLag()
	equal(t, "records", y.seen(), span(5, 12))
}

func TestOffsetOfAClaimThatSucceededUnheardIsNotAppliedAgain(t *testing.T) {
	w := newWorld(t, 3)
	for _, topic := range []string{"other", "third"} {
		must(w.CreateTopic(w.ctx, client.TopicSettings{Name: topic}))
	}
	var y tally
	// It wants one more partition of logs for each topic, and the second from offset 6.
	cfg := w.assigned("a", client.AssignorFunc(func(_ context.Context, all []client.TopicPartition) ([]client.Claim, error) {
		claims := []client.Claim{{PartitionRef: all[0]}, {PartitionRef: all[1], Offset: new(client.Offset(6))}, {PartitionRef: all[2]}}
		return claims[:len(all)-2], nil
	}))
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		body := must(io.ReadAll(r.Body))
		if r.Body = io.NopCloser(bytes.NewReader(body)); !bytes.Contains(body, []byte(`"sequence":2`)) {
			gateway.ServeHTTP(rw, r)
			return
		}
		gateway.ServeHTTP(httptest.NewRecorder(), r)
		http.Error(rw, `{"error":{"code":"partition_taken"}}`, http.StatusConflict)
	})
	w.consume(cfg, y.handle)
	w.write(1, 1)
	w.awaitNoLag()
	w.write(2, 10)
	must(w.ChangeGroup(w.ctx, "g", client.GroupSettings{TopicIDs: client.TopicRefs{"logs", "other"}}))
	w.awaitNoLag()
	must(w.ChangeGroup(w.ctx, "g", client.GroupSettings{TopicIDs: client.TopicRefs{"logs", "other", "third"}}))
	w.awaitOwners("a", "a", "a", "", "")
	w.write(2, 1)
	w.awaitNoLag()
	equal(t, "records", y.seen(), append([]int{0}, span(6, 12)...))
}

func TestSuccessorKeepsOnlyTheClaimsThatItWants(t *testing.T) {
	w := newWorld(t, 3)
	first := w.consume(w.assigned("a", client.Fixed(1, 2)), new(tally).handle)
	w.write(2, 10)
	w.awaitNoLag()
	w.awaitOwners("a", "a", "")

	var y tally
	w.consume(w.assigned("a", client.AssignorFunc(func(_ context.Context, all []client.TopicPartition) ([]client.Claim, error) {
		return []client.Claim{{PartitionRef: all[1], Offset: new(client.Offset(6))}, {PartitionRef: all[2]}}, nil
	})), y.handle)
	equal(t, "the first one's error", client.CodeOf(first.wait()), client.ConsumerReplaced)
	w.awaitOwners("", "a", "a")
	// A page can show the new owner just before the checkpoint has moved, and so no lag.
	w.await("the replay", func(client.GroupPage) bool { return len(y.seen()) > 0 })
	w.awaitNoLag()
	equal(t, "records", y.seen(), span(5, 10))
}

func TestSuccessorReadsNothingThatItInheritsAndDoesNotWant(t *testing.T) {
	for name, rename := range map[string]bool{"as it was": false, "renamed meanwhile": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 2)
			w.write(1, 10)
			w.consume(w.assigned("a", client.Fixed(1)), func(ctx context.Context, _ []client.Record) error {
				<-ctx.Done()
				return ctx.Err()
			})
			w.awaitOwners("a", "")
			w.write(2, 5)
			var y tally
			cfg := w.assigned("a", client.Fixed(2))
			if rename {
				once := sync.OnceFunc(w.rename)
				cfg.OnRegister = func(client.Registration) { once() }
			}
			w.consume(cfg, y.handle)
			w.awaitOwners("", "a")
			w.awaitDone(2)
			equal(t, "records", y.seen(), span(10, 15))
		})
	}
}

func TestSuccessorsCanSwapPartitions(t *testing.T) {
	w := newWorld(t, 2)
	w.consume(w.assigned("a", client.Fixed(1)), new(tally).handle)
	w.consume(w.assigned("b", client.Fixed(2)), new(tally).handle)
	w.awaitOwners("a", "b")
	w.consume(w.assigned("a", client.Fixed(2)), new(tally).handle)
	w.consume(w.assigned("b", client.Fixed(1)), new(tally).handle)
	w.awaitOwners("b", "a")
}
