package metrics

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func TestScrapesShareASurveyAndOutliveOneThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int64
		s := newSurveys(func(ctx context.Context) []prometheus.Metric {
			if runs.Add(1) > 1 {
				<-ctx.Done()
			}
			return []prometheus.Metric{gauge(unmeasured, 0, "local")}
		})
		defer s.stop()
		scrape := func(wantRuns int64, wantWait time.Duration) {
			t.Helper()
			out, began := make(chan prometheus.Metric, 2), time.Now()
			s.Collect(out)
			if len(out) != 1 || runs.Load() != wantRuns || time.Since(began) != wantWait {
				t.Fatalf("%d metrics after %d runs and %v; want 1, %d and %v", len(out), runs.Load(), time.Since(began), wantRuns, wantWait)
			}
		}
		scrape(1, 0)
		scrape(1, 0)
		time.Sleep(minRest)
		scrape(2, scrapeWait)
		scrape(2, scrapeWait)
	})
}
