package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

const (
	marksTable = "marks"
	// markEvery is how far a busy journal's mark may be behind.
	markEvery = 500 * time.Millisecond
	// offsetsAhead is how many records a mark allows beyond those that have been numbered. It is some seconds of the fastest writing.
	offsetsAhead = 1 << 22
)

// mark is how far a journal has got. It is kept in another stream, since NATS drops a damaged end without a word.
type mark struct {
	Seq state.Seq `json:"seq"`
	// Ceiling bounds the state's Numbered. It is raised first, so that a repair knows what lost entries can have given out.
	Ceiling uint64 `json:"ceiling"`
}

func (m mark) or(other mark) mark { return mark{max(m.Seq, other.Seq), max(m.Ceiling, other.Ceiling)} }

// highWater keeps a journal's mark. Any gateway may raise it, and none lowers it.
type highWater struct {
	journal *journal
	table   broker.Stream
	signal  task.Signal
	// known is a mark that is stored, or has been passed.
	known atomic.Pointer[mark]
	// loadedOn is one more than the count of reconnections when the mark was last read. Each may follow a restart of NATS.
	loadedOn atomic.Uint64
	warnings rate.Sometimes

	mu       sync.Mutex // held while the table is read or written
	revision broker.Seq // of the stored mark; zero if that must be read again
}

func newHighWater(j *journal) *highWater {
	h := &highWater{
		journal: j, table: j.engine.cfg.Conn.SystemTable(marksTable), signal: task.NewSignal(), warnings: rate.Sometimes{Interval: warnEvery},
	}
	h.known.Store(&mark{})
	return h
}

// floor returns an entry that the journal must have.
func (h *highWater) floor(ctx context.Context) (state.Seq, error) {
	connection := h.journal.engine.cfg.Conn.Reconnects() + 1
	if h.loadedOn.Load() == connection {
		return h.known.Load().Seq, nil
	}
	m, err := h.current(ctx)
	if err == nil {
		h.loadedOn.Store(connection)
	}
	return m.Seq, err
}

// current reads the mark.
func (h *highWater) current(ctx context.Context) (mark, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.load(ctx)
	return *h.known.Load(), err
}

func (h *highWater) load(ctx context.Context) error {
	m, err := h.table.Get(ctx, h.journal.name)
	h.revision = m.Seq
	if errors.Is(err, broker.ErrNoMessage) || errors.Is(err, broker.ErrNoStream) {
		return nil
	}
	if err != nil {
		return err
	}
	var stored mark
	if err := json.Unmarshal(m.Data, &stored); err != nil {
		return fmt.Errorf("the mark of journal %d: %w", h.journal.number, err)
	}
	h.known.Store(new(stored.or(*h.known.Load())))
	return nil
}

// allow returns once the state's Numbered may reach that many.
func (h *highWater) allow(ctx context.Context, numbered uint64) error {
	if numbered <= h.known.Load().Ceiling {
		return nil
	}
	return h.raise(ctx, mark{Ceiling: numbered + offsetsAhead})
}

func (h *highWater) raise(ctx context.Context, to mark) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return broker.OnConflict(ctx, func(bool) error {
		if h.revision == 0 {
			if err := h.table.Create(ctx); err != nil {
				return err
			}
			if err := h.load(ctx); err != nil {
				return err
			}
		}
		next := to.or(*h.known.Load())
		data, err := json.Marshal(next)
		if err != nil {
			return err
		}
		h.revision, err = h.table.Swap(ctx, h.journal.name, h.revision, data)
		if err == nil {
			h.known.Store(&next)
		}
		return err
	})
}

// behind reports whether this gateway has applied an entry that the mark lacks.
func (h *highWater) behind() bool { return h.journal.seq() > h.known.Load().Seq }

func (h *highWater) save(ctx context.Context) error {
	var now mark
	h.journal.read(func(s *state.State) { now = mark{Seq: s.Seq, Ceiling: s.Numbered + offsetsAhead} })
	return h.raise(ctx, now)
}

// round runs on a signal, so an idle journal costs nothing.
func (h *highWater) round(ctx context.Context) time.Duration {
	if !h.behind() {
		return time.Hour
	}
	err := h.save(ctx)
	if err != nil && ctx.Err() == nil {
		h.warnings.Do(func() {
			h.journal.engine.cfg.Logger.Warn("cannot store a journal's high-water mark; will go on trying", "journal", h.journal.number, "error", err)
		})
	}
	_ = task.Sleep(ctx, markEvery) // Signals would otherwise have it stored for every entry.
	return 0
}
