package client_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

func TestWrongRegionIsFollowedAndRemembered(t *testing.T) {
	w := newWorld(t, 1)
	var calls atomic.Int64
	cfg := w.front(func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
		calls.Add(1)
		rw.WriteHeader(http.StatusMisdirectedRequest)
		fmt.Fprintf(rw, `{"error":{"code":"wrong_region","endpoint":%q}}`, w.cfg.Endpoint)
	})
	cfg.Region = "west"
	w.writeWith(connect(t, cfg), "logs", client.ProducerConfig{BatchBytes: 100}, 50)
	var y tally
	settings := w.settings("a")
	settings.Config = cfg
	w.consume(settings, y.handle)
	w.awaitNoLag()
	w.onceEach(&y)
	equal(t, "calls to the wrong place, by two clients", calls.Load(), 2)
}

func TestWrongRegionIsNotFollowedForEver(t *testing.T) {
	w := newWorld(t, 1)
	cfg := w.front(func(rw http.ResponseWriter, r *http.Request, _ http.Handler) {
		rw.WriteHeader(http.StatusMisdirectedRequest)
		fmt.Fprintf(rw, `{"error":{"code":"wrong_region","endpoint":%q}}`, "http://"+r.Host)
	})
	cfg.Region = "west"
	equal(t, "the code", codeOf(connect(t, cfg).Topics(w.ctx)), client.WrongRegion)
}

func TestInternalUsesTheRegionsInternalEndpoint(t *testing.T) {
	w := newWorld(t, 1)
	cfg := w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if r.URL.Path != "/v1/regions" {
			t.Errorf("%s went to the public endpoint", r.URL.Path)
		}
		gateway.ServeHTTP(rw, r)
	})
	cfg.Internal = true
	equal(t, "topics in the first region", len(must(connect(t, cfg).Topics(w.ctx))), 1)
	cfg.Region = "east"
	equal(t, "topics in the other", len(must(connect(t, cfg).Topics(w.ctx))), 0)
}

func TestRetryAfterIsHonoured(t *testing.T) {
	w := newWorld(t, 1)
	var refused atomic.Pointer[time.Time]
	c := connect(t, w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if r.Method == http.MethodPost && refused.CompareAndSwap(nil, new(time.Now())) {
			rw.Header().Set("Retry-After", "1")
			rw.WriteHeader(http.StatusTooManyRequests)
			return
		}
		if at := refused.Load(); at != nil && time.Since(*at) < time.Second {
			t.Errorf("retried after %v", time.Since(*at))
		}
		gateway.ServeHTTP(rw, r)
	}))
	w.writeWith(c, "logs", client.ProducerConfig{}, 1)
	equal(t, "records", len(w.stored()), 1)
}

func TestSplitIsNotRepeatedWhenItsOutcomeIsUnknown(t *testing.T) {
	w := newWorld(t, 1)
	var calls atomic.Int64
	cfg := w.front(func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
		calls.Add(1)
		rw.WriteHeader(http.StatusGatewayTimeout)
	})
	cfg.Region = "west"
	_, err := connect(t, cfg).Split(w.ctx, "logs", 1)
	if e, ok := errors.AsType[*client.Error](err); !ok || e.Code != client.Unavailable || calls.Load() != 1 {
		t.Errorf("%d calls gave %v", calls.Load(), err)
	}
}

func TestAnotherServerIsNotTakenForWeir(t *testing.T) {
	w := newWorld(t, 1)
	cfg := w.front(func(rw http.ResponseWriter, r *http.Request, _ http.Handler) {
		if r.Method == http.MethodDelete {
			http.Redirect(rw, r, "/", http.StatusFound)
			return
		}
		fmt.Fprint(rw, "{}")
	})
	cfg.Region = "west"
	c := connect(t, cfg)
	p := must(c.Producer("logs", client.ProducerConfig{}))
	check(t, p.Send(w.ctx, client.Message{Body: []byte("1")}))
	for _, err := range []error{p.Close(w.ctx), c.DeleteTopic(w.ctx, "logs", false)} {
		if err == nil || !strings.Contains(err.Error(), "Weir") {
			t.Errorf("got %v", err)
		}
	}
}
