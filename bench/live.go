package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

const (
	singleClients = 64
	pace          = time.Millisecond // between the records whose delivery is timed
	warmUp        = 256              // records that go first, untimed, to open every connection
)

// liveSystem is a system that can also take and deliver records one at a time.
type liveSystem interface {
	system
	// sender connects a client to a partition, counted from 0.
	sender(partition int) (sendOne, error)
	// follow passes each record to handle, from any goroutine, until ctx ends.
	follow(ctx context.Context, handle func(body []byte)) error
}

// sendOne returns once the record is acknowledged.
type sendOne func(ctx context.Context, body []byte) error

func (w *workload) nth(n int) []byte {
	r := w.requests[n/perRequest%len(w.requests)]
	return r.records[n%len(r.records)]
}

// writeSingly has each client write its next record when the last is acknowledged, and then reads them all back.
func (p *plan) writeSingly(ctx context.Context, s liveSystem, keep recorder) error {
	workers := make([]worker, singleClients)
	for i := range workers {
		send, err := s.sender(i % partitions)
		if err != nil {
			return err
		}
		workers[i] = func(ctx context.Context, t *tally) error {
			for n, start := i, time.Now(); time.Since(start) < p.span; n += singleClients {
				if err := send(ctx, p.load.nth(n)); err != nil {
					return err
				}
				t.add(p.load.nth(n))
			}
			return nil
		}
	}
	written, took, err := runWorkers(ctx, workers)
	if err != nil {
		return err
	}
	if workers, err = s.read(ctx); err != nil {
		return err
	}
	if _, err := race(ctx, workers, written); err != nil {
		return err
	}
	keep(figure{measure: singleWrites}, float64(written.count)/took.Seconds())
	return nil
}

// timeDeliveries offers records at a steady pace, whether or not earlier ones are acknowledged, so that a stall counts
// against every record that it holds up. Each carries the time at which it was offered.
func (p *plan) timeDeliveries(ctx context.Context, s liveSystem, keep recorder) error {
	senders := make([]sendOne, singleClients)
	for i := range senders {
		var err error
		if senders[i], err = s.sender(i % partitions); err != nil {
			return err
		}
	}
	var (
		total      = warmUp + int(p.span/pace)
		epoch      = time.Now()
		offered    = make(chan []byte, total)
		warm, done = make(chan struct{}), make(chan struct{})
		sent       tally
		mu         sync.Mutex
		arrived    tally
		delays     []time.Duration
	)
	group, ctx := errgroup.WithContext(ctx)
	following, stopFollowing := context.WithCancel(ctx)
	defer stopFollowing()
	group.Go(func() error {
		return s.follow(following, func(body []byte) {
			delay := time.Since(epoch) - time.Duration(gjson.GetBytes(body, "at").Int())
			mu.Lock()
			defer mu.Unlock()
			delays = append(delays, delay)
			switch arrived.add(body); arrived.count {
			case warmUp:
				close(warm)
			case total:
				close(done)
			}
		})
	})
	for _, send := range senders {
		group.Go(func() error {
			for body := range offered {
				if err := send(ctx, body); err != nil {
					return err
				}
			}
			return nil
		})
	}
	offer := func() {
		body := fmt.Appendf(nil, `{"at":%d,"record":%s}`, int64(time.Since(epoch)), p.load.nth(sent.count))
		sent.add(body)
		offered <- body
	}
	group.Go(func() error {
		defer stopFollowing()
		defer close(offered)
		for range warmUp {
			offer()
		}
		if err := receiveFrom(ctx, warm); err != nil {
			return err
		}
		for due := time.Now(); sent.count < total; due = due.Add(pace) {
			if err := receiveFrom(ctx, time.After(time.Until(due))); err != nil {
				return err
			}
			offer()
		}
		return receiveFrom(ctx, done)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if err := arrived.check(sent); err != nil {
		return err
	}
	delays = delays[warmUp:]
	slices.Sort(delays)
	keep(figure{deliveryDelay, 50}, delays[len(delays)/2].Seconds())
	keep(figure{deliveryDelay, 99}, delays[len(delays)*99/100].Seconds())
	return nil
}

func receiveFrom[T any](ctx context.Context, c <-chan T) error {
	select {
	case <-c:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
