package streams

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/peers"
)

// forwardLife is how long a forwarded append may wait for its turn, which is less than its sender waits. A gateway that
// wakes from a pause finds such appends waiting, after their writers were told to try again, and must not put them
// behind what was written since. A gateway whose clock is further ahead than this turns every append down.
const forwardLife = 1500 * time.Millisecond

// forwarded is an append on its way to the partition's sequencer: this as a line of JSON, and then a batch.
type forwarded struct {
	Topic     string             `json:"topic"`
	Partition record.PartitionID `json:"partition"`
	ID        string             `json:"id,omitempty"`
	Expires   record.Millis      `json:"expires"`
}

// forwardReply is empty if the append was turned down, and the sender should store it.
type forwardReply struct {
	First *record.Offset `json:"first,omitempty"`
	Error *api.Error     `json:"error,omitempty"`
	Stale bool           `json:"stale,omitempty"` // the routing has changed
}

var errTurnedDown = errors.New("the append was not taken")

func (s *Engine) forwardSubject(gateway string) string {
	return "weir.append." + s.cfg.Region + "." + gateway
}

// append stores a request, and returns the offset of its first record.
//
// Any gateway can append safely, but rivals for one partition starve each other, so each partition's appends go to one
// of them, where they are merged.
func (s *Engine) append(ctx context.Context, key log.Key, request appendRequest) (record.Offset, error) {
	if peer := s.cfg.Peers.Choose(s.partition(key).name); peer != nil {
		first, err := s.forward(ctx, peer, key, request)
		if !errors.Is(err, errTurnedDown) {
			return first, err
		}
		s.cfg.Peers.Avoid(peer.ID)
	}
	return s.enqueue(ctx, key, request).wait(ctx)
}

func (s *Engine) forward(ctx context.Context, peer *peers.Peer, key log.Key, request appendRequest) (record.Offset, error) {
	head, err := json.Marshal(forwarded{key.Topic, key.Partition, request.id, record.Now().Add(forwardLife)})
	if err != nil {
		return 0, err
	}
	batch := record.Batch{Header: record.Header{Time: request.notBefore, Routing: request.routing}, Frames: request.frames}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(peer.Alive, cancel)()
	data, err := s.cfg.Conn.Request(ctx, s.forwardSubject(peer.ID), append(append(head, '\n'), batch.Encode()...))
	if errors.Is(err, broker.ErrNobody) {
		return 0, errTurnedDown
	}
	var reply forwardReply
	if err == nil {
		err = json.Unmarshal(data, &reply)
	}
	switch {
	case err != nil:
		return 0, errUnsure(err)
	case reply.Error != nil:
		return 0, reply.Error.Because(errors.New(reply.Error.Message))
	case reply.Stale:
		return 0, log.ErrStaleRouting
	case reply.First == nil:
		return 0, errTurnedDown
	}
	return *reply.First, nil
}

// takeForwarded queues an append from another gateway. It is never forwarded again, whoever this gateway would choose.
func (s *Engine) takeForwarded(data []byte, send func([]byte)) {
	respond := func(reply forwardReply) {
		if data, err := json.Marshal(reply); err == nil {
			send(data)
		}
	}
	var f forwarded
	head, rest, _ := bytes.Cut(data, []byte{'\n'})
	batch, err := record.DecodeBatch(rest)
	if err != nil || json.Unmarshal(head, &f) != nil || f.Expires < record.Now() || !s.forwarded.TryRLock() {
		respond(forwardReply{})
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), f.Expires.Sub(record.Now()))
	q := s.enqueue(ctx, log.Key{Topic: f.Topic, Partition: f.Partition}, appendRequest{frames: batch.Frames, id: f.ID, notBefore: batch.Time, routing: batch.Routing})
	s.tasks.Go("forwarded append", func(life context.Context) {
		defer s.forwarded.RUnlock()
		defer cancel()
		first, err := q.wait(life)
		// The sender may have room, and can append by itself.
		if errors.Is(err, errAbandoned) || errors.Is(err, broker.ErrNoRoom) {
			respond(forwardReply{})
			return
		}
		if err == nil {
			respond(forwardReply{First: &first})
			return
		}
		if errors.Is(err, log.ErrStaleRouting) {
			respond(forwardReply{Stale: true})
			return
		}
		refusal, ok := errors.AsType[*api.Error](err)
		if !ok {
			refusal = errUnsure(err)
		}
		if refusal.Cause != nil {
			s.cfg.Logger.Warn("a forwarded append failed", "topic", f.Topic, "partition", f.Partition, "error", err)
		}
		respond(forwardReply{Error: refusal})
	})
}
