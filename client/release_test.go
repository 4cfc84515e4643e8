package client_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/client"
)

// lateFetch is a flipping consumer whose first fetch has brought records 0 to 9 of partition 1, in a reply that is still
// on its way. Partition 2 has records 10 to 14.
type lateFetch struct {
	tally

	flip    func(topics ...string)
	arrive  chan struct{} // close it to let the reply through
	fetches nudges        // those after the first
}

func (w *world) lateFetch(beforeRelease func(*lateFetch)) *lateFetch {
	w.write(1, 10)
	w.write(2, 5)
	cfg, flip := w.flipping()
	l, answered := &lateFetch{flip: flip, arrive: make(chan struct{}), fetches: make(nudges, 1)}, make(nudges, 1)
	var fetched, released atomic.Bool
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		switch {
		case calling("release")(r) && !released.Swap(true):
			beforeRelease(l)
		case calling("fetch")(r) && fetched.Swap(true):
			l.fetches.send()
		case calling("fetch")(r):
			reply := httptest.NewRecorder()
			gateway.ServeHTTP(reply, r)
			answered.send()
			w.pause(l.arrive)
			maps.Copy(rw.Header(), reply.Header())
			_, _ = reply.Body.WriteTo(rw)
			return
		}
		gateway.ServeHTTP(rw, r)
	})
	w.consume(cfg, l.handle)
	w.receive("the first fetch", answered)
	return l
}

// pause is receive for a goroutine other than the test's.
func (w *world) pause(c <-chan struct{}) {
	select {
	case <-c:
	case <-w.t.Context().Done():
	}
}

func (w *world) awaitDone(partition int) {
	w.t.Helper()
	w.await("a partition to be done", func(g client.GroupPage) bool { return g.Partitions[partition-1].Lag == 0 })
}

func TestRecordsThatArriveDuringTheirReleaseAreLeftToTheNextOwner(t *testing.T) {
	w := newWorld(t, 2)
	l := w.lateFetch(func(l *lateFetch) {
		close(l.arrive)
		w.pause(l.fetches)
	})
	l.flip("logs", "other")
	w.awaitDone(2)
	equal(t, "records", l.seen(), span(10, 15))
	l.flip("logs")
	w.awaitNoLag()
	w.onceEach(&l.tally)
}

func TestRecordsThatArriveAfterTheirReleaseAreLeftToTheNextOwner(t *testing.T) {
	w := newWorld(t, 2)
	l := w.lateFetch(func(*lateFetch) {})
	l.flip("logs", "other")
	w.awaitOwners("", "a", "")
	close(l.arrive)
	w.awaitDone(2)
	equal(t, "records", l.seen(), span(10, 15))
}

func TestRecordsOfAReleasedClaimDoNotCountForTheNextClaim(t *testing.T) {
	w := newWorld(t, 2)
	l := w.lateFetch(func(*lateFetch) {})
	l.flip("logs", "other")
	w.awaitOwners("", "a", "")
	l.flip("logs")
	w.awaitOwners("a", "")
	close(l.arrive)
	w.awaitDone(1)
	equal(t, "records", l.seen(), span(0, 10))
}
