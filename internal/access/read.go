package access

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// Read reads a partition, with no group.
func (t Topic) Read(id record.PartitionID, request api.ReadRequest) (reply api.ReadReply, err error) {
	err = t.read(func(ticket *admit.Ticket) ([]record.Chunk, error) {
		reply, err = t.region.Topics.ReadPartition(t.call.ctx, t.topic, id, request, ticket)
		return reply.Chunks, err
	})
	if err != nil {
		return api.ReadReply{}, err
	}
	return reply, nil
}

// Search is a read of a whole topic, with no group.
type Search struct {
	topics.Places
	search *topics.Search
	scope
}

// Search checks a request. Next reads its pages.
func (t Topic) Search(request api.SearchRequest) (Search, error) {
	if err := t.call.Require(Consume); err != nil {
		return Search{}, err
	}
	search, err := t.region.Topics.Search(t.topic, request)
	if err != nil {
		return Search{}, err
	}
	return Search{Places: search.Places, search: search, scope: t.scope}, nil
}

// Next returns the next page. stopping says that the gateway is, and so has cut the wait short.
func (s Search) Next(wait api.Seconds) (page api.SearchReply, stopping bool, err error) {
	err = s.read(func(ticket *admit.Ticket) ([]record.Chunk, error) {
		page, err = s.search.Next(s.call.ctx, wait, ticket)
		stopping = errors.Is(err, topics.ErrStopping)
		if stopping {
			return nil, nil
		}
		return page.Chunks, err
	})
	if err != nil {
		return api.SearchReply{}, false, err
	}
	return page, stopping, nil
}

// OffsetAt finds a partition's offset at a moment.
func (t Topic) OffsetAt(id record.PartitionID, at api.Moment) (record.Offset, error) {
	if err := t.call.Require(Consume); err != nil {
		return 0, err
	}
	return t.region.Reader.OffsetAt(t.call.ctx, t.Key(id), at)
}

// Fetch renews a consumer's lease, commits its cursor and reads its partitions.
func (g Group) Fetch(name string, request api.FetchRequest) (reply api.FetchReply, err error) {
	err = g.read(func(ticket *admit.Ticket) ([]record.Chunk, error) {
		reply, err = g.region.Groups.Fetch(g.call.ctx, g.group, name, request, ticket)
		return reply.Chunks, err
	})
	if err != nil {
		return api.FetchReply{}, err
	}
	return reply, nil
}

// DialTest reads a sample of the group's records, and moves nothing.
func (g Group) DialTest() (reply api.DialTest, err error) {
	err = g.read(func(ticket *admit.Ticket) ([]record.Chunk, error) {
		reply, err = g.region.Groups.DialTest(g.call.ctx, g.group, ticket)
		return reply.Chunks, err
	})
	if err != nil {
		return api.DialTest{}, err
	}
	return reply, nil
}

// read is the way of every record that leaves. The service enters the ticket only when it has records to read, so a call
// that waits holds no room and spends no quota. Records keep their room until End, which meters them.
func (s scope) read(find func(*admit.Ticket) ([]record.Chunk, error)) error {
	c, a := s.call, &s.call.account
	if err := c.Require(Consume); err != nil {
		return err
	}
	if len(a.chunks) > 0 && a.source.logset.ID != s.logset.ID {
		return errors.New("access: a call reads records from one logset")
	}
	c.turn.Release()
	ticket := s.readTicket()
	c.tickets = append(c.tickets, ticket)
	chunks, err := find(ticket)
	if err != nil {
		return err
	}
	if err := cmp.Or(s.recheck(), c.checkChunks(chunks)); err != nil {
		return err
	}
	switch {
	case len(chunks) == 0:
		ticket.Leave()
		c.tickets = c.tickets[:len(c.tickets)-1]
	case len(a.chunks) == 0:
		a.source, a.chunks = s, chunks
	default:
		a.chunks = slices.Concat(a.chunks, chunks)
	}
	c.TakeReplyTurn()
	return nil
}

// recheck is for a call that may have waited for its records: a revocation meanwhile must hold them back.
func (s scope) recheck() error {
	if err := s.region.CheckFence(s.call.ctx); err != nil {
		return err
	}
	if err := s.call.checkKey(); err != nil {
		return err
	}
	return s.call.checkRegion(s.region.Name)
}
