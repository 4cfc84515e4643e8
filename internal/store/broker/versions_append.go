package broker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// AppendOnce is Append for a log, and also works on a NATS 2.11 cluster.
//
// There the leader notes a message's id before it checks after. If that check fails, it takes the id to be in flight
// for the rest of the duplicate window, and refuses every repeat. No other replica has that note, so a change of
// leader frees the id, and the ids of stored messages are still known.
func (s Stream) AppendOnce(ctx context.Context, after Seq, id string, data []byte) (seq Seq, duplicate bool, err error) {
	if id != "" && s.conn.Replicated() && forgetsRefusedIDsSince.newerThan(s.conn.serverVersion()) {
		// Most refusals are of a caller that is behind, and asking costs less than a change of leader.
		_, last, err := s.Range(ctx)
		if err == nil && last != after {
			return 0, false, ErrConflict
		}
	}
	seq, duplicate, err = s.Append(ctx, after, "", id, data)
	if !errors.Is(err, errIDInFlight) {
		return seq, duplicate, err
	}
	if err := s.freeRefusedIDs(ctx); err != nil {
		return 0, false, err
	}
	return 0, false, ErrConflict
}

// freeRefusedIDs has another replica take the lead, if the leader is one that keeps refused ids.
func (s Stream) freeRefusedIDs(ctx context.Context) error {
	var info jetstream.StreamInfo
	if err := s.call(ctx, "INFO", nil, &info); err != nil {
		return err
	}
	// The server that answers puts its own version here.
	if info.Cluster == nil || !forgetsRefusedIDsSince.newerThan(info.Config.Metadata["_nats.ver"]) {
		return nil
	}
	if err := s.call(ctx, "LEADER.STEPDOWN", nil, nil); err != nil {
		return err
	}
	return s.awaitOtherLeader(ctx, info.Cluster.Leader)
}

// awaitOtherLeader waits because a leader that is stepping down drops writes without an answer.
func (s Stream) awaitOtherLeader(ctx context.Context, old string) error {
	ctx, cancel := context.WithTimeout(ctx, s.conn.timeout)
	defer cancel()
	for !s.ledByOther(ctx, old) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return translate(ErrNoLeader)
		}
	}
	return nil
}

func (s Stream) ledByOther(ctx context.Context, old string) bool {
	// A request that falls between two leaders is never answered.
	ctx, cancel := context.WithTimeout(ctx, s.conn.timeout/8)
	defer cancel()
	var info jetstream.StreamInfo
	err := s.call(ctx, "INFO", nil, &info)
	return err == nil && info.Cluster != nil && info.Cluster.Leader != old
}
