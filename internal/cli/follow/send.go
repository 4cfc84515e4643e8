package follow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/client"
)

const (
	// deliveryTimeout is how long a follower with no state tries a batch, as a producer does.
	deliveryTimeout = 110 * time.Second
	// stopGrace is how long a follower with state waits for a batch's answer once it is told to stop.
	stopGrace  = 5 * time.Second
	retryPause = time.Second
	// producerMemory is how long the service knows a producer.
	producerMemory = 24 * time.Hour
)

// resume checks the topic, and settles the batch that the last run left without an answer.
func (f *follower) resume(ctx context.Context) error {
	if f.folder == nil {
		return nil
	}
	pending := f.state.Pending
	if pending == nil {
		// The first scan decides what is history, which an outage and a crash must not put off.
		f.scan()
		if err := f.save(); err != nil {
			return err
		}
		return f.await(ctx, func() error {
			_, err := f.Client.Topic(ctx, f.Topic)
			return err
		})
	}
	var stored bool
	// There is no scan until the answer comes, since it says which position each file is known by.
	err := f.persist(ctx, func() (err error) {
		stored, err = f.Client.SettleBatch(ctx, f.Topic, pending.ID)
		return err
	})
	if err != nil {
		return fmt.Errorf("find out whether the last run's last batch was stored: %w", err)
	}
	for _, file := range f.state.Files {
		if file.Before != nil && !stored {
			file.position = *file.Before
		}
		file.Before = nil
	}
	if !stored {
		f.warnIfForgotten(pending)
	}
	f.state.Pending, f.unsaved = nil, true
	return nil
}

func (f *follower) warnIfForgotten(pending *pendingBatch) {
	if time.Since(pending.Sent) > producerMemory {
		f.say("a batch of %d records had no answer for over a day, so Weir cannot know it as a repeat; they may be stored twice", pending.Records)
	}
}

// deliver stores the place, and then the batch.
func (f *follower) deliver(ctx context.Context, batch *client.Batch) error {
	sending, cancel := f.deliveryContext(ctx)
	defer cancel()
	for {
		f.state.Pending, f.unsaved = &pendingBatch{ID: f.next, Sent: time.Now(), Records: batch.Len()}, true
		if err := f.save(); err != nil {
			return err
		}
		err := f.await(sending, func() error { return f.Client.WriteBatch(sending, f.Topic, f.next, f.Route, batch) })
		if err == nil {
			break
		}
		if client.CodeOf(err) != client.OutOfSequence || f.next.Sequence == 1 {
			return fmt.Errorf("write to topic %q: %w", f.Topic, err)
		}
		f.say("Weir has lost count of this follower's writes, as after a restore; lines that it had stored may be missing")
		f.renameProducer()
	}
	f.warnIfForgotten(f.state.Pending)
	f.stored += int64(batch.Len())
	f.next.Sequence++
	f.state.Pending, f.unsaved = nil, true
	return nil
}

// deliveryContext outlasts ctx, so that what was read is stored even after Ctrl-C.
func (f *follower) deliveryContext(ctx context.Context) (context.Context, context.CancelFunc) {
	if f.folder == nil {
		return context.WithTimeout(context.WithoutCancel(ctx), deliveryTimeout)
	}
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })
	return sending, func() {
		stop()
		cancel()
	}
}

// await makes a call. Meanwhile it opens the files that appear, so that rotation cannot take them away.
func (f *follower) await(ctx context.Context, call func() error) error {
	done := make(chan error, 1)
	go func() { done <- f.persist(ctx, call) }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(max(time.Until(f.nextScan), minPause)):
			f.scan()
		}
	}
}

// persist repeats a call for as long as its failure can pass, if the follower has state.
func (f *follower) persist(ctx context.Context, call func() error) error {
	for warned := false; ; warned = true {
		err := call()
		refusal, refused := errors.AsType[*client.Error](err)
		if f.folder == nil || !refused || !refusal.Retryable && refusal.Code != client.QuotaExceeded {
			return err
		}
		if !warned && ctx.Err() == nil {
			f.say("waiting for Weir: %v", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(retryPause, refusal.RetryAfter)):
		}
	}
}
