package bucket

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	mostTries  = 4
	firstPause = 50 * time.Millisecond
	// A read that meets silence is tried again early, since a new connection often helps.
	readPatience = 2400 * time.Millisecond
	// No try begins once tries have waited in silence for about this long. A hung bucket so fails a read after two.
	mostWaiting = 2 * readPatience
)

var errSilent = errors.New("no answer")

// request is what a call sends on each try.
type request struct {
	operation operation
	// patience is how long a try may go without a byte sent or received.
	patience time.Duration
	// document is the root element of a successful reply, if that is XML.
	document string
	send     func(context.Context) error
}

// attempt is what the transport needs to know of a try, and finds in its context.
type attempt struct {
	request
	progress func()
}

type attemptKey struct{}

// call sends a request unless the bucket is away, and tells the breaker how it went.
func (b *Bucket) call(ctx context.Context, r request) error {
	if cause := b.breaker.whyAway(); cause != nil {
		return b.unavailable(cause)
	}
	err := b.retry(ctx, r)
	if isAnswer(err) {
		return err
	}
	if ctx.Err() == nil && meansAway(err) {
		b.breaker.open(err)
	}
	return b.unavailable(err)
}

func (b *Bucket) retry(ctx context.Context, r request) error {
	var waited time.Duration
	pause := firstPause
	for tries := 1; ; tries++ {
		err := b.try(ctx, r, r.patience)
		if errors.Is(err, errSilent) {
			waited += r.patience
		}
		if isAnswer(err) || isRefusal(err) || tries == mostTries || waited >= mostWaiting {
			return err
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
			pause *= 2
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// try sends a request once, and cuts it off when nothing has moved for as long as its patience.
func (b *Bucket) try(ctx context.Context, r request, patience time.Duration) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	watched, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(patience, cancel)
	defer watchdog.Stop()
	progress := func() { watchdog.Reset(patience) }

	err := r.send(context.WithValue(watched, attemptKey{}, attempt{request: r, progress: progress}))
	switch {
	case isAnswer(err):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case watched.Err() != nil:
		err = fmt.Errorf("%w for %v", errSilent, patience)
	}
	b.counters.failures[r.operation].Add(1)
	return err
}
