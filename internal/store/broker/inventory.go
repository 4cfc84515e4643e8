package broker

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/task"
)

const (
	inventoryTable = "streams"
	// inventoryEvery is how soon a gateway learns of what the others have listed, and how soon it repeats a failed save.
	inventoryEvery = 2 * time.Second
	// inventoryFlushTimeout bounds the last save, at a stop.
	inventoryFlushTimeout = 2 * time.Second
)

// ErrLost is the cause of an api.Unavailable for a stream that has held messages, and is now missing or empty.
var ErrLost = errors.New("the stream has held messages, and is now missing or empty")

// inventory lists the streams that have held a message. JetStream cannot tell a stream that was lost from one that was
// never made, and Weir would take the first for an empty log and give its offsets out again.
//
// The list is a system table with the kind of each stream under its name. A stream is listed in the background, a moment after its first
// message is seen, so that no write waits for it. The zero value is ready to use.
type inventory struct {
	mu      sync.Mutex
	listed  map[string]streamKind // a copy of the table; it may still have a stream that another gateway has deleted
	unsaved map[string]streamKind
	loaded  bool        // listed has been filled from the table
	added   task.Signal // prompts a save; nil unless KeepInventory runs
}

// note records that a stream holds a message.
func (v *inventory) note(s Stream) {
	if s.kind == systemTable {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.listed[s.name] != "" || v.unsaved[s.name] != "" {
		return
	}
	if v.unsaved == nil {
		v.unsaved = map[string]streamKind{}
	}
	v.unsaved[s.name] = s.kind
	v.added.Send()
}

func (v *inventory) markListed(stream string, kind streamKind) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.listed == nil {
		v.listed = map[string]streamKind{}
	}
	v.listed[stream] = kind
	delete(v.unsaved, stream)
}

func (v *inventory) drop(stream string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.listed, stream)
	delete(v.unsaved, stream)
}

// forgetListed empties the copy. It is loaded again, and a stream that it then lacks is listed when it is next used.
func (v *inventory) forgetListed() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.listed, v.loaded = nil, false
}

// mayList reports whether the table is worth asking about a stream.
func (v *inventory) mayList(stream string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return !v.loaded || v.listed[stream] != ""
}

func (v *inventory) isLoaded() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.loaded
}

func (v *inventory) listedStreams() map[string]streamKind {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.listed)
}

func (v *inventory) unsavedStreams() map[string]streamKind {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.unsaved)
}

// KeepInventory saves and follows the list of streams that have held a message, and keeps the watched tables' marks,
// until stop is called.
func (c *Conn) KeepInventory(log *slog.Logger) (stop func()) {
	c.log.Store(log)
	added := task.NewSignal()
	c.inventory.mu.Lock()
	c.inventory.added = added
	c.inventory.mu.Unlock()

	const failuresToWarn = 15 // more than an election takes
	var loadedTo Seq
	var reconnects uint64
	failures := 0
	tasks := task.NewGroup(log)
	tasks.Repeat("the inventory of streams", added, func(ctx context.Context) time.Duration {
		if now := c.Reconnects(); now != reconnects {
			// NATS may have restarted with less of the table.
			reconnects, loadedTo = now, 0
			c.inventory.forgetListed()
		}
		var err error
		loadedTo, err = c.loadInventory(ctx, loadedTo)
		if err == nil {
			err = c.saveInventory(ctx)
		}
		if err == nil {
			failures = 0
			return inventoryEvery
		}
		failures++
		if failures == failuresToWarn {
			log.Warn("cannot list new streams in the inventory, so their loss would go unnoticed; will go on trying", "error", err)
		}
		return inventoryEvery
	})
	tasks.Every("marking tables", markEvery, c.markTables)
	return func() {
		tasks.Stop()
		flush, cancel := context.WithTimeout(context.Background(), inventoryFlushTimeout)
		defer cancel()
		_ = c.saveInventory(flush) // The next gateway to look at these streams lists them.
		c.markTables(flush)
	}
}

// loadInventory copies the table's messages that follow after, and returns the last of them.
func (c *Conn) loadInventory(ctx context.Context, after Seq) (Seq, error) {
	err := c.SystemTable(inventoryTable).scanFrom(ctx, "", after+1, func(m Message) error {
		c.inventory.markListed(m.Key, streamKind(m.Data))
		after = m.Seq
		return nil
	})
	if err != nil && !errors.Is(err, ErrNoStream) {
		return after, err
	}
	c.inventory.mu.Lock()
	defer c.inventory.mu.Unlock()
	c.inventory.loaded = true
	return after, nil
}

func (c *Conn) saveInventory(ctx context.Context) error {
	unsaved := c.inventory.unsavedStreams()
	if len(unsaved) == 0 {
		return nil
	}
	table := c.SystemTable(inventoryTable)
	if err := table.Create(ctx); err != nil {
		return err
	}
	for stream, kind := range unsaved {
		_, err := table.Swap(ctx, stream, 0, []byte(kind))
		if err != nil && !errors.Is(err, ErrConflict) {
			return err
		}
		c.inventory.markListed(stream, kind)
	}
	return nil
}

// unlist takes a stream out of the inventory.
func (c *Conn) unlist(ctx context.Context, stream string) error {
	c.inventory.drop(stream)
	table := c.SystemTable(inventoryTable)
	err := table.call(ctx, "PURGE", map[string]any{"filter": table.subject + stream}, nil)
	if errors.Is(err, ErrNoStream) {
		return nil
	}
	return err
}

// checkNotLost is for a stream that has just been found missing or empty. It fails if the stream has held a message.
func (s Stream) checkNotLost(ctx context.Context) error {
	if s.kind == systemTable {
		return nil
	}
	listed, err := s.isListed(ctx)
	if err != nil || !listed {
		return err
	}
	// The stream may have had its first message since the caller looked.
	_, last, err := s.askRange(ctx)
	if err != nil && !errors.Is(err, ErrNoStream) {
		return err
	}
	if last > 0 {
		return nil
	}
	// Or it may have been deleted, which takes it out of the inventory first.
	listed, err = s.isListed(ctx)
	if err != nil || !listed {
		return err
	}
	return errMissing(s.name, ErrLost)
}

// isListed asks the inventory's leader, unless this gateway's copy lacks the stream.
func (s Stream) isListed(ctx context.Context) (bool, error) {
	if !s.conn.inventory.mayList(s.name) {
		return false, nil
	}
	_, err := s.conn.SystemTable(inventoryTable).Get(ctx, s.name)
	if errors.Is(err, ErrNoMessage) || errors.Is(err, ErrNoStream) {
		s.conn.inventory.drop(s.name)
		return false, nil
	}
	return err == nil, err
}

// lostStreams returns the listed streams that a survey did not find filled, and that their leaders do not have either.
// With unsure, there may be more.
func (c *Conn) lostStreams(ctx context.Context, found []StreamState) (lost []string, unsure bool) {
	filled := map[string]bool{}
	for _, s := range found {
		// JetStream cannot be asked about a stream with no leader, which the survey shows in any case.
		filled[s.Name] = s.Last > 0 || s.Leader == ""
	}
	if !c.inventory.isLoaded() {
		if _, err := c.loadInventory(ctx, 0); err != nil {
			return nil, true
		}
	}
	for name, kind := range c.inventory.listedStreams() {
		if filled[name] {
			continue
		}
		err := Stream{conn: c, name: name, kind: kind}.checkNotLost(ctx)
		if errors.Is(err, ErrLost) {
			lost = append(lost, name)
		} else if err != nil {
			unsure = true
			break
		}
	}
	slices.Sort(lost)
	return lost, unsure
}
