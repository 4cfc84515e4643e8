// Package journal is the storage engine of format 2, in which cost follows traffic and not the number of partitions.
//
// A region has a few journals, each one JetStream stream, and a logset is placed on one. All of the logset's writes, commits
// and changes of routing are requests to that journal. In the background their records are moved to segments, and the
// journal is purged from its front.
//
//	state/         what the entries add up to; it is pure
//	follow.go      every gateway keeps that state, from the directories that the sequencer broadcasts; catchup.go reads the stream
//	sequencer.go   one gateway puts what is waiting into the next entry; forward.go brings it the others' requests
//	write.go       a write, sealed
//	read.go        a read, from the tail, from pieces of segments, or from a format-1 stream; pages.go finds a segment's bytes
//	upkeep.go      flushes and merges, on the sequencer's gateway; free.go has the snapshots and the freeing of space
//	upload.go      moves segments to the bucket
//	retention.go   moves partitions' starts, when that is due
//	highwater.go   how far a journal has got, so that a lost end is noticed
//	checker.go     finds damaged segments and entries; repair.go gives up what has no good copy
//
// docs/architecture.md has the invariants, S1 to S8, and docs/formats.md the bytes.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/internal/wake"
)

// Config is what an Engine needs.
type Config struct {
	// ProducersQuota, if set, gives a tenant its own MaxProducers, or zero.
	ProducersQuota func(tenantID string) int64
	Region         string
	Conn           *broker.Conn
	Peers          *peers.Set // which must not have been joined yet, so that no request is forwarded before it can be taken
	Topics         log.Topics
	Keys           *seal.Keyring
	// Journals is how many to open at the start. One that a logset names is opened when it is needed.
	Journals int
	Tuning
	Now    func() record.Millis // nil for the time that the gateways agree on
	Logger *slog.Logger
	// Bucket is the region's prefix, to which segments move. It is nil if the region has none.
	Bucket *bucket.Bucket
	// Segments returns the local store with that name, for one journal's objects. It is nil for streams of Conn.
	Segments func(name string) segment.Store

	// With these a test comes between a journal and its stream, and takes the steps of upkeep and retention by itself.
	wrapStream func(stream) stream
	manual     bool
}

// Tuning has the sizes and times of the upkeep. Zero means the default.
type Tuning struct {
	// FlushAfter is the longest that a record stays only in the journal.
	FlushAfter time.Duration
	// SegmentBytes is how much of the journal one flush takes, and so about the size of a segment.
	SegmentBytes int64
	// MaxProducers is how many a tenant may have in a journal.
	MaxProducers int
	// CacheBytes is the memory for what has been read from segments.
	CacheBytes int
}

// The defaults of Tuning.
const (
	DefaultFlushAfter   = time.Minute
	DefaultSegmentBytes = 16 << 20
	DefaultMaxProducers = 100_000
	DefaultCacheBytes   = 32 << 20
)

// MaxJournals bounds the streams of a region.
const MaxJournals = 256

// Engine is a log.Log and a log.Checkpoints. JetStream is the authority; all that it holds can be read again from there.
type Engine struct {
	cfg    Config
	caches *caches
	grown  wake.Hub[log.Key]
	// Requests are published from here and not under a caller's context, since an entry serves several callers.
	tasks *task.Group
	// Upkeep stops first, since it makes requests.
	upkeep *task.Group

	mu       sync.RWMutex
	journals map[int]*journal // by number, from 1

	forwarded sync.RWMutex // read-locked for each forwarded request in progress
	unlisten  []func()
}

// Open loads the journals, and starts following them.
func Open(ctx context.Context, cfg Config) (*Engine, error) {
	cfg.FlushAfter = cmp.Or(cfg.FlushAfter, DefaultFlushAfter)
	cfg.SegmentBytes = cmp.Or(cfg.SegmentBytes, DefaultSegmentBytes)
	cfg.MaxProducers = cmp.Or(cfg.MaxProducers, DefaultMaxProducers)
	if cfg.Bucket != nil {
		cfg.Peers.AnnounceBucket()
	}
	cfg.CacheBytes = cmp.Or(cfg.CacheBytes, DefaultCacheBytes)
	if cfg.Now == nil {
		cfg.Now = cfg.Peers.Now
	}
	if cfg.Segments == nil {
		cfg.Segments = func(name string) segment.Store { return segment.NewJetStream(cfg.Conn, name) }
	}
	e := &Engine{
		cfg: cfg, caches: newCaches(cfg.CacheBytes), tasks: task.NewGroup(cfg.Logger), upkeep: task.NewGroup(cfg.Logger), journals: map[int]*journal{},
	}
	for number := 1; number <= cfg.Journals; number++ {
		e.journal(number)
	}
	err := e.listen()
	if err == nil {
		err = e.createStreams(ctx)
	}
	if err == nil {
		err = e.Ping(ctx)
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	cfg.Peers.Prefer(e.ledHere)
	return e, nil
}

// createStreams does not leave replicated journals to their first entries. Such a stream answers nobody while it elects its
// first leader, so one logset's first write would fail the calls of the others.
func (e *Engine) createStreams(ctx context.Context) error {
	if !e.cfg.Conn.Replicated() {
		return nil
	}
	if err := e.cfg.Conn.SystemTable(marksTable).Create(ctx); err != nil {
		return fmt.Errorf("create the table of high-water marks: %w", err)
	}
	return task.Each(e.all(), func(_ int, j *journal) error {
		if err := j.stream.Create(ctx); err != nil && !isDamage(err) {
			return fmt.Errorf("create journal %d: %w", j.number, err)
		}
		return nil
	})
}

func (e *Engine) listen() error {
	stop, err := e.cfg.Conn.Listen(e.entriesSubject(), e.hearEntry)
	if err != nil {
		return err
	}
	e.unlisten = append(e.unlisten, stop)
	stop, err = e.cfg.Conn.Serve(e.forwardSubject(e.cfg.Peers.ID()), e.takeForwarded)
	if err != nil {
		return err
	}
	e.unlisten = append(e.unlisten, stop)
	return nil
}

// Close stops the engine. Calls should have finished first; requests that other gateways forwarded are finished here.
func (e *Engine) Close() {
	e.upkeep.Stop()
	for _, stop := range e.unlisten {
		stop()
	}
	e.forwarded.Lock() // It stays locked, which turns later requests down.
	e.tasks.Stop()

	const markTimeout = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), markTimeout)
	defer cancel()
	// A mark that is not stored now is by the next sequencer.
	_ = task.Each(e.all(), func(_ int, j *journal) error {
		if !j.highWater.behind() {
			return nil
		}
		return j.highWater.save(ctx)
	})
}

