package client

import (
	"context"
	"net/http"
	"time"

	"github.com/weir/weir/internal/api"
)

// heartbeat keeps the lease. Each call waits, so that a lost partition or a request for the status is heard of at once.
func (s *session) heartbeat(ctx context.Context) error {
	// A call that gets no answer is given up in time to try another gateway before the lease ends.
	wait, timeout := s.interval/2, max(s.interval*5/4, time.Second)
	var reply api.HeartbeatReply
	for {
		body := api.HeartbeatRequest{Lease: s.Lease, Wait: api.SecondsOf(wait)}
		if s.options.Assignor != nil {
			body.Revision = new(reply.Revision)
		}
		s.mu.Lock()
		held, sent := s.partitions, time.Now()
		if reply.Report {
			body.Offsets = make([]Position, 0, len(held))
			for ref, p := range held {
				body.Offsets = append(body.Offsets, Position{PartitionRef: ref, Offset: p.handled})
			}
		}
		s.mu.Unlock()

		reply = api.HeartbeatReply{}
		err := s.retry(ctx, &request{
			method: http.MethodPost, regional: true, path: s.path + "/heartbeat", body: body, reply: &reply, timeout: timeout,
		})
		if err != nil {
			return err
		}
		s.applyHeartbeat(reply.Partitions, held, sent)
		if body.Revision != nil && *body.Revision != reply.Revision {
			s.revised.send()
		}
		// A gateway that is stopping answers at once.
		if !reply.Report && time.Since(sent) < 10*time.Millisecond {
			sleep(ctx, 10*time.Millisecond)
		}
	}
}

// applyHeartbeat takes in a reply's list. It can only take away what was held when the heartbeat was sent, since a fetch
// may have brought newer partitions since the list was made.
func (s *session) applyHeartbeat(listed []TopicPartition, held map[TopicPartition]*partition, sent time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := make(map[TopicPartition]bool, len(listed))
	for _, ref := range listed {
		kept[ref] = true
		if s.partitions[ref] == nil {
			s.gained = true
			s.roomMade.send()
		}
	}
	for ref, p := range held {
		if !kept[ref] && p == s.partitions[ref] {
			s.lose(p)
		}
	}
	if sent.After(s.renewed) {
		s.renewed = sent
	}
}
