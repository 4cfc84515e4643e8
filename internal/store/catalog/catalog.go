// Package catalog keeps small, rarely changed documents in JetStream, with a full copy in each gateway's memory.
//
// Reads come from the copy, which may trail by a moment; Sync brings it up to date, and Find does so before it reports
// a miss. Each change is a compare-and-set on the whole catalog, so a decision may rest on any number of documents (a
// name is free, a logset is empty) and still hold when it is stored.
//
// The copy follows the stream with direct gets, prompted by a broadcast and by a timer. A JetStream consumer would
// stall for many seconds whenever its server died.
//
// A deletion stays on record for a day or two, or for minutes if there are very many (forget.go).
// A document keeps the fields of later releases (unknown.go).
// A second stream has a spare copy (spare.go), from which damage is mended (compare.go, mend.go).
package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

// pollEvery bounds how stale a copy can be after a lost broadcast.
const pollEvery = 400 * time.Millisecond

// Revision orders a catalog's changes.
type Revision = broker.Seq

// Catalog is a set of documents, which Tables give types to.
type Catalog struct {
	conn    *broker.Conn
	stream  broker.Stream
	spare   broker.Stream
	subject string
	log     *slog.Logger
	// maxDeletions is how many may wait to be forgotten before the catalog is crowded.
	maxDeletions int

	changing chan struct{} // held by the one change in progress
	syncing  chan struct{} // held by the one sync in progress
	syncs    atomic.Uint64 // how many syncs have begun
	// Guarded by syncing: the last sync that ran to its end, when, and how it went.
	synced   uint64
	syncedAt time.Time
	syncErr  error
	// unsure is set by a change whose outcome is unknown, after which even a sole gateway must look.
	unsure atomic.Bool
	// currentAt is when the last sync that succeeded began.
	currentAt atomic.Pointer[time.Time]

	mu        sync.RWMutex
	revision  Revision
	tables    map[string]func(id string, m broker.Message) error
	unclaimed map[string]broker.Message // by key: documents of kinds that have no Table yet
	// The revisions of the documents, and of the deletions that are on record.
	live, deleted map[docKey]Revision
	horizon       horizon
	complete      Revision                                              // the copy is known to have missed no deletion up to here
	cleanUps      map[string]func(ctx context.Context, id string) error // by kind

	sent     atomic.Pointer[sentWrite] // by the change that is under way
	unspared task.Signal               // the spare may be behind
	hasLoss  atomic.Bool               // documents are lost, and that may not have been accepted
	// Only updateSpare uses these: the last revision that it has marked, and the count of reconnections at the last mend.
	spared   Revision
	mendedAt uint64

	stop func()
}

// Open creates the catalog if need be, and loads it.
func Open(ctx context.Context, conn *broker.Conn, name string, log *slog.Logger) (*Catalog, error) {
	c := &Catalog{
		conn: conn, stream: conn.Table(name), subject: "weir.changed." + name, log: log, maxDeletions: maxDeletions,
		changing: make(chan struct{}, 1), syncing: make(chan struct{}, 1),
		tables: map[string]func(string, broker.Message) error{}, unclaimed: map[string]broker.Message{},
		live: map[docKey]Revision{}, deleted: map[docKey]Revision{}, cleanUps: map[string]func(context.Context, string) error{},
		spare: conn.SystemTable(name + "-spare"), unspared: task.NewSignal(), mendedAt: conn.Reconnects(),
	}
	whole, err := c.mend(ctx)
	if err != nil {
		return nil, fmt.Errorf("open catalog %s: %w", name, err)
	}
	if err := c.load(ctx, whole); err != nil {
		return nil, fmt.Errorf("load catalog %s: %w", name, err)
	}
	stopFollowing, err := c.follow()
	if err != nil {
		return nil, err
	}
	stopSpare := c.keepSpare()
	c.stop = sync.OnceFunc(func() {
		stopFollowing()
		stopSpare()
	})
	return c, nil
}

// load starts from messages that have been checked, since another replica might answer a second reading.
func (c *Catalog) load(ctx context.Context, checked []broker.Message) error {
	for _, m := range checked {
		if err := c.apply(m); err != nil {
			return err
		}
	}
	return c.catchUp(ctx)
}

// Close stops following other gateways' changes, and brings the spare up to date.
func (c *Catalog) Close() { c.stop() }

func (c *Catalog) follow() (stop func(), err error) {
	if !c.conn.Shared() {
		return func() {}, nil
	}
	changed := task.NewSignal()
	unlisten, err := c.conn.Listen(c.subject, func([]byte) { changed.Send() })
	if err != nil {
		return nil, err
	}
	tasks := task.NewGroup(c.log)
	tasks.Repeat("following a catalog", changed, func(ctx context.Context) time.Duration {
		if err := c.Sync(ctx); err != nil {
			c.log.Debug("the catalog is out of reach; serving from its copy", "error", err)
		}
		return pollEvery
	})
	return func() {
		unlisten()
		tasks.Stop()
	}, nil
}

// Sync returns once the copy holds every change that was acknowledged before the call. Concurrent calls share the work.
// It takes the word of the stream's leader, which may have been cut off; see Confirm.
func (c *Catalog) Sync(ctx context.Context) error {
	if !c.conn.Shared() && !c.unsure.Load() {
		return nil
	}
	begun, arrived := c.syncs.Load(), time.Now()
	if err := acquire(ctx, c.syncing); err != nil {
		return err
	}
	defer func() { <-c.syncing }()
	// A success is shared only if it began after this call did. A failure is shared with all who waited for it, so that
	// they do not each wait out the same time-out in turn.
	if c.synced > begun && c.syncErr == nil || c.syncErr != nil && c.syncedAt.After(arrived) {
		return c.syncErr
	}
	this, reconnects := c.syncs.Add(1), c.conn.Reconnects()
	began := time.Now()
	err := c.catchUp(ctx)
	if err == nil {
		c.currentAt.Store(&began)
	}
	// A request that was lost with an earlier connection says nothing about this one.
	if ctx.Err() == nil && (err == nil || c.conn.Reconnects() == reconnects) {
		c.synced, c.syncedAt, c.syncErr = this, time.Now(), err
	}
	return err
}

