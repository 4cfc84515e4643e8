package broker

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
)

const (
	// markEvery is how far a watched table's mark may trail its writes.
	markEvery = time.Second
	// purgeTakes outlasts a purge's time-out, and the difference between two gateways' clocks.
	purgeTakes = 3 * manageTimeout
	// staleLeaderLasts is how long a leader that is back from a cut may answer before it hears of its successor.
	staleLeaderLasts = 2 * time.Second
)

// WatchedTable is a table whose losses are noticed. A key is only ever added or rewritten, so but for purges its count of
// messages and its last message never go down. A loss is noted in its Mark, and writing goes on.
type WatchedTable struct {
	Stream
	contents string      // what it holds, for the operator
	unmarked atomic.Bool // it may have changed since its mark was made
}

// WatchTable creates a table if need be, and checks it against its mark. contents says what it holds, such as "the audit trails".
func (c *Conn) WatchTable(ctx context.Context, name, contents string) (*WatchedTable, error) {
	fresh := &WatchedTable{Stream: c.Table(name), contents: contents}
	known, _ := c.watched.LoadOrStore(fresh.name, fresh)
	table := known.(*WatchedTable)
	return table, table.check(ctx)
}

// noteChange has a table marked soon, if it is watched.
func (c *Conn) noteChange(stream string) {
	if table, watched := c.watched.Load(stream); watched {
		table.(*WatchedTable).unmarked.Store(true)
	}
}

// markTables checks and marks the watched tables that have changed. An idle one costs no request.
func (c *Conn) markTables(ctx context.Context) {
	for _, value := range c.watched.Range {
		table := value.(*WatchedTable)
		if !table.unmarked.Swap(false) {
			continue
		}
		if err := table.check(ctx); err != nil {
			table.unmarked.Store(true)
		}
	}
}

// check compares the table with its mark, notes any loss, and moves the mark to where the table now is.
func (t *WatchedTable) check(ctx context.Context) error {
	err := t.Create(ctx)
	gone := errors.Is(err, ErrLost)
	if err != nil && !gone {
		return err
	}
	cut := t.conn.disk.wasCut(t.name)
	err = t.ChangeMark(ctx, func(mark *Mark) error {
		now, err := t.measureAgainst(ctx, *mark)
		if err != nil {
			return err
		}
		if gone || cut || now.isBehind(*mark) {
			mark.Loss = fmt.Sprintf("some or all of %s is lost from stream %s; accepting that serves what is left", t.contents, t.name)
		}
		mark.End = now.End
		if record.Now() < mark.PurgingUntil {
			t.unmarked.Store(true)
			return nil
		}
		mark.Last, mark.Count = now.Last, now.Count
		return nil
	})
	if err != nil {
		return err
	}
	if cut {
		t.conn.disk.cutTables.Delete(t.name)
	}
	if gone {
		return t.Recreate(ctx)
	}
	return nil
}

func (m Mark) isBehind(earlier Mark) bool {
	return m.End < earlier.End || m.Last < earlier.Last || m.Count < earlier.Count
}

// measureAgainst looks twice at a replicated table that seems to be behind its mark.
func (t *WatchedTable) measureAgainst(ctx context.Context, mark Mark) (Mark, error) {
	now, err := t.measure(ctx)
	if err != nil || !now.isBehind(mark) || !t.conn.Replicated() {
		return now, err
	}
	if err := task.Sleep(ctx, staleLeaderLasts); err != nil {
		return Mark{}, translate(err)
	}
	return t.measure(ctx)
}

func (t *WatchedTable) measure(ctx context.Context) (Mark, error) {
	var reply struct {
		State struct {
			Messages uint64 `json:"messages"`
			Last     Seq    `json:"last_seq"`
		} `json:"state"`
	}
	err := t.call(ctx, "INFO", nil, &reply)
	if errors.Is(err, ErrNoStream) {
		return Mark{}, nil
	}
	if err != nil {
		return Mark{}, err
	}
	// NATS may remember the last sequence of a tail that it has lost, so the message itself is asked for.
	last, err := t.Get(ctx, ">")
	if err != nil && !errors.Is(err, ErrNoMessage) {
		return Mark{}, err
	}
	return Mark{End: reply.State.Last, Last: last.Seq, Count: reply.State.Messages}, nil
}

// PurgeBefore removes the messages before seq.
func (t *WatchedTable) PurgeBefore(ctx context.Context, seq Seq) error {
	if seq <= 1 {
		return nil
	}
	if err := t.announcePurge(ctx); err != nil {
		return err
	}
	return t.Stream.PurgeBefore(ctx, seq)
}

// PurgeUnder removes every key that has prefix as its leading part.
func (t *WatchedTable) PurgeUnder(ctx context.Context, prefix string) error {
	if err := t.announcePurge(ctx); err != nil {
		return err
	}
	return t.Stream.PurgeUnder(ctx, prefix)
}

// announcePurge keeps every gateway from taking a purge for a loss.
func (t *WatchedTable) announcePurge(ctx context.Context) error {
	t.unmarked.Store(true)
	return t.ChangeMark(ctx, func(mark *Mark) error {
		mark.Last, mark.Count = 0, 0
		mark.PurgingUntil = max(mark.PurgingUntil, record.Now().Add(purgeTakes))
		return nil
	})
}

// ScanAll is a Scan that passes over nothing. It fails while the table has a loss that has not been accepted, and if NATS
// counts a key that it cannot read. Of a key that comes twice, the later data holds.
func (t *WatchedTable) ScanAll(ctx context.Context, prefix string, fn func(Message) error) error {
	if err := t.CheckNoLoss(ctx); err != nil {
		return err
	}
	keys, err := t.keysMatching(ctx, t.subject+prefix+".>")
	if err != nil {
		return err
	}
	read := map[string]bool{}
	err = t.Scan(ctx, prefix, func(m Message) error {
		read[m.Key] = true
		return fn(m)
	})
	if err != nil {
		return err
	}
	for _, key := range keys {
		if read[key] {
			continue
		}
		m, err := t.Get(ctx, key)
		if errors.Is(err, ErrNoMessage) {
			t.conn.disk.suspect(t.name)
			return errMissing(t.name, ErrDamaged)
		}
		if err != nil {
			return err
		}
		if err := fn(m); err != nil {
			return err
		}
	}
	return nil
}

// ReadAll returns the data of each key that ScanAll finds.
func (t *WatchedTable) ReadAll(ctx context.Context, prefix string) (map[string][]byte, error) {
	found := map[string][]byte{}
	err := t.ScanAll(ctx, prefix, func(m Message) error {
		found[m.Key] = m.Data
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}
