package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// scrapeWait is how long a scrape waits for surveys before it settles for their last results.
	scrapeWait = 2 * time.Second
	// A survey rests for minRest, or for restFactor times as long as it ran, however often it is scraped.
	minRest    = time.Second
	maxRest    = time.Minute
	restFactor = 4

	surveyTimeout = time.Minute
)

// survey is a measurement that loads the backends.
type survey struct {
	measure func(context.Context) []prometheus.Metric
	results []prometheus.Metric
	done    chan struct{} // of the latest run
	running bool
	next    time.Time
}

// surveys is a collector that runs each survey on demand, one run at a time.
type surveys struct {
	life    context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu  sync.Mutex
	all []*survey
}

func newSurveys(measures ...func(context.Context) []prometheus.Metric) *surveys {
	s := new(surveys)
	s.life, s.cancel = context.WithCancel(context.Background())
	for _, measure := range measures {
		s.all = append(s.all, &survey{measure: measure})
	}
	return s
}

func (s *surveys) stop() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.workers.Wait()
}

// spawn runs work in a goroutine that stop ends and waits for. After stop it does nothing.
func (s *surveys) spawn(work func(life context.Context)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() == nil {
		s.workers.Go(func() { work(s.life) })
	}
}

// Describe names nothing, which lets the series come and go.
func (*surveys) Describe(chan<- *prometheus.Desc) {}

// Collect gives the newest results that can be had promptly.
func (s *surveys) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(s.life, scrapeWait)
	defer cancel()
	for _, done := range s.start() {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	for _, v := range s.all {
		s.mu.Lock()
		results := v.results
		s.mu.Unlock()
		for _, m := range results {
			out <- m
		}
	}
}

// start runs the surveys that have rested, and returns what to wait for.
func (s *surveys) start() (running []chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range s.all {
		if !v.running && s.life.Err() == nil && !time.Now().Before(v.next) {
			v.running, v.done = true, make(chan struct{})
			s.workers.Go(func() { s.run(v) })
		}
		if v.running {
			running = append(running, v.done)
		}
	}
	return running
}

func (s *surveys) run(v *survey) {
	ctx, cancel := context.WithTimeout(s.life, surveyTimeout)
	defer cancel()
	began := time.Now()
	results := v.measure(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	v.results, v.running = results, false
	v.next = time.Now().Add(min(max(restFactor*time.Since(began), minRest), maxRest))
	close(v.done)
}
