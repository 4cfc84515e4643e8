package journal

import (
	"context"

	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/log/journal/state"
)

// entryBytes bounds an entry that is made of several requests. Reading any record loads its whole entry.
const entryBytes = 1 << 20

// submission is a request on its way into an entry.
type submission struct {
	request   state.Request
	frames    []byte // of a write
	size      int    // about what it adds to the entry
	abandoned <-chan struct{}
	insists   bool // on being stored by this gateway

	done    chan struct{} // closed once outcome and err are set
	outcome state.Outcome
	err     error
}

func newSubmission(ctx context.Context, request state.Request, frames []byte) *submission {
	s := &submission{request: request, frames: frames, abandoned: ctx.Done(), done: make(chan struct{})}
	if w, is := request.(*state.Write); is {
		const perWrite, perShare = 128, 6
		s.size = perWrite + len(frames)
		for _, f := range w.Frames {
			s.size += perShare * len(f.Shares)
		}
	} else {
		s.size = len(frames) + len(wire.Encode(nil, func(c *wire.Codec) { state.RequestLayout(c, &request) }))
	}
	return s
}

func (s *submission) finish(outcome state.Outcome, err error) {
	s.outcome, s.err = outcome, err
	close(s.done)
}

func (s *submission) wait(ctx context.Context) (state.Outcome, error) {
	select {
	case <-s.done:
		return s.outcome, s.err
	case <-ctx.Done():
		return state.Outcome{}, errUnsure(ctx.Err())
	}
}

func (s *submission) isMovable() bool { return !s.insists }

func (s *submission) isWrite() bool { return len(state.WritesOf(s.request)) > 0 }

// queue decides what goes into the next entry. Commits and markers go first, and tenants take turns for the rest (T5).
type queue struct {
	control []*submission
	writes  map[string][]*submission // by tenant
	turns   []string                 // the tenants that have writes, the next first
}

func (q *queue) add(s *submission) {
	writes := state.WritesOf(s.request)
	if len(writes) == 0 {
		q.control = append(q.control, s)
		return
	}
	w := writes[0]
	if q.writes == nil {
		q.writes = map[string][]*submission{}
	}
	if len(q.writes[w.Tenant]) == 0 {
		q.turns = append(q.turns, w.Tenant)
	}
	q.writes[w.Tenant] = append(q.writes[w.Tenant], s)
}

// take removes submissions of up to that many bytes from each kind, and one at least. It finishes those that were abandoned.
func (q *queue) take(bytes int) (taken []*submission) {
	room := bytes
	admit := func(s *submission) {
		select {
		case <-s.abandoned:
			s.finish(state.Outcome{}, errAbandoned())
		default:
			taken = append(taken, s)
			room -= s.size
		}
	}
	for len(q.control) > 0 && (room == bytes || q.control[0].size <= room) {
		admit(q.control[0])
		q.control[0], q.control = nil, q.control[1:]
	}
	// The largest write leaves little of a message for anything else, so it waits for an entry with little else.
	const besideLargest = 256 << 10
	controlBytes := bytes - room
	room = bytes
	for len(q.turns) > 0 {
		tenant := q.turns[0]
		waiting := q.writes[tenant]
		if waiting[0].size > room && (room < bytes || controlBytes > besideLargest) {
			break
		}
		admit(waiting[0])
		waiting[0], q.turns = nil, q.turns[1:]
		if len(waiting) == 1 {
			delete(q.writes, tenant)
		} else {
			q.writes[tenant], q.turns = waiting[1:], append(q.turns, tenant)
		}
	}
	return taken
}
