package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

// Range asks the leader for the first and last messages that the stream holds. Both are zero if it never had one.
// A stream that has been lost is an error, and is never reported as missing or empty.
func (s Stream) Range(ctx context.Context) (first, last Seq, err error) {
	first, last, err = s.askRange(ctx)
	switch {
	case last > 0:
		s.conn.inventory.note(s)
	case err == nil || errors.Is(err, ErrNoStream):
		err = cmp.Or(s.checkNotLost(ctx), err)
	}
	return first, last, err
}

func (s Stream) askRange(ctx context.Context) (first, last Seq, err error) {
	var reply struct {
		State struct {
			First Seq `json:"first_seq"`
			Last  Seq `json:"last_seq"`
		} `json:"state"`
	}
	err = s.call(ctx, "INFO", nil, &reply)
	return reply.State.First, reply.State.Last, err
}

// Get asks the leader for the message under key.
func (s Stream) Get(ctx context.Context, key string) (Message, error) {
	return s.leaderGet(ctx, map[string]any{"last_by_subj": s.subject + key})
}

// GetUnchanging returns the data under a key that is never rewritten, so any replica may answer. ErrNoMessage, though, is
// the leader's word.
func (s Stream) GetUnchanging(ctx context.Context, key string) ([]byte, error) {
	replica, cancel := context.WithTimeout(ctx, s.conn.timeout/2)
	defer cancel()
	direct, err := s.conn.reads.Conn().RequestWithContext(replica, "$JS.API.DIRECT.GET."+s.name+"."+s.subject+key, nil)
	if err == nil && direct.Header.Get("Status") == "" {
		return direct.Data, nil
	}
	m, err := s.Get(ctx, key)
	return m.Data, err
}

// Read returns messages in order, starting with the first that exists at or after from: at most count, and stopping
// once they pass maxBytes. Any replica may answer, so fewer messages than asked for says nothing about the end of the
// stream. ErrNoMessage, though, is the leader's word.
func (s Stream) Read(ctx context.Context, from Seq, count, maxBytes int) ([]Message, error) {
	if messages := s.readReplica(ctx, ">", from, count, maxBytes); len(messages) > 0 {
		return messages, nil
	}
	m, err := s.ReadLeader(ctx, from)
	if err != nil {
		return nil, err
	}
	return []Message{m}, nil
}

// Scan calls fn, in order, with a table's messages whose keys have prefix as their leading part, or with all if it is
// empty. It ends on the leader's word that there are no more. A key that is rewritten meanwhile may come twice.
func (s Stream) Scan(ctx context.Context, prefix string, fn func(Message) error) error {
	return s.scanFrom(ctx, prefix, 1, fn)
}

// ScanFrom is a Scan of all keys that leaves out the messages before from.
func (s Stream) ScanFrom(ctx context.Context, from Seq, fn func(Message) error) error {
	return s.scanFrom(ctx, "", from, fn)
}

func (s Stream) scanFrom(ctx context.Context, prefix string, from Seq, fn func(Message) error) error {
	subject := ">" // For any narrower one, NATS goes through all keys to count what is left.
	if prefix != "" {
		subject = s.subject + prefix + ".>"
	}
	for {
		messages := s.readReplica(ctx, subject, from, MaxGet, 4<<20)
		if len(messages) == 0 {
			m, err := s.leaderGet(ctx, map[string]any{"seq": from, "next_by_subj": subject})
			if errors.Is(err, ErrNoMessage) {
				return nil
			} else if err != nil {
				return err
			}
			messages = []Message{m}
		}
		for _, m := range messages {
			if err := fn(m); err != nil {
				return err
			}
			from = m.Seq + 1
		}
	}
}

// ReadLeader asks the leader for the first message that exists at or after from.
func (s Stream) ReadLeader(ctx context.Context, from Seq) (Message, error) {
	return s.leaderGet(ctx, map[string]any{"seq": from, "next_by_subj": ">"})
}

// readReplica returns what came before any failure. The leader has the last word on what went wrong.
func (s Stream) readReplica(ctx context.Context, subject string, from Seq, count, maxBytes int) (messages []Message) {
	if s.conn.batchGetsCanHang() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.conn.timeout/2)
	defer cancel()
	replies, err := jetstreamext.GetBatch(ctx, s.conn.reads, s.name, min(count, MaxGet),
		jetstreamext.GetBatchSeq(uint64(from)), jetstreamext.GetBatchSubject(subject), jetstreamext.GetBatchMaxBytes(maxBytes))
	if err != nil {
		return nil
	}
	for m, err := range replies {
		if err != nil {
			break
		}
		// A reconnection can lose a reply from the middle. Each names the one sent before it.
		if len(messages) > 0 && m.Header.Get("Nats-Last-Sequence") != fmt.Sprint(messages[len(messages)-1].Seq) {
			break
		}
		messages = append(messages, Message{Seq(m.Sequence), strings.TrimPrefix(m.Subject, s.subject), m.Data, m.Header.Get(jetstream.MsgIDHeader)})
	}
	return messages
}

func (s Stream) leaderGet(ctx context.Context, request map[string]any) (Message, error) {
	var reply struct {
		Message struct {
			Subject string `json:"subject"`
			Seq     Seq    `json:"seq"`
			Data    []byte `json:"data"`
			Header  []byte `json:"hdrs"`
		} `json:"message"`
	}
	err := s.call(ctx, "MSG.GET", request, &reply)
	if errors.Is(err, ErrNoStream) {
		err = cmp.Or(s.checkNotLost(ctx), err)
	}
	m := Message{Seq: reply.Message.Seq, Key: strings.TrimPrefix(reply.Message.Subject, s.subject), Data: reply.Message.Data}
	if err != nil || len(reply.Message.Header) == 0 {
		return m, err
	}
	header, err := nats.DecodeHeadersMsg(reply.Message.Header)
	m.ID = header.Get(jetstream.MsgIDHeader)
	return m, translate(err)
}
