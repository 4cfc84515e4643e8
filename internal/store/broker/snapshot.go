package broker

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	snapshotChunk = 128 << 10
	// transferTimeout bounds one step of a restore, and replicateTimeout the copying to replicas.
	transferTimeout  = time.Minute
	replicateTimeout = time.Hour
)

// Tables lists the names of the tables that exist.
func (c *Conn) Tables(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, manageTimeout)
	defer cancel()
	var names []string
	lister := c.writes.StreamNames(ctx, jetstream.WithStreamListSubject("weir.table.>"))
	for name := range lister.Name() {
		names = append(names, strings.TrimPrefix(name, streamPrefix))
	}
	return names, translate(errors.Join(lister.Err(), ctx.Err()))
}

// Keys asks the leader for a table's keys, and sorts them.
func (s Stream) Keys(ctx context.Context) ([]string, error) { return s.keysMatching(ctx, ">") }

func (s Stream) keysMatching(ctx context.Context, subjects string) ([]string, error) {
	keys := map[string]bool{}
	for offset := 0; ; {
		var reply struct {
			Total int `json:"total"`
			State struct {
				Subjects map[string]uint64 `json:"subjects"`
			} `json:"state"`
		}
		if err := s.call(ctx, "INFO", map[string]any{"subjects_filter": subjects, "offset": offset}, &reply); err != nil {
			return nil, err
		}
		for subject := range reply.State.Subjects {
			keys[strings.TrimPrefix(subject, s.subject)] = true
		}
		page := len(reply.State.Subjects)
		if page == 0 || offset+page >= reply.Total {
			return slices.Sorted(maps.Keys(keys)), nil
		}
		// Pages overlap, so that keys which are purged meanwhile do not shift others out of sight.
		offset += (page + 1) / 2
	}
}

// SnapshotState is the stream as it stood when its snapshot began.
type SnapshotState struct {
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
	First    Seq    `json:"first_seq"`
	Last     Seq    `json:"last_seq"`
}

// Replicated reports whether streams get more than one copy, which takes a cluster.
func (c *Conn) Replicated() bool { return c.replicas > 1 }

// Restore makes a log, which must not exist, from a snapshot. The log gets this connection's number of replicas, and all
// of them hold it when Restore returns. It may have more messages than state says, at either end.
func (s Stream) Restore(ctx context.Context, state SnapshotState, snapshot io.Reader) error {
	var reply struct {
		Subject string `json:"deliver_subject"`
	}
	request, err := json.Marshal(map[string]any{"config": s.config(), "state": state})
	if err != nil {
		return err
	}
	if err := s.transfer(ctx, "$JS.API.STREAM.RESTORE."+s.name, request, &reply); err != nil {
		return err
	}
	send := chunkWriter(func(chunk []byte) error { return s.transfer(ctx, reply.Subject, chunk, nil) })
	out := bufio.NewWriterSize(send, snapshotChunk)
	if err := copySnapshot(out, snapshot); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	// The empty chunk at the end is answered with the outcome.
	if err := send(nil); err != nil {
		return err
	}
	return s.AwaitReplicas(ctx, state.Last)
}

// chunkWriter is called with what is written to it, in chunks that are never empty.
type chunkWriter func(chunk []byte) error

func (send chunkWriter) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, snapshotChunk) {
		if err := send(chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// AwaitReplicas returns once every replica is current, and fails if they end before last. A restore of a snapshot fills one
// server, which the others then copy from.
func (s Stream) AwaitReplicas(ctx context.Context, last Seq) error {
	ctx, cancel := context.WithTimeout(ctx, replicateTimeout)
	defer cancel()
	for {
		var info jetstream.StreamInfo
		err := s.call(ctx, "INFO", nil, &info)
		copies := 1
		if info.Cluster != nil {
			for _, peer := range info.Cluster.Replicas {
				if peer.Current && peer.Lag == 0 {
					copies++
				}
			}
		}
		if err == nil && copies >= s.conn.replicas {
			// Before NATS 2.15, a snapshot may also hold messages that came while it was taken.
			if Seq(info.State.LastSeq) < last {
				return translate(fmt.Errorf("%s was restored up to message %d, not %d", s.name, info.State.LastSeq, last))
			}
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return translate(ctx.Err())
		}
	}
}

// transfer makes one request of a restore, away from the connection that carries writes.
func (s Stream) transfer(ctx context.Context, subject string, body []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	m, err := s.conn.reads.Conn().RequestWithContext(ctx, subject, body)
	// A restore's subject takes a moment to become known across a cluster. A request that reached nobody is safe to repeat.
	for began := time.Now(); errors.Is(err, nats.ErrNoResponders) && time.Since(began) < s.conn.timeout; {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
		}
		m, err = s.conn.reads.Conn().RequestWithContext(ctx, subject, body)
	}
	if err != nil || len(m.Data) == 0 {
		return translate(err)
	}
	var failure struct {
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(m.Data, &failure); err != nil {
		return translate(err)
	}
	if failure.Error != nil {
		return translate(failure.Error)
	}
	if reply == nil {
		return nil
	}
	return translate(json.Unmarshal(m.Data, reply))
}
