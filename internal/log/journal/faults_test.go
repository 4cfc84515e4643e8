package journal

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/store/broker"
)

// A fault strikes one effect: a publish, a purge, a put or a delete.
type fault string

const (
	refused    fault = "refused"
	unanswered fault = "unanswered" // it happens, and is reported as failed
	late       fault = "late"       // it is reported as failed, and happens at world.land
	// A replaced leader reports a conflict, and the real one stores the publish: at once, or just before the next effect.
	denied      fault = "denied"
	deniedEarly fault = "denied early"
	crashBefore fault = "crash before"
	crashAfter  fault = "crash after"
	overtaken   fault = "overtaken" // the gateway is paused there, while a rival does the upkeep
)

var allFaults = []fault{refused, unanswered, late, denied, deniedEarly, crashBefore, crashAfter, overtaken}

var errInjected = api.Errorf(api.Unavailable, "an injected fault")

// errDenied is a conflict for a publish, and a failure for any other effect.
var errDenied = api.Errorf(api.Unavailable, "an injected refusal")

// faults is what stands between one engine and JetStream.
type faults struct {
	world    *world
	replayed atomic.Int64  // entries read
	staleEnd atomic.Uint64 // unless zero, the last entry that the stream's leader knows of

	mu       sync.Mutex
	fault    fault
	left     int // effects until it strikes, that one included
	struck   bool
	crashed  bool
	rival    func()
	onItsWay func()
}

func (f *faults) effect(ctx context.Context, do func(context.Context) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.crashed {
		return errInjected
	}
	if f.onItsWay != nil {
		f.onItsWay()
		f.onItsWay = nil
	}
	f.left--
	if f.left != 0 {
		return do(ctx)
	}
	f.struck, f.crashed = true, f.fault == crashBefore || f.fault == crashAfter
	switch f.fault {
	case overtaken:
		f.rival()
		return do(ctx)
	case unanswered, crashAfter:
		_ = do(ctx) // Nobody hears how it went.
	case denied:
		_ = do(ctx)
		return errDenied
	case deniedEarly:
		f.onItsWay = func() { _ = do(f.world.ctx) }
		return errDenied
	case late:
		f.world.mu.Lock()
		defer f.world.mu.Unlock()
		f.world.held = append(f.world.held, func() { _ = do(f.world.ctx) })
	case refused, crashBefore:
	}
	return errInjected
}

// withFault runs action, in which a fault strikes a gateway's nth effect if it has so many. It restarts one that crashed.
func (w *world) withFault(g *gateway, kind fault, n int, action func()) (struck bool) {
	w.t.Helper()
	f := g.faults
	f.mu.Lock()
	f.fault, f.left, f.struck, f.rival = kind, n, false, func() { w.overtake(g) }
	f.mu.Unlock()
	action()
	f.mu.Lock()
	struck, crashed := f.struck, f.crashed
	f.left = 0
	f.mu.Unlock()
	if crashed {
		w.restart(g)
	}
	return struck
}

// overtake has the other gateways take over, and sweep whatever a paused one has stored and not yet put to use.
func (w *world) overtake(paused *gateway) {
	for _, g := range w.gateways {
		if g == paused {
			continue
		}
		g.only().upkeep.generation.Store(0)
		for range 3 {
			g.hurry()
			_, _ = w.round(g) // What it fails to do is left for later rounds.
		}
	}
}

// land lets the late effects happen.
func (w *world) land() {
	w.mu.Lock()
	held := w.held
	w.held = nil
	w.mu.Unlock()
	for _, do := range held {
		do()
	}
}

type faultyStream struct {
	stream
	*faults
}

func (s faultyStream) Append(ctx context.Context, after broker.Seq, key, id string, data []byte) (broker.Seq, bool, error) {
	err := s.effect(ctx, func(ctx context.Context) error {
		_, _, err := s.stream.Append(ctx, after, key, id, data)
		return err
	})
	if errors.Is(err, errDenied) {
		err = broker.ErrConflict
	}
	return after + 1, false, err
}

func (s faultyStream) PurgeBefore(ctx context.Context, seq broker.Seq) error {
	return s.effect(ctx, func(ctx context.Context) error { return s.stream.PurgeBefore(ctx, seq) })
}

func (s faultyStream) Range(ctx context.Context) (first, last broker.Seq, err error) {
	first, last, err = s.stream.Range(ctx)
	if stale := s.staleEnd.Load(); stale != 0 {
		last = broker.Seq(stale)
	}
	return first, last, err
}

func (s faultyStream) Read(ctx context.Context, from broker.Seq, count, maxBytes int) ([]broker.Message, error) {
	messages, err := s.stream.Read(ctx, from, count, maxBytes)
	s.replayed.Add(int64(len(messages)))
	return messages, err
}

type faultyStore struct {
	segment.Store
	*faults
}

func (s faultyStore) Put(ctx context.Context, name string, data []byte) error {
	data = slices.Clone(data)
	return s.effect(ctx, func(ctx context.Context) error { return s.Store.Put(ctx, name, data) })
}

func (s faultyStore) Delete(ctx context.Context, name string) error {
	return s.effect(ctx, func(ctx context.Context) error { return s.Store.Delete(ctx, name) })
}
