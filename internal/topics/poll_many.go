package topics

import (
	"context"
	"time"

	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// PartitionRead is one partition of a ReadMany, which fills in the rest.
type PartitionRead struct {
	Topic     *Topic
	Partition record.PartitionID
	From      record.Offset
	MaxBytes  int

	Bounds     log.Bounds
	Chunks     []record.Chunk
	OutOfRange bool // From is before the partition's start, or past its end
	Err        error
}

// ReadMany reads partitions of one logset with no group, in order, until it has maxBytes. It waits if none has anything to say.
// Records that were lost to damage are passed over.
func (s *Service) ReadMany(ctx context.Context, reads []*PartitionRead, maxBytes int, wait time.Duration, ticket *admit.Ticket) error {
	keys := make([]log.Key, len(reads))
	for i, r := range reads {
		keys[i] = r.Topic.Key(r.Partition)
	}
	grown := s.reader.Watch(keys...)
	defer grown.Stop()
	deadline := time.Now().Add(min(wait, maxReadWait.Duration()))
	for {
		answered, err := s.readEach(ctx, reads, maxBytes, ticket)
		if err != nil || answered || !time.Now().Before(deadline) {
			return err
		}
		ticket.Leave()
		select {
		case <-grown.C:
		case <-time.After(min(time.Until(deadline), log.Recent)):
		case <-s.ending:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Service) readEach(ctx context.Context, reads []*PartitionRead, maxBytes int, ticket *admit.Ticket) (answered bool, err error) {
	room, confirmed := maxBytes, false
	for _, r := range reads {
		key := r.Topic.Key(r.Partition)
		r.Bounds, r.Err = s.log.Bounds(ctx, key, log.Recent)
		// A client that is told so gives up its place, so that must not rest on an end that is out of date (S4).
		if r.Err == nil && r.From > r.Bounds.End && !confirmed {
			r.Bounds, r.Err = s.log.Bounds(ctx, key, log.Confirmed)
			confirmed = r.Err == nil
		}
		r.OutOfRange = r.Err == nil && (r.From < r.Bounds.Start || r.From > r.Bounds.End)
		if r.Err == nil && !r.OutOfRange && r.From < r.Bounds.End && room > 0 {
			if err := ticket.Enter(ctx, maxBytes); err != nil {
				return false, err
			}
			room -= s.readOne(ctx, r, min(room, r.MaxBytes))
		}
		answered = answered || r.Err != nil || r.OutOfRange || len(r.Chunks) > 0
	}
	return answered, nil
}

// readOne returns the bytes that it has read.
func (s *Service) readOne(ctx context.Context, r *PartitionRead, maxBytes int) (bytes int) {
	run, err := s.reader.Read(ctx, r.Topic.Source(r.Partition), r.From, log.Selection{}, log.NewBudget(max(maxBytes, 1)))
	switch {
	case err != nil:
		r.Err = err
	case run.Gap != nil && run.Gap.Reason == "":
		r.OutOfRange = true
	default:
		r.Chunks, r.Bounds.End = run.Chunks, max(r.Bounds.End, run.Next)
	}
	for _, chunk := range r.Chunks {
		bytes += chunk.Size
	}
	return bytes
}