// Ping fails unless every journal answers, and this gateway has read it to its end. One that is damaged does not count,
// since it holds up only its own logsets, and no other gateway could serve those either.
func (e *Engine) Ping(ctx context.Context) error {
	return task.Each(e.all(), func(_ int, j *journal) error {
		err := j.syncs.Do(ctx)
		if isDamage(err) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("journal %d: %w", j.number, err)
		}
		return j.upkeep.check()
	})
}

// Damage lists what is known to be missing or altered in the journals and their segments.
func (e *Engine) Damage() (damage []api.Damage) {
	for _, j := range e.all() {
		for _, reason := range j.damage() {
			damage = append(damage, api.Damage{Stream: j.stream.Name(), Reason: reason + "; run weir repair"})
		}
	}
	return damage
}

// ledHere names the journals whose streams this node leads. A sequencer there saves a hop, and every node can reach it.
func (e *Engine) ledHere() (names []string) {
	for _, j := range e.all() {
		if j.stream.LedHere() {
			names = append(names, j.name)
		}
	}
	return names
}

func (e *Engine) all() []*journal {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return slices.SortedFunc(maps.Values(e.journals), func(a, b *journal) int { return cmp.Compare(a.number, b.number) })
}

func (e *Engine) journal(number int) *journal {
	e.mu.RLock()
	j := e.journals[number]
	e.mu.RUnlock()
	if j != nil {
		return j
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.journals[number] == nil {
		e.journals[number] = openJournal(e, number)
	}
	return e.journals[number]
}

// journalOf returns the journal that a topic's logset is placed on.
func (e *Engine) journalOf(topicID string) (*journal, log.TopicInfo, error) {
	info, found := e.cfg.Topics.Find(topicID)
	if !found {
		return nil, info, log.ErrTopicGone()
	}
	return e.journal(info.Journal), info, nil
}

// checkExists is for a topic that another gateway named. It may be newer than this one's copy of the catalog.
func (e *Engine) checkExists(ctx context.Context, topicID string) error {
	if _, found := e.cfg.Topics.Find(topicID); found {
		return nil
	}
	if err := e.cfg.Topics.Sync(ctx); err != nil {
		return err
	}
	_, _, err := e.journalOf(topicID)
	return err
}

// Watch is log.Log's.
func (e *Engine) Watch(keys ...log.Key) *wake.Waiter[log.Key] { return e.grown.Watch(keys...) }

// TopicChanged has the background look at a topic whose settings have changed, or that has been deleted. It does not block.
func (e *Engine) TopicChanged(topicID string) {
	for _, j := range e.all() {
		j.retention.changed.add(topicID)
		j.upkeep.reshaped.add(topicID)
	}
}

// Drop is log.Log's.
func (e *Engine) Drop(ctx context.Context, topicID string, partitions int) error {
	for id := 1; id <= partitions; id++ {
		e.grown.Wake(log.Key{Topic: topicID, Partition: record.PartitionID(id)})
	}
	var failures []error
	for _, j := range e.all() {
		failures = append(failures, j.dropTopic(ctx, topicID))
	}
	return errors.Join(failures...)
}

// Stats is the state of one journal, for the metrics.
type Stats struct {
	Journal int
	// Sequencer says that this gateway sequences the journal, and does its upkeep.
	Sequencer       bool
	Entries         uint64 // ever
	BacklogBytes    int64  // of the work that is waiting to be flushed
	BacklogLimit    int64  // above which writers wait
	Segments        int
	SegmentBytes    int64
	LiveBytes       int64  // in those segments
	BucketBytes     int64  // of the segments that the bucket has
	CheckedBytes    uint64 // of segments that this gateway has read to check them
	Flushes, Merges uint64 // by this gateway
	UpkeepFailures  uint64
}

// Stats goes by this gateway's copy of each journal's state.
func (e *Engine) Stats() (stats []Stats) {
	for _, j := range e.all() {
		j.mu.RLock()
		s := j.state
		stats = append(stats, Stats{
			Journal: j.number, Sequencer: j.chosen(), Entries: uint64(s.Seq), BacklogBytes: s.BacklogWeight, BacklogLimit: e.maxBacklog(),
			Segments: len(s.Segments), SegmentBytes: s.SegmentBytes, LiveBytes: s.LiveBytes,
			BucketBytes: s.BucketBytes, CheckedBytes: j.checker.checkedBytes.Load(),
			Flushes: j.upkeep.flushes.Load(), Merges: j.upkeep.merges.Load(), UpkeepFailures: j.upkeep.failures.Load(),
		})
		j.mu.RUnlock()
	}
	return stats
}
