package client_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/client"
)

func (w *world) rename() { must(w.ChangeTopic(w.ctx, "logs", client.TopicSettings{Name: "renamed"})) }

// serveClaims passes a call on, and signals each claim that names topic and succeeds.
func serveClaims(rw http.ResponseWriter, r *http.Request, gateway http.Handler, topic string, claimed nudges) {
	if !calling("claim")(r) {
		gateway.ServeHTTP(rw, r)
		return
	}
	body, reply := must(io.ReadAll(r.Body)), httptest.NewRecorder()
	r.Body = io.NopCloser(bytes.NewReader(body))
	gateway.ServeHTTP(reply, r)
	rw.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(rw)
	if reply.Code == http.StatusOK && bytes.Contains(body, []byte(`"`+topic+`"`)) {
		claimed.send()
	}
}

func TestClaimAtAnOffsetIsNotRepeatedAfterARename(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 10)
	var y tally
	claimed, cfg := make(nudges, 1), w.assigned("a", firstFromSix)
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		serveClaims(rw, r, gateway, "renamed", claimed)
	})
	w.consume(cfg, y.handle)
	w.awaitNoLag()
	w.rename()
	w.receive("a claim under the new name", claimed)
	w.awaitNoLag()
	equal(t, "records", y.seen(), span(5, 10))
}

func TestOffsetCountsOnceWhenAFetchIsFirstToTellOfARename(t *testing.T) {
	w := newWorld(t, 1)
	finish := w.holdFirstPartition()
	var y tally
	var holding atomic.Bool
	before, after, cfg := make(nudges, 1), make(nudges, 1), w.assigned("a", firstFromSix)
	// The group's page is held up until the consumer has either handled the records or given up the registration.
	open := make(chan struct{})
	let := sync.OnceFunc(func() { close(open) })
	cfg.OnRegister = func(client.Registration) {
		if holding.Load() {
			let()
		}
	}
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if !holding.Load() {
			serveClaims(rw, r, gateway, "logs", before)
			return
		}
		if calling("g")(r) {
			select {
			case <-open:
			case <-r.Context().Done():
			}
		}
		serveClaims(rw, r, gateway, "renamed", after)
	})
	w.consume(cfg, func(ctx context.Context, records []client.Record) error {
		defer let()
		return y.handle(ctx, records)
	})
	w.receive("a claim", before)
	holding.Store(true)
	w.rename()
	finish()
	w.receive("a claim under the new name", after)
	w.awaitOwners("a")
	w.writeWith(w.Client, "renamed", client.ProducerConfig{Partition: 1}, 2)
	w.awaitNoLag()
	equal(t, "records", y.seen(), span(5, 12))
}

func TestRenameWhileTheAssignorRunsDoesNotStopTheConsumer(t *testing.T) {
	for name, inherits := range map[string]bool{"before a claim": false, "before a release": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 2)
			if inherits {
				w.consume(w.assigned("a", client.Fixed(1)), new(tally).handle)
				w.awaitOwners("a", "")
			}
			once := sync.OnceFunc(w.rename)
			a := w.consume(w.assigned("a", client.AssignorFunc(func(ctx context.Context, all []client.TopicPartition) ([]client.Claim, error) {
				once()
				return client.Fixed(2).Assign(ctx, all)
			})), new(tally).handle)
			w.awaitOwners("", "a")
			check(t, a.stop())
		})
	}
}

func TestClaimOfATopicThatWasNeverThereStopsTheConsumer(t *testing.T) {
	w := newWorld(t, 1)
	a := w.consume(w.assigned("a", client.AssignorFunc(func(context.Context, []client.TopicPartition) ([]client.Claim, error) {
		return []client.Claim{{PartitionRef: client.TopicPartition{Topic: "renamed", Partition: 1}}}, nil
	})), new(tally).handle)
	equal(t, "the error", client.CodeOf(a.wait()), client.InvalidArgument)
}

func TestClaimThatARenameMakesUnwantedIsReleased(t *testing.T) {
	w := newWorld(t, 2)
	w.consume(w.assigned("a", client.Fixed(1)), new(tally).handle)
	w.consume(w.assigned("b", client.Fixed(2)), new(tally).handle)
	w.awaitOwners("a", "b")
	// The successor inherits partition 1, and its claim of both is refused.
	cfg := w.assigned("a", client.AssignorFunc(func(ctx context.Context, all []client.TopicPartition) ([]client.Claim, error) {
		return client.Fixed(1, 2).Assign(ctx, slices.DeleteFunc(all, func(p client.TopicPartition) bool { return p.Topic != "logs" }))
	}))
	answered := make(nudges, 1)
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if gateway.ServeHTTP(rw, r); calling("claim")(r) {
			answered.send()
		}
	})
	w.consume(cfg, new(tally).handle)
	w.receive("a claim", answered)
	w.rename()
	w.awaitOwners("", "b")
}

func TestWorkThatEndsAfterARenameIsCommitted(t *testing.T) {
	for name, assignor := range map[string]client.Assignor{"by the server": nil, "by an Assignor": client.Fixed(1)} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			w.write(1, 10)
			var y tally
			once := sync.OnceFunc(w.rename)
			cfg := w.assigned("a", assignor)
			cfg.HeartbeatInterval = 4 // The rename can go unnoticed until a heartbeat.
			w.consume(cfg, func(ctx context.Context, records []client.Record) error {
				if once(); len(y.seen()) == 0 {
					<-ctx.Done()
				}
				return y.handle(ctx, records)
			})
			w.awaitNoLag()
			equal(t, "records", y.seen(), span(0, 10))
		})
	}
}

func TestNothingIsLostWhenTwoTopicsSwapNamesBetweenFetches(t *testing.T) {
	w := newWorld(t, 1)
	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "other"}))
	w.write(1, 5)
	var fetches sync.Mutex
	cfg := w.settings("a")
	cfg.TopicIDs = client.TopicRefs{"logs", "other"}
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if calling("fetch")(r) {
			fetches.Lock()
			defer fetches.Unlock()
		}
		gateway.ServeHTTP(rw, r)
	})
	var y tally
	busy := newStuck()
	a := w.consume(cfg, func(ctx context.Context, records []client.Record) error {
		if len(y.seen()) == 5 {
			return busy.handle(ctx, records)
		}
		return y.handle(ctx, records)
	})
	w.awaitNoLag()

	func() {
		fetches.Lock()
		defer fetches.Unlock()
		w.rename()
		must(w.ChangeTopic(w.ctx, "other", client.TopicSettings{Name: "logs"}))
		must(w.ChangeTopic(w.ctx, "renamed", client.TopicSettings{Name: "other"}))
		w.write(1, 3)
	}()
	w.receive("the new records", busy.entered)
	check(t, a.stop())
	equal(t, "the lag", must(w.Group(w.ctx, "g")).Lag, 3)
}
