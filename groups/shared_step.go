package groups

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
)

// queuedEvent is a join or a leave that is waiting for a step.
type queuedEvent struct {
	rules.SharedEvent
	consumer string

	done chan struct{} // closed once the fields below are set
	view *view
	err  error // of the whole step
}

// eventQueue has an event for each call that is waiting for the step lock.
type eventQueue struct {
	mu      sync.Mutex
	waiting []*queuedEvent
}

func (q *eventQueue) add(e *queuedEvent) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, e)
}

func (q *eventQueue) remove(e *queuedEvent) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, func(other *queuedEvent) bool { return other == e })
}

// takeWith takes own, and the first event of each other consumer. It takes none if own has already been taken.
func (q *eventQueue) takeWith(own *queuedEvent) (taken []*queuedEvent) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !slices.Contains(q.waiting, own) {
		return nil
	}
	var left []*queuedEvent
	seen := map[string]bool{own.consumer: true}
	for _, e := range q.waiting {
		if e == own || !seen[e.consumer] {
			taken = append(taken, e)
		} else {
			left = append(left, e)
		}
		seen[e.consumer] = true
	}
	q.waiting = left
	return taken
}

// applyShared is applyEvent for a consumer's join or leave. Those that queue on this gateway share one step, since a step
// costs as much as the group is large.
func (gc *groupCache) applyShared(ctx context.Context, consumer string, e rules.Event) (*view, error) {
	own := &queuedEvent{SharedEvent: rules.SharedEvent{Event: e}, consumer: consumer, done: make(chan struct{})}
	gc.queue.add(own)
	if err := gc.stepQueued(ctx, own); err != nil {
		gc.queue.remove(own)
		return nil, err
	}
	select {
	case <-own.done:
	case <-ctx.Done():
		return nil, api.Errorf(api.Unavailable, "the group is busy; try again").Because(ctx.Err())
	}
	return own.view, cmp.Or(own.Err, own.err)
}

// stepQueued takes a step for what is in the queue, unless another call has taken own along. It fails only if it gives up
// waiting for its turn.
func (gc *groupCache) stepQueued(ctx context.Context, own *queuedEvent) error {
	var taken []*queuedEvent
	var shared rules.Shared
	take := func(*view) bool {
		taken = gc.queue.takeWith(own)
		for _, e := range taken {
			shared = append(shared, &e.SharedEvent)
		}
		return len(taken) == 0
	}
	// The others are answered even after a panic.
	var v *view
	var err error = api.Errorf(api.Unavailable, "the group could not be changed; try again")
	defer func() {
		for _, e := range taken {
			e.view, e.err = v, err
			close(e.done)
		}
	}()
	v, err = gc.applyEventUnless(ctx, take, shared.Apply)
	if len(taken) == 0 {
		return err
	}
	return nil
}
