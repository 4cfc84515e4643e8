package main

import (
	"context"
	"errors"
	"fmt"
	"os"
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

// worker is one client's timed work. It tallies the records that it moved.
type worker func(ctx context.Context, t *tally) error

// A measure is named as -only takes it.
type measure string

const (
	bulkWrite     measure = "write"
	groupRead     measure = "read"
	jsonRead      measure = "json"
	filteredRead  measure = "filter"
	singleWrites  measure = "single"
	deliveryDelay measure = "latency"
	diskUse       measure = "disk"
)

var allMeasures = []measure{bulkWrite, groupRead, jsonRead, filteredRead, singleWrites, deliveryDelay, diskUse}

// stall ends a measure that waits for records which will never come.
const stall = 10 * patience

// recorder keeps one run's value of a figure.
type recorder func(f figure, value float64)

// trial takes one run of a contender's measures. Those that write their own records each get an empty server.
func (p *plan) trial(ctx context.Context, c contender, got results) error {
	keep := func(f figure, value float64) { got.add(c.name, f, value) }
	if p.takes(c, bulkWrite) || p.takes(c, groupRead) || p.takes(c, jsonRead) || p.takes(c, filteredRead) || p.takes(c, diskUse) {
		stored, err := p.onServer(ctx, c, func(ctx context.Context, s system) error { return p.bulk(ctx, c, s, keep) })
		if err != nil {
			return err
		}
		keep(figure{measure: diskUse}, float64(stored))
	}
	for _, live := range []struct {
		measure
		take func(context.Context, liveSystem, recorder) error
	}{{singleWrites, p.writeSingly}, {deliveryDelay, p.timeDeliveries}} {
		if !p.takes(c, live.measure) {
			continue
		}
		if _, err := p.onServer(ctx, c, func(ctx context.Context, s system) error {
			if s, ok := s.(liveSystem); ok {
				return live.take(ctx, s, keep)
			}
			return errors.ErrUnsupported
		}); err != nil {
			return fmt.Errorf("%s: %w", live.measure, err)
		}
	}
	return nil
}

// onServer runs use on a new server, and returns the bytes that it left on disk.
func (p *plan) onServer(ctx context.Context, c contender, use func(context.Context, system) error) (stored int64, err error) {
	data, err := os.MkdirTemp(p.dir, "data")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(data) // Its unwritten pages would otherwise compete with the next contender for the disk.
	s, err := c.start(ctx, p.binaries[c.program], data, p.load)
	if err != nil {
		return 0, err
	}
	bounded, cancel := context.WithTimeout(ctx, stall)
	err = use(bounded, s)
	cancel()
	if err := errors.Join(err, s.stop(ctx)); err != nil {
		return 0, err
	}
	return folderSize(data)
}

// bulk writes the workload, and reads it back in each way that is asked for. Workers are prepared off the clock.
func (p *plan) bulk(ctx context.Context, c contender, s system, keep recorder) error {
	for _, m := range []measure{bulkWrite, groupRead, jsonRead, filteredRead} {
		if m != bulkWrite && !p.takes(c, m) {
			continue
		}
		var (
			workers []worker
			err     error
			want    = p.load.want
		)
		switch w, isWeir := s.(*weir); {
		case m == bulkWrite:
			workers, err = s.write(ctx)
		case m == groupRead:
			workers, err = s.read(ctx)
		case m == jsonRead && isWeir:
			workers, err = w.readJSON(ctx)
		case m == filteredRead && isWeir:
			want = p.filter.want
			workers, err = w.readFiltered(ctx, p.filter.query)
		default:
			err = errors.ErrUnsupported
		}
		var took time.Duration
		if err == nil {
			took, err = race(ctx, workers, want)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", m, err)
		}
		keep(figure{measure: m}, float64(p.load.want.count)/took.Seconds())
		if w, isWeir := s.(*weir); isWeir && m == bulkWrite && c.name == nameWeir {
			if err := settle(ctx, w.client, w.internal); err != nil {
				return err
			}
		}
	}
	return nil
}

// race runs the workers at once, and gives their time only if together they moved exactly the wanted records.
func race(ctx context.Context, workers []worker, want tally) (time.Duration, error) {
	got, took, err := runWorkers(ctx, workers)
	if err != nil {
		return 0, err
	}
	return took, got.check(want)
}

func runWorkers(ctx context.Context, workers []worker) (got tally, took time.Duration, err error) {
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
	err = group.Wait()
	took = time.Since(start)
	for _, t := range tallies {
		got.merge(t)
	}
	return got, took, err
}

func (t *tally) check(want tally) error {
	switch {
	case t.count != want.count:
		return fmt.Errorf("%d records arrived, of %d", t.count, want.count)
	case *t != want:
		return fmt.Errorf("%d records arrived, but not the ones that were written", t.count)
	}
	return nil
}
