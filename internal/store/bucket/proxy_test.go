package bucket_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/internal/testkit/s3kit"
)

// meddler handles a proxy's nth request, counted from 1. It may pass that on to the server.
type meddler func(n int, w http.ResponseWriter, r *http.Request, server http.Handler)

// through returns a client whose requests go by way of a proxy.
func through(t *testing.T, server s3kit.Endpoint, prefix string, meddle meddler) *bucket.Bucket {
	t.Helper()
	target, err := url.Parse(string(server))
	must(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	var requests atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		meddle(int(requests.Add(1)), w, r, forward)
	}))
	t.Cleanup(proxy.Close)
	return s3kit.Endpoint(proxy.URL).Open(t, prefix)
}

func loseFirstReply(n int, w http.ResponseWriter, r *http.Request, server http.Handler) {
	if n == 1 {
		server.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}
	server.ServeHTTP(w, r)
}

func testCreateWithLostReply(t *testing.T, server s3kit.Endpoint) {
	must(t, through(t, server, "lost", loseFirstReply).Create(t.Context(), "owner", []byte("same")))
	// Equal content does not make an object the caller's own.
	if err := through(t, server, "lost", loseFirstReply).Create(t.Context(), "owner", []byte("same")); !errors.Is(err, bucket.ErrExists) {
		t.Errorf("a second creator got %v", err)
	}
}

func testAlteredPut(t *testing.T, server s3kit.Endpoint) {
	b := through(t, server, "altered", func(n int, w http.ResponseWriter, r *http.Request, server http.Handler) {
		if n == 1 {
			r.Body = io.NopCloser(strings.NewReader("wrong"))
		}
		server.ServeHTTP(w, r)
	})
	must(t, b.Put(t.Context(), "key", []byte("right")))
	requireObject(t, b, "key", "right")
}

func TestACreateThatMeetsAConflictIsTriedAgain(t *testing.T) {
	t.Parallel()
	b := through(t, s3kit.Start(t).Endpoint, "p", func(n int, w http.ResponseWriter, r *http.Request, server http.Handler) {
		if n == 1 {
			s3kit.WriteError(w, http.StatusConflict, "ConditionalRequestConflict")
			return
		}
		server.ServeHTTP(w, r)
	})
	must(t, b.Create(t.Context(), "owner", []byte("mine")))
	requireObject(t, b, "owner", "mine")
}

func TestAProxysOwnPageIsNeverTakenForTheBucketsWord(t *testing.T) {
	t.Parallel()
	server := s3kit.Start(t)
	for _, status := range []int{http.StatusOK, http.StatusNotFound} {
		for name, call := range map[string]func(*bucket.Bucket) error{
			"read":   func(b *bucket.Bucket) error { _, err := b.Read(t.Context(), "key", 0, 5); return err },
			"list":   func(b *bucket.Bucket) error { _, err := b.List(t.Context(), ""); return err },
			"put":    func(b *bucket.Bucket) error { return b.Put(t.Context(), "key", []byte("x")) },
			"delete": func(b *bucket.Bucket) error { return b.Delete(t.Context(), "key") },
		} {
			t.Run(fmt.Sprint(name, " ", status), func(t *testing.T) {
				requireUnavailable(t, call(through(t, server.Endpoint, "p", func(_ int, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
					w.WriteHeader(status)
					fmt.Fprint(w, "<html><body>Welcome</body></html>")
				})))
			})
		}
	}
}

func TestARangeIsRightOrAnError(t *testing.T) {
	t.Parallel()
	server := s3kit.Start(t)
	server.PutObject("p/key", []byte("0123456789"))
	ask := func(asked string) meddler {
		return func(_ int, w http.ResponseWriter, r *http.Request, server http.Handler) {
			r.Header.Set("Range", asked)
			server.ServeHTTP(w, r)
		}
	}
	if got, err := through(t, server.Endpoint, "p", ask("")).Read(t.Context(), "key", 2, 4); err != nil || string(got) != "2345" {
		t.Errorf("from the whole object came %q and %v", got, err)
	}
	cutOff := func(_ int, w http.ResponseWriter, r *http.Request, server http.Handler) {
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		fmt.Fprint(w, "23")
	}
	for _, meddle := range []meddler{ask("bytes=3-6"), ask("bytes=2-3"), cutOff} {
		_, err := through(t, server.Endpoint, "p", meddle).Read(t.Context(), "key", 2, 4)
		requireUnavailable(t, err)
	}
}

func TestAListingThatLacksAPageFails(t *testing.T) {
	t.Parallel()
	server := s3kit.Start(t)
	for i := range 1001 {
		server.PutObject(fmt.Sprint("p/", i), nil)
	}
	objects, err := through(t, server.Endpoint, "p", func(_ int, w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Query().Has("continuation-token") {
			s3kit.WriteError(w, http.StatusInternalServerError, "InternalError")
			return
		}
		server.ServeHTTP(w, r)
	}).List(t.Context(), "")
	requireUnavailable(t, err)
	if len(objects) > 0 {
		t.Errorf("%d objects came with the error", len(objects))
	}
}

func TestOneKeyThatIsNotDeletedFailsTheCall(t *testing.T) {
	t.Parallel()
	server := s3kit.Start(t)
	for _, code := range []string{"AccessDenied", "InternalError", "InvalidArgument"} {
		b := through(t, server.Endpoint, "p", func(_ int, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			fmt.Fprintf(w, "<DeleteResult><Deleted><Key>p/a</Key></Deleted><Error><Key>p/b</Key><Code>%s</Code></Error></DeleteResult>", code)
		})
		requireUnavailable(t, b.Delete(t.Context(), "a", "b"))
	}
}

// The pauses are the input: each is within a read's patience, and together they are well past it.
func TestASlowReplyThatKeepsComingIsNotCutOff(t *testing.T) {
	t.Parallel()
	b := through(t, s3kit.Start(t).Endpoint, "p", func(_ int, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		for i := range 8 {
			fmt.Fprint(w, i)
			w.(http.Flusher).Flush()
			time.Sleep(500 * time.Millisecond)
		}
	})
	requireObject(t, b, "key", "01234567")
}
