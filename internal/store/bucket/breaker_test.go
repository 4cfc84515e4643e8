package bucket_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/s3kit"
)

// slack is what a loaded machine may add to a bound.
const slack = 3 * time.Second

func TestCallsFailAtOnceUntilTheBucketIsBack(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]s3kit.Fault{"hang": s3kit.Hang, "fail": s3kit.Fail, "lose replies": s3kit.LoseReplies} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := s3kit.Start(t)
			server.PutObject("p/key", []byte("value"))
			var log bytes.Buffer
			b, err := bucket.OpenWithKeys(server.Location("p"), s3kit.AccessKey, s3kit.SecretKey, slog.New(slog.NewTextHandler(&log, nil)))
			must(t, err)
			defer b.Close()

			server.SetFault(fault)
			begun := time.Now()
			_, err = b.Read(t.Context(), "key", 0, 5)
			requireUnavailable(t, err)
			if took := time.Since(begun); took > 5*time.Second+slack || errors.Is(err, bucket.ErrRefused) {
				t.Errorf("after %v: %v", took, err)
			}
			requireUnavailable(t, b.Put(t.Context(), "other", nil))
			if stats := b.Stats(); !stats.Away || stats.Requests["put"] != 0 || stats.Failures["get"] < 2 {
				t.Errorf("the totals are %+v", stats)
			}

			testkit.Eventually(t, "two probes", func() bool { return server.RequestsByMethod()["LIST"] >= 2 })
			server.SetFault(s3kit.None)
			mended := time.Now()
			testkit.Eventually(t, "the bucket to be back", func() bool { return !b.Stats().Away })
			if took := time.Since(mended); took > time.Second+slack {
				t.Errorf("it took %v", took)
			}
			requireObject(t, b, "key", "value")
			if text := log.String(); strings.Count(text, "is away") != 1 || strings.Count(text, "is back") != 1 {
				t.Errorf("the log is:\n%s", text)
			}
		})
	}
}

func TestACallerThatGivesUpDoesNotOpenTheBreaker(t *testing.T) {
	t.Parallel()
	server := s3kit.Start(t)
	server.SetFault(s3kit.Hang)
	b := server.Open(t, "p")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := b.Get(ctx, "key"); !errors.Is(err, context.DeadlineExceeded) || b.Stats().Away {
		t.Errorf("got %v and %+v", err, b.Stats())
	}
}

func TestAMissingPermissionHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	b := through(t, s3kit.Start(t).Endpoint, "p", func(_ int, w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPost {
			s3kit.WriteError(w, http.StatusForbidden, "AccessDenied")
			return
		}
		server.ServeHTTP(w, r)
	})
	requireRefused(t, b.Delete(t.Context(), "key"), "lack a permission")
	must(t, b.Put(t.Context(), "key", nil))
}

func TestAWrongRegionIsNamed(t *testing.T) {
	t.Parallel()
	location := s3kit.Start(t).Location("p")
	location.Region = "eu-west-1"
	requireRefused(t, open(t, location, s3kit.AccessKey, s3kit.SecretKey).Check(t.Context()), "give region="+s3kit.Region)
}
