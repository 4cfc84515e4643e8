package client_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// job returns the settings of a consumer that ends with what has been written, and makes the topic "out".
func (w *world) job() client.ConsumerConfig {
	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "out", Partitions: new(1)}))
	cfg := w.settings("a")
	cfg.OffsetEndTime = client.At(time.Now().Add(time.Millisecond))
	return cfg
}

// numbersIn returns the numbers of a topic's records, sorted.
func (w *world) numbersIn(topic string) []int {
	var y tally
	for page, err := range w.SearchPages(w.ctx, topic, client.SearchRequest{Limit: 10_000}) {
		check(w.t, err)
		check(w.t, y.handle(w.ctx, page.Records))
	}
	return slices.Sorted(slices.Values(y.seen()))
}

func copyOut(_ context.Context, records []client.Record) (outputs []client.Output, _ error) {
	for _, r := range records {
		outputs = append(outputs, client.Output{Topic: "out", Message: r.Message()})
	}
	return outputs, nil
}

func TestJobThatCrashesAroundItsCommitsStoresEachOutputOnce(t *testing.T) {
	w := newWorld(t, 4)
	w.writeWith(w.Client, "logs", client.ProducerConfig{BatchBytes: 32 << 10}, 32_000)
	cfg := w.job()
	cfg.MaxFetchLogGroupSize, cfg.ReuseBuffers = 16<<10, true
	for life := range 4 {
		var commits atomic.Int64
		crashing := cfg
		crashing.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
			switch {
			case commits.Load() >= 4:
				rw.WriteHeader(http.StatusForbidden) // Nothing more is heard from a dead process.
			case !strings.HasSuffix(r.URL.Path, "/commit") || commits.Add(1) < 4:
				gateway.ServeHTTP(rw, r)
			case life%2 == 0:
				gateway.ServeHTTP(httptest.NewRecorder(), r)
				fallthrough
			default:
				rw.WriteHeader(http.StatusForbidden)
			}
		})
		if client.Process(w.ctx, crashing, copyOut) == nil {
			t.Fatal("the job finished before its crash")
		}
	}
	check(t, w.Process(w.ctx, cfg, copyOut))
	equal(t, "the outputs", w.numbersIn("out"), span(0, 32_000))
}

func TestFilteredJobOutlivesLostReplies(t *testing.T) {
	w := newWorld(t, 3)
	w.write(0, 900)
	cfg := w.job()
	var calls atomic.Int64
	cfg.Query, cfg.MaxRecords = `op_lt(v("n"), 600)`, 40
	cfg.Config = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if calls.Add(1)%4 == 0 {
			gateway.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		gateway.ServeHTTP(rw, r)
	})
	check(t, client.Process(w.ctx, cfg, func(ctx context.Context, records []client.Record) ([]client.Output, error) {
		if len(records) > cfg.MaxRecords {
			t.Errorf("a call got %d records", len(records))
		}
		return copyOut(ctx, records)
	}))
	equal(t, "the outputs", w.numbersIn("out"), span(0, 600))
}

func TestJobDeadLettersARecordAndKeepsTheOutputsOfThoseBeforeIt(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 100)
	cfg := w.job()
	cfg.MaxTries = 2
	w.withDeadLetters()
	check(t, client.Process(w.ctx, cfg, func(ctx context.Context, records []client.Record) ([]client.Output, error) {
		if i := slices.IndexFunc(records, func(r client.Record) bool { return r.Offset == 51 }); i >= 0 {
			return nil, client.FailedAt(records[i], errors.New("bad"))
		}
		return copyOut(ctx, records)
	}))
	equal(t, "the outputs", w.numbersIn("out"), append(span(0, 50), span(51, 100)...))
	equal(t, "the dead letters", w.numbersIn("dead"), []int{50})
}

func TestOutputsAreSplitToFitACommitOrTheirRecordIsNamed(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 4)
	large := client.Output{Topic: "out", Message: client.Message{Kind: client.Text, Body: bytes.Repeat([]byte("a"), 1<<20)}}
	err := client.Process(w.ctx, w.job(), func(_ context.Context, records []client.Record) (outputs []client.Output, _ error) {
		for _, r := range records {
			outputs = append(outputs, slices.Repeat([]client.Output{large}, 3*int(r.Offset))...)
		}
		return outputs, nil
	})
	if client.CodeOf(err) != client.TooLarge || !strings.Contains(err.Error(), "offset 4 of partition 1") {
		t.Fatalf("got %v", err)
	}
	equal(t, "the outputs' end", must(w.Topic(w.ctx, "out")).Partitions[0].End, 3+6+9+1)
	equal(t, "committed", must(w.Group(w.ctx, "g")).Partitions[0].Committed, 4)
}

func TestJobWhoseOutputsAreRefusedCommitsNothing(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 300)
	equal(t, "the error", client.CodeOf(client.Process(w.ctx, w.settings("a"), copyOut)), client.NotFound)
	equal(t, "lag", must(w.Group(w.ctx, "g")).Lag, 300)
}
