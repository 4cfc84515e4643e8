package topics

import (
	"cmp"
	"context"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// maxReadWait bounds how long a read with no group waits for records.
const maxReadWait api.Seconds = 60

// poll is a checked ReadRequest.
type poll struct {
	topic     *Topic
	partition record.PartitionID
	sel       log.Selection
	maxBytes  int
	deadline  time.Time
	ticket    *admit.Ticket
}

// ReadPartition reads one partition with no group, waiting for records if asked to.
func (s *Service) ReadPartition(ctx context.Context, t *Topic, id record.PartitionID, request api.ReadRequest, ticket *admit.Ticket) (api.ReadReply, error) {
	q, start, err := s.checkRead(request)
	if err == nil && t.CheckPartition(id) != nil {
		// Another gateway may have just made it.
		if t, err = s.latest(ctx, t); err == nil {
			err = t.CheckPartition(id)
		}
	}
	if err != nil {
		return api.ReadReply{}, err
	}
	q.topic, q.partition, q.ticket = t, id, ticket
	reply := api.ReadReply{NextOffset: request.Offset, Gaps: []api.Gap{}}
	if request.Offset == 0 {
		if reply.NextOffset, err = s.reader.OffsetAt(ctx, t.Key(id), start); err != nil {
			return api.ReadReply{}, err
		}
	}
	grown := s.reader.Watch(t.Key(id))
	defer grown.Stop()
	for maxAge := log.Fresh; ; maxAge = log.Recent {
		from := reply.NextOffset
		if err := s.pollOnce(ctx, q, maxAge, &reply); err != nil {
			return api.ReadReply{}, err
		}
		wait := time.Until(q.deadline)
		if len(reply.Chunks) > 0 || len(reply.Gaps) > 0 || reply.Done || wait <= 0 {
			return reply, nil
		}
		ticket.Leave()
		if now := record.Now(); reply.NextOffset > from {
			wait = 0 // The filter may have more to scan.
		} else if q.sel.EndTime > now {
			wait = min(wait, q.sel.EndTime.Sub(now))
		}
		select {
		case <-grown.C:
		case <-time.After(min(wait, log.Recent)):
		case <-s.ending:
			return reply, nil
		case <-ctx.Done():
			return api.ReadReply{}, ctx.Err()
		}
		if s.dir.topics.Deleted(t.ID) {
			return api.ReadReply{}, log.ErrTopicGone()
		}
	}
}

func (s *Service) pollOnce(ctx context.Context, q poll, maxAge time.Duration, reply *api.ReadReply) error {
	key := q.topic.Key(q.partition)
	readable, err := s.reader.Readable(ctx, key, reply.NextOffset, q.sel, maxAge)
	if err != nil {
		return err
	}
	if readable {
		if err := q.ticket.Enter(ctx, q.maxBytes); err != nil {
			return err
		}
		run, err := s.reader.Read(ctx, q.topic.Source(q.partition), reply.NextOffset, q.sel, log.NewBudget(q.maxBytes))
		if err != nil {
			return err
		}
		reply.Chunks, reply.NextOffset = run.Chunks, run.Next
		if run.Gap != nil {
			reply.Gaps = append(reply.Gaps, *run.Gap)
		}
	}
	// As with a group, done comes only with no records, so that a loop can stop on it.
	if len(reply.Chunks) > 0 || q.sel.EndTime == 0 || q.sel.EndTime > record.Now() {
		return nil
	}
	closing, err := s.reader.Closing(ctx, key, q.sel.EndTime)
	reply.Done = reply.NextOffset >= closing
	return err
}

func (s *Service) checkRead(request api.ReadRequest) (q poll, start api.Moment, err error) {
	q.maxBytes = cmp.Or(request.MaxBytes, api.DefaultFetchBytes)
	q.deadline = time.Now().Add(min(request.Wait, maxReadWait).Duration())
	switch {
	case request.Offset != 0 && request.StartTime != "":
		return q, "", api.Errorf(api.InvalidArgument, "offset and start_time are both given; use one")
	case q.maxBytes < 1 || q.maxBytes > api.MaxFetchBytes:
		return q, "", api.Errorf(api.InvalidArgument, "max_bytes is %d; give 1 to %d", q.maxBytes, api.MaxFetchBytes)
	case request.Wait < 0:
		return q, "", api.Errorf(api.InvalidArgument, "wait is %v; give 0 or more seconds", request.Wait)
	}
	if q.sel.EndTime, err = request.EndTime.OptionalTime("end_time"); err != nil {
		return q, "", err
	}
	if q.sel, err = s.reader.Select(request.Query, q.sel.EndTime); err != nil {
		return q, "", err
	}
	start, err = cmp.Or(request.StartTime, api.Begin).Normal("start_time")
	return q, start, err
}
