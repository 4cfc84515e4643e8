package journal

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/limit/fair"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/peers"
)

// forwardLife is how long a forwarded request may wait for its turn, which is less than its sender waits. A gateway that
// wakes from a pause finds such requests waiting, after their writers were told to try again, and must not put them
// behind what was written since. A gateway whose clock is further ahead than this turns every request down.
const forwardLife = 1500 * time.Millisecond

// maxMoves bounds how often a request follows the sequencer, about which gateways may disagree while a link is down.
const maxMoves = 3

// forwarded is a request on its way to the journal's sequencer.
type forwarded struct {
	expires record.Millis
	request state.Request
	frames  []byte
}

func (f *forwarded) layout(c *wire.Codec) {
	wire.Uint(c, &f.expires)
	state.RequestLayout(c, &f.request)
	wire.Bytes(c, &f.frames)
}

type forwardReply struct {
	taken         bool // if not, the sender should store the request by itself
	moved         bool // it was not taken, and the sender should choose again
	code, message string
	outcome       state.Outcome
}

func (r *forwardReply) layout(c *wire.Codec) {
	wire.Bool(c, &r.taken)
	wire.Bool(c, &r.moved)
	wire.String(c, &r.code)
	wire.String(c, &r.message)
	r.outcome.Layout(c)
}

var errTurnedDown = errors.New("the request was not taken")

func (e *Engine) forwardSubject(gateway string) string {
	return "weir.submit." + e.cfg.Region + "." + gateway
}

// submit stores a request that has no frames.
func (j *journal) submit(ctx context.Context, request state.Request) (state.Outcome, error) {
	return j.submitWithFrames(ctx, request, nil)
}

// submitWithFrames stores a request, and returns its outcome. Later reads on this gateway see it.
//
// Any gateway can publish safely, but rivals starve each other, so a journal's requests go to one of them.
func (j *journal) submitWithFrames(ctx context.Context, request state.Request, frames []byte) (state.Outcome, error) {
	fair.FromContext(ctx).Release() // From here on the call only waits, and the sequencer's queue has turns of its own.
	for range maxMoves {
		outcome, err := j.submitToChosen(ctx, request, frames)
		if errors.Is(err, errTurnedDown) {
			break
		}
		if !errors.Is(err, errMoved) {
			return outcome, err
		}
	}
	return j.sequencer.insist(ctx, request, frames)
}

func (j *journal) submitToChosen(ctx context.Context, request state.Request, frames []byte) (state.Outcome, error) {
	gateways := j.engine.cfg.Peers
	peer := gateways.Choose(j.name)
	if peer == nil {
		return j.sequencer.submit(ctx, request, frames)
	}
	outcome, err := j.forward(ctx, peer, forwarded{record.Now().Add(forwardLife), request, frames})
	if errors.Is(err, errTurnedDown) {
		gateways.Avoid(peer.ID)
	}
	j.noteExists(outcome.Seq)
	return outcome, err
}

func (j *journal) forward(ctx context.Context, peer *peers.Peer, f forwarded) (state.Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(peer.Alive, cancel)()
	message := binary.BigEndian.AppendUint16(make([]byte, 0, 512+len(f.frames)), uint16(j.number))
	data, err := j.engine.cfg.Conn.Request(ctx, j.engine.forwardSubject(peer.ID), wire.Encode(message, f.layout))
	if errors.Is(err, broker.ErrNobody) {
		return state.Outcome{}, errTurnedDown
	}
	var reply forwardReply
	if err == nil {
		err = wire.Decode(data, reply.layout)
	}
	switch {
	case err != nil:
		return state.Outcome{}, errUnsure(err)
	case reply.moved:
		return state.Outcome{}, errMoved
	case !reply.taken:
		return state.Outcome{}, errTurnedDown
	case reply.code != "":
		return state.Outcome{}, api.Errorf(api.Code(reply.code), "%s", reply.message).Because(errors.New("the sequencer said: " + reply.message))
	}
	return reply.outcome, nil
}

// takeForwarded stores a request from another gateway. It is never forwarded again, whoever this gateway would choose.
func (e *Engine) takeForwarded(message []byte, send func([]byte)) {
	respond := func(reply forwardReply) { send(wire.Encode(nil, reply.layout)) }
	j, rest := e.addressed(message)
	var f forwarded
	if j == nil || wire.Decode(rest, f.layout) != nil || f.expires < record.Now() || !e.forwarded.TryRLock() {
		respond(forwardReply{})
		return
	}
	e.tasks.Go("forwarded request", func(life context.Context) {
		defer e.forwarded.RUnlock()
		respond(j.storeForwarded(life, f))
	})
}

func (j *journal) storeForwarded(life context.Context, f forwarded) forwardReply {
	turn, cancel := context.WithTimeout(life, f.expires.Sub(record.Now()))
	defer cancel()
	var outcome state.Outcome
	s := newSubmission(turn, f.request, f.frames)
	err := j.sequencer.enqueue(turn, s)
	if err == nil {
		outcome, err = s.wait(life)
	}
	if err == nil {
		return forwardReply{taken: true, outcome: outcome}
	}
	if errors.Is(err, errMoved) {
		return forwardReply{moved: true}
	}
	// The sender may have room, and can publish by itself.
	if errors.Is(err, broker.ErrNoRoom) {
		return forwardReply{}
	}
	if api.CodeOf(err) == "" {
		err = errUnsure(err)
	}
	refusal, _ := errors.AsType[*api.Error](err)
	if refusal.Cause != nil {
		j.engine.cfg.Logger.Warn("a forwarded request failed", "journal", j.number, "error", err)
	}
	return forwardReply{taken: true, code: string(refusal.Code), message: refusal.Message}
}
