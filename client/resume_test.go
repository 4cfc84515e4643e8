package client_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

func isWrite(r *http.Request) bool {
	return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/records")
}

func (w *world) sendAndFlush(p *client.Producer, body string) error {
	check(w.t, p.Send(w.ctx, client.Message{Body: []byte(body)}))
	return p.Flush(w.ctx)
}

func (w *world) storedBodies() string {
	var bodies []string
	for _, r := range w.stored() {
		bodies = append(bodies, string(r.Body))
	}
	return strings.Join(bodies, " ")
}

func TestProducerGoesOnAfterAFailure(t *testing.T) {
	for name, c := range map[string]struct {
		arrives, discard bool
		dropped          int
		want             string
	}{
		"resumed after a refusal":      {want: "1 2 3"},
		"resumed after a lost reply":   {arrives: true, want: "1 2 3"},
		"discarded after a refusal":    {discard: true, dropped: 1, want: "1 3"},
		"discarded after a lost reply": {arrives: true, discard: true, want: "1 2 3"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			var writes atomic.Int64
			front := connect(t, w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
				if !isWrite(r) || writes.Add(1) != 2 {
					gateway.ServeHTTP(rw, r)
					return
				}
				if c.arrives {
					gateway.ServeHTTP(httptest.NewRecorder(), r)
				}
				rw.WriteHeader(http.StatusInternalServerError)
			}))
			p := must(front.Producer("logs", client.ProducerConfig{}))
			check(t, w.sendAndFlush(p, "1"))
			equal(t, "the failure", client.CodeOf(w.sendAndFlush(p, "2")), client.Internal)
			if c.discard {
				equal(t, "dropped", must(p.Discard(w.ctx)), c.dropped)
			} else {
				check(t, p.Resume())
			}
			check(t, w.sendAndFlush(p, "3"))
			check(t, p.Close(w.ctx))
			equal(t, "the records", w.storedBodies(), c.want)
			equal(t, "stored", p.Stored(), int64(3-c.dropped))
			equal(t, "a late Resume", p.Resume(), client.ErrClosed)
		})
	}
}

func TestProducerStoresOnceThroughASplitBetweenTries(t *testing.T) {
	w := newWorld(t, 1)
	var writes atomic.Int64
	c := connect(t, w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if !isWrite(r) || writes.Add(1) != 1 {
			gateway.ServeHTTP(rw, r)
			return
		}
		gateway.ServeHTTP(httptest.NewRecorder(), r)
		must(w.Split(w.ctx, "logs", 1))
		rw.WriteHeader(http.StatusBadGateway)
	}))
	w.writeWith(c, "logs", client.ProducerConfig{Linger: time.Hour}, 200)
	var y tally
	check(t, y.handle(w.ctx, w.stored()))
	w.onceEach(&y)
}

func TestProducerGoesOnWhenTheServiceHasForgottenAWrite(t *testing.T) {
	w := newWorld(t, 1)
	var writes atomic.Int64
	c := connect(t, w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if isWrite(r) && writes.Add(1) == 2 {
			_, _ = rw.Write([]byte(`{"count":1}`)) // To the producer, it is as if a restore had undone this one.
			return
		}
		gateway.ServeHTTP(rw, r)
	}))
	p := must(c.Producer("logs", client.ProducerConfig{}))
	for _, body := range []string{"1", "2", "3", "4"} {
		check(t, w.sendAndFlush(p, body))
	}
	check(t, p.Close(w.ctx))
	equal(t, "the records", w.storedBodies(), "1 3 4")
}

func TestHeadersEventTimesAndNullsComeBack(t *testing.T) {
	w := newWorld(t, 1)
	p := must(w.Producer("logs", client.ProducerConfig{}))
	want := client.Message{
		Key: []byte{0xff}, Body: []byte{}, Kind: client.Binary, Null: true, EventTime: time.UnixMilli(5),
		Headers: []client.Header{{Name: "a", Value: []byte("1")}, {Name: "n", Null: true}, {Name: "a", Value: []byte{0xff}}},
		Origin:  client.Origin{LogTime: 7, Source: "s", Tags: map[string]string{"t": "v"}},
	}
	check(t, p.Send(w.ctx, want))
	for _, bad := range []client.Message{
		{Null: true, Body: []byte("1")}, {Null: true, EventTime: time.Unix(-1, 0)}, {Null: true, Headers: []client.Header{{Name: "\xff"}}},
	} {
		equal(t, "a bad message", client.CodeOf(p.Send(w.ctx, bad)), client.InvalidRecord)
	}
	check(t, p.Close(w.ctx))
	r := w.stored()[0]
	equal(t, "the record", r.Message(), want)
	last, _ := r.Header("a")
	equal(t, "the last header of a name", last, []byte{0xff})
}
