package client

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// How much may wait for handlers, in fetches: in one partition before it is left out of fetches, and in all.
const (
	aheadEach = 2
	aheadAll  = 8
)

// acceptBinary takes zstd as well, since a reply of small frames is otherwise sent, and billed, uncompressed.
var acceptBinary = http.Header{"Accept": {record.MediaType + ";version=" + record.StampedVersion}, "Accept-Encoding": {"zstd"}}

// fetch keeps the handlers supplied.
func (s *session) fetch(ctx context.Context) error {
	// A paused partition may want more at any moment, so a fetch that leaves one out waits only briefly.
	briefly := backoff{first: 10 * time.Millisecond, most: time.Second}
	for {
		request, err := s.awaitRoom(ctx)
		if err != nil {
			return err
		}
		if len(request.Paused) > 0 && request.Wait == nil {
			request.Wait = new(api.SecondsOf(briefly.next()))
		}
		var body []byte
		var reply api.FetchReply
		sent := time.Now()
		err = s.post(ctx, "fetch", min(s.DataFetchInterval.Duration(), s.interval), acceptBinary, request, &body)
		if err == nil {
			reply.Chunks, err = decodeReply(body, &reply)
		}
		if err != nil {
			return err
		}
		if len(reply.Chunks) > 0 {
			briefly.last = 0
		}
		for _, gap := range reply.Gaps {
			s.reportGap(gap)
		}
		if err := s.noteDeleted(ctx, reply.DeletedTopics); err != nil {
			return err
		}
		if err := s.accept(reply, sent); err != nil {
			return err
		}
	}
}

// awaitRoom returns the next request once there is a point in making it. Only a fetch tells of a reset, which is how a
// stuck handler is freed, so one is made now and then even with every partition paused.
func (s *session) awaitRoom(ctx context.Context) (api.FetchRequest, error) {
	var deadline <-chan time.Time
	for overdue := false; ; {
		request, room, claiming := s.nextFetch()
		switch {
		case claiming:
		case room:
			return request, nil
		case overdue:
			request.Wait = new(Seconds(0))
			return request, nil
		case deadline == nil:
			deadline = time.After(min(s.interval, time.Second))
		}
		select {
		case <-s.roomMade:
		case <-deadline:
			overdue = true
		case <-ctx.Done():
			return request, ctx.Err()
		}
	}
}

// nextFetch returns the next request, whether it could bring records, and whether it must wait for the first claims.
func (s *session) nextFetch() (request api.FetchRequest, room, claiming bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	request = api.FetchRequest{Lease: s.Lease, Cursor: s.cursor}
	full := s.buffered >= aheadAll*s.MaxFetchLogGroupSize
	for ref, p := range s.partitions {
		// One that is being released would only have its records thrown away.
		if full || p.releasing || p.buffered >= aheadEach*s.MaxFetchLogGroupSize {
			request.Paused = append(request.Paused, ref)
		}
	}
	allPaused := len(request.Paused) > 0 && len(request.Paused) == len(s.partitions) && !s.gained
	s.gained = false
	clear(s.released)
	return request, !allPaused && !full, s.claiming
}

func (s *session) reportGap(gap Gap) {
	if s.options.OnGap != nil {
		s.options.OnGap(gap)
		return
	}
	message := "weir: retention removed records before they were read"
	if gap.Reason == GapDamaged {
		message = "weir: records were lost to damage before they were read"
	}
	s.cfg.Logger.Warn(message,
		"topic", gap.Topic, "partition", gap.Partition, "from", gap.From, "to", gap.To)
}

// accept takes in a fetch's reply. The cursor and the queues change together, so that no commit sees one without the other.
func (s *session) accept(reply api.FetchReply, sent time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// This start may be of the tenure that was released or of a later one. To lose a reply is always safe.
	if slices.ContainsFunc(reply.Started, func(start Position) bool { return s.released[start.PartitionRef] }) {
		s.gained = true
		return nil
	}
	held := make(map[TopicPartition]*partition, len(reply.Partitions))
	for _, start := range reply.Started {
		held[start.PartitionRef] = s.newPartition(start, reply.TopicIDsByName[start.Topic], s.partitions[start.PartitionRef])
	}
	for _, ref := range reply.Partitions {
		if held[ref] == nil {
			held[ref] = s.partitions[ref]
		}
		p := held[ref]
		if p == nil || p.byID.Topic != reply.TopicIDsByName[ref.Topic] {
			return errStartOver // The topic has been renamed, perhaps to a name that was another's.
		}
		// A Redis that rewound has given back what was lost.
		if !p.dropped.IsZero() && p.dropped.Before(sent) && !p.releasing && has(reply.Chunks, ref) {
			return errStartOver
		}
	}
	// Only a start shows that a claim's offset has counted: the claim may have waited, or succeeded unheard.
	for _, start := range reply.Started {
		s.positioned[held[start.PartitionRef].byID] = true
	}
	for ref, p := range s.partitions {
		if held[ref] != p {
			s.lose(p)
		}
	}
	for _, p := range held {
		p.cursor = reply.Cursor
	}
	for _, chunk := range reply.Chunks {
		if p := held[TopicPartition{Topic: chunk.Topic, Partition: chunk.Partition}]; p != nil {
			s.enqueue(p, chunk)
		}
	}
	s.partitions, s.cursor, s.renewed = held, reply.Cursor, sent
	for _, ref := range reply.Moving {
		if p := held[ref]; p != nil && !p.moving {
			p.moving = true
			s.awaited.send()
		}
	}
	if len(reply.Gaps) > 0 {
		s.progressed.send()
	}
	if reply.Done {
		return errDone
	}
	return nil
}

func has(chunks []record.Chunk, ref TopicPartition) bool {
	for _, c := range chunks {
		if c.Partition == ref.Partition && c.Topic == ref.Topic {
			return true
		}
	}
	return false
}