// SyncSince is Sync, unless the copy is known to hold every change that was acknowledged before t.
func (c *Catalog) SyncSince(ctx context.Context, t time.Time) error {
	if at := c.currentAt.Load(); at != nil && !at.Before(t) {
		return nil
	}
	return c.Sync(ctx)
}

// Confirm is a Sync that is proof against a leader that is cut off, which can answer reads but store nothing. Each call stores
// the horizon again, which changes no document but raises Revision.
func (c *Catalog) Confirm(ctx context.Context) error {
	return c.Change(ctx, func() (Write, error) {
		c.mu.RLock()
		defer c.mu.RUnlock()
		data, err := json.Marshal(c.horizon)
		return Write{key: horizonKey, data: data}, err
	})
}

// catchUp asks the leader again after each read, because a document that is rewritten meanwhile moves past the end
// that was first seen.
func (c *Catalog) catchUp(ctx context.Context) error {
	for {
		_, last, err := c.stream.Range(ctx)
		if err != nil {
			return err
		}
		if last <= c.current() {
			return c.dropMissed(ctx, last)
		}
		messages, err := c.stream.Read(ctx, c.current()+1, broker.MaxGet, 4<<20)
		if err != nil {
			return err
		}
		for _, m := range messages {
			if err := c.apply(m); err != nil {
				return err
			}
		}
	}
}

// Revision is that of the copy, and grows with each change.
func (c *Catalog) Revision() Revision { return c.current() }

func (c *Catalog) current() Revision {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.revision
}

func (c *Catalog) apply(m broker.Message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m.Seq <= c.revision {
		return nil
	}
	var err error
	if m.Key == horizonKey {
		err = json.Unmarshal(m.Data, &c.horizon)
	} else {
		err = c.applyDocument(m)
	}
	if err == nil {
		c.revision = m.Seq
		c.sent.Load().noteApplied(m)
		c.unspared.Send()
	}
	return err
}

func (c *Catalog) applyDocument(m broker.Message) error {
	kind, id, _ := strings.Cut(m.Key, ".")
	if table, ok := c.tables[kind]; !ok {
		c.unclaimed[m.Key] = m
	} else if err := table(id, m); err != nil {
		return err
	}
	key := docKey{kind, id}
	if len(m.Data) == 0 {
		c.deleted[key] = m.Seq
		delete(c.live, key)
	} else {
		c.live[key] = m.Seq
		delete(c.deleted, key)
	}
	return nil
}

// Write is one document's new value, as made by a Table. The zero Write changes nothing.
type Write struct {
	key  string
	data []byte // empty for a deletion, which stays in the stream until Forget
	err  error
}

// Empty reports whether w changes nothing.
func (w Write) Empty() bool { return w.key == "" }

// Change stores what decide returns, provided that nothing in the catalog has changed since decide began. Otherwise
// it calls decide again.
func (c *Catalog) Change(ctx context.Context, decide func() (Write, error)) error {
	// Where the catalog is out of reach, every caller learns so here, and none queues.
	if err := c.Sync(ctx); err != nil {
		return err
	}
	if err := acquire(ctx, c.changing); err != nil {
		return err
	}
	defer func() { <-c.changing }()
	defer c.sent.Store(nil)
	return broker.OnConflict(ctx, func(bool) error {
		if err := c.Sync(ctx); err != nil {
			return err
		}
		// A leader that has been replaced may refuse a write which the real one stores. So a refused write is sent again until
		// its place is taken, and is decided anew only if it has not turned up there.
		seen, w := c.current(), c.sent.Load()
		if w != nil && w.stored.Load() {
			c.conn.Broadcast(c.subject, nil)
			return nil
		}
		if w == nil || w.after != seen {
			decided, err := decide()
			if err = errors.Join(err, decided.err); err != nil || decided.Empty() {
				return err
			}
			w = &sentWrite{Write: decided, after: seen}
			c.sent.Store(w)
		}
		// A caller that hangs up must not leave the outcome unknown.
		seq, _, err := c.stream.Append(context.WithoutCancel(ctx), w.after, w.key, "", w.data)
		c.unsure.Store(err != nil)
		if err != nil {
			return err
		}
		c.conn.Broadcast(c.subject, nil)
		return c.apply(broker.Message{Seq: seq, Key: w.key, Data: w.data})
	})
}

// sentWrite is a Write that has been sent for the place after a revision.
type sentWrite struct {
	Write
	after  Revision
	stored atomic.Bool // whether the copy has met it there
}

func (s *sentWrite) noteApplied(m broker.Message) {
	if s != nil && m.Seq == s.after+1 && m.Key == s.key && bytes.Equal(m.Data, s.data) {
		s.stored.Store(true)
	}
}

// Find returns what look finds in the copy. It syncs before it settles for nil, and fails instead while the catalog has
// lost documents.
func Find[T any](ctx context.Context, c *Catalog, look func() *T) (*T, error) {
	if found := look(); found != nil {
		return found, nil
	}
	if err := c.Sync(ctx); err != nil {
		return nil, err
	}
	if found := look(); found != nil {
		return found, nil
	}
	return nil, c.checkNoLoss(ctx)
}

func acquire(ctx context.Context, lock chan struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return api.Errorf(api.Unavailable, "the catalog is busy; try again").Because(ctx.Err())
	}
}
