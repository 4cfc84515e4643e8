package client_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/client"
)

func isRegistration(r *http.Request) bool { return r.Method == http.MethodPut }

func TestConsumerRegistersAgainUnlessItIsReplaced(t *testing.T) {
	w := newWorld(t, 1)
	var y tally
	registered, cfg := make(chan struct{}, 8), w.settings("a")
	cfg.OnRegister = func(client.Registration) { registered <- struct{}{} }
	first := w.consume(cfg, y.handle)
	w.receive("a registration", registered)
	check(t, w.RemoveConsumer(w.ctx, "g", "a"))
	w.receive("another", registered)
	w.write(1, 10)
	w.awaitNoLag()
	w.consume(w.settings("a"), y.handle)
	equal(t, "the first one's error", client.CodeOf(first.wait()), client.ConsumerReplaced)
	w.write(1, 10)
	w.awaitNoLag()
	w.onceEach(&y)
}

func TestLateRegistrationLeavesALaterOneAlone(t *testing.T) {
	// Which call is held up: the first finds the name taken, and the second means to replace its holder.
	for name, nth := range map[string]int64{"of a free name": 1, "in another's place": 2} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			var y tally
			first := w.consume(w.settings("a"), y.handle)
			w.awaitOwners("a")
			cfg := w.settings("a")
			var deliver func() int
			cfg.Config, deliver = w.holdingUp(nth, isRegistration)
			second := w.consume(cfg, y.handle)
			equal(t, "the first one's error", client.CodeOf(first.wait()), client.ConsumerReplaced)
			equal(t, "the late call's status, while its sender lives", deliver(), http.StatusOK)
			w.write(1, 10)
			w.awaitNoLag()

			third := w.consume(w.settings("a"), y.handle)
			equal(t, "the second one's error", client.CodeOf(second.wait()), client.ConsumerReplaced)
			equal(t, "the late call's status, after that", deliver(), http.StatusConflict)
			w.write(1, 10)
			w.awaitNoLag()
			check(t, third.stop())
			w.onceEach(&y)
		})
	}
}

func TestStoppedConsumerDoesNotReplaceItsSuccessor(t *testing.T) {
	w := newWorld(t, 1)
	var y tally
	asked, proceed := make(chan struct{}, 8), make(chan struct{})
	cfg := w.settings("a")
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if r.Method == http.MethodPut {
			asked <- struct{}{}
			select {
			case <-proceed:
			case <-t.Context().Done():
			}
		}
		gateway.ServeHTTP(rw, r)
	})
	old := w.consume(cfg, y.handle)
	w.receive("its registration to be on its way", asked)
	successor := w.consume(w.settings("a"), y.handle)
	w.awaitOwners("a")
	old.cancel()
	close(proceed)
	check(t, old.wait())
	w.write(1, 10)
	w.awaitNoLag()
	check(t, successor.stop())
	w.onceEach(&y)
}

func TestConsumerThatStopsAfterALostRegistrationLeaves(t *testing.T) {
	w := newWorld(t, 1)
	var calls atomic.Int64
	stored, stopped := make(chan struct{}), make(chan struct{})
	cfg := w.settings("a")
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if !isRegistration(r) || calls.Add(1) > 1 {
			gateway.ServeHTTP(rw, r)
			return
		}
		gateway.ServeHTTP(httptest.NewRecorder(), r)
		close(stored)
		<-stopped
		rw.WriteHeader(http.StatusBadGateway)
	})
	a := w.consume(cfg, new(tally).handle)
	w.receive("a registration", stored)
	a.cancel()
	close(stopped)
	check(t, a.wait())
	equal(t, "consumers", len(must(w.Group(w.ctx, "g")).Consumers), 0)
}

func TestConsumerThatComesBackYieldsOnlyToALiveSuccessor(t *testing.T) {
	for name, alive := range map[string]bool{"alive": true, "dead": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			var y tally
			var away atomic.Bool
			back := make(chan struct{})
			cfg := w.settings("a")
			cfg.HeartbeatInterval = 0.5 // far shorter than its successor's, which is the one that must run out
			cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
				if isRegistration(r) && away.Load() {
					select {
					case <-back:
					case <-t.Context().Done():
					}
				}
				gateway.ServeHTTP(rw, r)
			})
			old := w.consume(cfg, y.handle)
			w.awaitOwners("a")
			away.Store(true)
			check(t, w.redis.Client.FlushAll(w.ctx).Err())

			registered, next := make(chan struct{}, 8), w.settings("a")
			next.OnRegister = func(client.Registration) { registered <- struct{}{} }
			next.HeartbeatInterval = 1.5
			if !alive {
				var heard atomic.Bool
				next.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
					if strings.Contains(r.URL.Path, "/consumers/") && heard.Swap(true) {
						rw.WriteHeader(http.StatusForbidden)
					} else {
						gateway.ServeHTTP(rw, r)
					}
				})
			}
			survivor := w.consume(next, y.handle)
			w.receive("the successor's registration", registered)
			close(back)
			if alive {
				equal(t, "the old one's error", client.CodeOf(old.wait()), client.ConsumerReplaced)
			} else {
				survivor = old
			}
			w.write(1, 10)
			w.awaitNoLag()
			check(t, survivor.stop())
			w.onceEach(&y)
		})
	}
}

func TestConsumerAgainReplacesAPredecessorThatRedisBringsBack(t *testing.T) {
	w := newWorld(t, 1)
	var y tally
	cfg := w.settings("a")
	cfg.HeartbeatInterval = 1800
	first := w.consume(cfg, y.handle)
	w.awaitOwners("a")
	key := "weir:group:" + must(w.Group(w.ctx, "g")).ID
	earlier := must(w.redis.Client.HGetAll(w.ctx, key).Result())

	registered := make(chan struct{}, 8)
	cfg.OnRegister = func(client.Registration) { registered <- struct{}{} }
	second := w.consume(cfg, y.handle)
	w.receive("a registration", registered)
	equal(t, "the first one's error", client.CodeOf(first.wait()), client.ConsumerReplaced)
	rewind := w.redis.Client.TxPipeline()
	rewind.Del(w.ctx, key)
	rewind.HSet(w.ctx, key, earlier)
	must(rewind.Exec(w.ctx))
	w.receive("another", registered)
	w.write(1, 10)
	w.awaitNoLag()
	check(t, second.stop())
	w.onceEach(&y)
}
