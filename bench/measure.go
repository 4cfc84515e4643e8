package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
)

// system is a running server with an empty topic.
type system interface {
	// write prepares a writer for each partition. A writer returns once all its records are acknowledged.
	write(ctx context.Context) ([]worker, error)
	// read prepares a new group with a consumer for each partition. Together they read and commit all of the topic.
	read(ctx context.Context) ([]worker, error)
	// stop ends the server. It fails if the server did, or if a group has not committed all that it read.
	stop(ctx context.Context) error
}

// jsonSystem is a system that can also deliver its records as JSON.
type jsonSystem interface {
	readJSON(ctx context.Context) ([]worker, error)
}

// worker is one client's timed work. It tallies the records that it moved.
type worker func(ctx context.Context, t *tally) error

// A measure prepares its workers off the clock. They run in order, on one system.
type measure struct {
	name    string
	prepare func(s system, ctx context.Context) ([]worker, error)
}

var measures = []measure{
	{"write", system.write},
	{"group read, binary", system.read},
	{"group read, JSON", func(s system, ctx context.Context) ([]worker, error) {
		if s, ok := s.(jsonSystem); ok {
			return s.readJSON(ctx)
		}
		return s.read(ctx)
	}},
}

// rates has the records a second of each measure.
type rates []float64

func (c contender) measure(ctx context.Context, dir string, w *workload) (_ rates, err error) {
	home := filepath.Join(dir, c.name)
	defer os.RemoveAll(home) // Its unwritten pages would otherwise compete with the next contender for the disk.
	binary, err := build(ctx, c.program, home)
	if err != nil {
		return nil, err
	}
	s, err := c.start(ctx, binary, filepath.Join(home, "data"), w)
	if err != nil {
		return nil, err
	}
	defer func() {
		if stopErr := s.stop(ctx); err == nil {
			err = stopErr
		}
	}()
	result := make(rates, len(measures))
	for i, m := range measures {
		workers, err := m.prepare(s, ctx)
		if err == nil {
			result[i], err = race(ctx, workers, w.want)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return result, nil
}

// race runs the workers at once, and gives their rate only if together they moved exactly the wanted records.
func race(ctx context.Context, workers []worker, want tally) (perSecond float64, err error) {
	runtime.GC()
	group, ctx := errgroup.WithContext(ctx)
	tallies := make([]tally, len(workers))
	start := time.Now()
	for i, work := range workers {
		group.Go(func() error {
			var t tally // Neighbours in the slice share a cache line, so counting there would slow every worker.
			defer func() { tallies[i] = t }()
			return work(ctx, &t)
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	elapsed := time.Since(start)
	var got tally
	for _, t := range tallies {
		got.merge(t)
	}
	switch {
	case got.count != want.count:
		return 0, fmt.Errorf("%d records arrived, of %d", got.count, want.count)
	case got != want:
		return 0, fmt.Errorf("%d records arrived, but not the ones that were written", got.count)
	}
	return float64(got.count) / elapsed.Seconds(), nil
}
