package client

import (
	"context"
	"fmt"
)

// producerRun is the time from a producer's start, or its resumption, until it fails or is closed.
type producerRun struct {
	ctx context.Context // its cause is the failure, or ErrClosed
	end context.CancelCauseFunc
}

// start begins a run. The batchers of any earlier one must have stopped.
func (p *Producer) start() {
	ctx, end := context.WithCancelCause(context.Background())
	run := &producerRun{ctx: ctx, end: end}
	p.run.Store(run)
	for _, b := range p.batchers {
		p.running.Go(func() { b.run(run) })
	}
}

// Resume starts a producer again after a failure, with the batch that failed. Nothing is lost or reordered, and within a
// day of the failure nothing is stored twice. Use [Producer.Flush] to know the outcome. If there is no failure, it does nothing.
func (p *Producer) Resume() error {
	p.control.Lock()
	defer p.control.Unlock()
	failed, err := p.awaitStop()
	if failed {
		p.start()
	}
	return err
}

// Discard is [Producer.Resume] without the batch that failed, for one that the service will never take. It returns how
// many messages it dropped. Those are not stored, and cannot be later. A batch that turns out to have been stored is not
// dropped, and counts in [Producer.Stored]. Finding out takes a write; if that fails, the producer stays stopped.
func (p *Producer) Discard(ctx context.Context) (dropped int, err error) {
	p.control.Lock()
	defer p.control.Unlock()
	failed, err := p.awaitStop()
	if !failed {
		return 0, err
	}
	for _, b := range p.batchers {
		count, err := b.discard(ctx)
		if err != nil {
			return dropped, fmt.Errorf("withdraw a write to topic %q: %w", p.topic, err)
		}
		dropped += count
	}
	p.start()
	return dropped, nil
}

// awaitStop reports whether the producer has failed, and if so waits for its batchers, whose requests are cancelled already.
func (p *Producer) awaitStop() (failed bool, err error) {
	if p.closed {
		return false, ErrClosed
	}
	if p.run.Load().ctx.Err() == nil {
		return false, nil
	}
	p.running.Wait()
	return true, nil
}
