package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

const (
	worldLease = 20 * time.Second
	worldBatch = 3 // records that a fetch takes from each partition
)

// rulebook is the pure rules, in a form that lets a test break one.
type rulebook struct {
	step     func(Input, Event) (Result, error)
	begin    func(Checkpoint, groupstate.Slot, groupstate.Member, record.Offset) Checkpoint
	resume   func(Checkpoint, Position) Position
	classify func(Checkpoint, Position) CommitClass
	strategy Strategy
	gate     func(*BarrierCheck, partitionKey) (*BarrierWait, error)
	limit    func(groupstate.Member, groupstate.Slot, PartitionLane, bool, record.Offset) record.Offset
	moved    func(Checkpoint, record.Offset) Checkpoint
}

func realRules() rulebook {
	return rulebook{Apply, BeginEpoch, Resume, ClassifyCommit, sticky{}, (*BarrierCheck).FirstUnmet, LaneLimit, ResetCheckpoint}
}

// world is one group with models of its stores, in which every call is atomic. Lessons and random histories drive it
// with the same verbs (verbs_test.go), under the same checks (invariants_test.go).
type world struct {
	rules    rulebook
	settings Settings

	redis       groupstate.Snapshot
	due         record.Millis
	checkpoints map[partitionKey]Checkpoint
	modelLog

	consumers   map[string]*consumer // a name and a quote, such as A', is the process that had the name before
	listers     map[string]*lister
	serial      int
	gatewayDies bool // between storing the next state and carrying out its effects

	audit
}

// consumer is one process.
type consumer struct {
	name, lease    string
	claims, canary bool
	cursor         map[partitionKey]auditedPosition
	deadline       record.Millis // by its own clock
	lapses         int           // how often it has crashed, stalled or been replaced
	crashed        bool
}

// auditedPosition is a position, with the tenure that the audit knows it to be from.
type auditedPosition struct {
	Position
	tenure *tenancy
}

func newWorld(rules rulebook) *world {
	w := &world{
		rules: rules, settings: Settings{Strategy: rules.strategy}, consumers: map[string]*consumer{},
		checkpoints: map[partitionKey]Checkpoint{}, modelLog: newModelLog(), listers: map[string]*lister{},
		audit: audit{tenures: map[partitionKey]*tenancy{}, readings: map[recordID]reading{}, asked: map[recordID]bool{}},
	}
	w.redis.Now = 1_000_000
	w.emptyRedis()
	return w
}

func numbered(n int) partitionKey { return partitionKey{Topic: "t", Partition: record.PartitionID(n)} }

func (w *world) unique() string {
	w.serial++
	return fmt.Sprint(w.serial)
}

func (w *world) emptyRedis() {
	w.due, w.redis = 0, groupstate.Snapshot{
		Now: w.redis.Now, Deadlines: map[string]record.Millis{}, Delivered: map[partitionKey]record.Offset{},
	}
}

func (w *world) input() Input {
	progress := map[partitionKey]record.Offset{}
	for key := range w.settings.Thresholds {
		progress[key] = w.progress(key)
	}
	return Input{Snapshot: w.redis, Settings: &w.settings, Checkpoints: w.checkpoints, Progress: progress, NewVersion: groupstate.Version(w.unique())}
}

// apply runs a step, stores its state, and carries out its effects.
func (w *world) apply(e Event) error {
	in := w.input()
	result, err := w.rules.step(in, e)
	if err != nil {
		return err
	}
	w.checkStep(in, result)
	for name, m := range result.State.Members {
		if m.Lease != in.Members[name].Lease {
			w.redis.Deadlines[name] = in.Now.Add(m.Timeout)
		}
	}
	maps.DeleteFunc(w.redis.Delivered, func(key partitionKey, _ record.Offset) bool {
		return result.State.Slots[key].Grant != in.Slots[key].Grant
	})
	w.redis.State, w.due = result.State, result.Due
	w.checkAtRest()
	if w.gatewayDies {
		w.gatewayDies = false
		return nil
	}
	for _, key := range result.Granted {
		w.beginEpoch(key)
	}
	for _, key := range result.Freed {
		if cp, was := w.checkpoints[key], result.Before[key]; cp.Grant == was.Grant || cp.Owner == was.KeptFor {
			cp.KeepFor = 0
			w.storeCheckpoint(key, cp)
		}
	}
	return nil
}

// tick is a step with no event, which cannot be refused.
func (w *world) tick() {
	if err := w.apply(nil); err != nil {
		w.broke("G5", "time passing was refused: %v", err)
	}
}

// stepIfDue steps only if the last outcome asked for it, as a gateway does.
func (w *world) stepIfDue() {
	if w.due <= w.redis.Now || w.redis.Plan != w.settings.Revision {
		w.tick()
	}
	w.checkNobodyOverdue()
}

func (w *world) beginEpoch(key partitionKey) {
	slot := w.redis.Slots[key]
	if cp := w.checkpoints[key]; cp.Grant != slot.Grant {
		m := w.redis.Members[slot.Owner]
		w.tenures[key] = &tenancy{lease: m.Lease}
		cp = w.rules.begin(cp, slot, m, 1)
		if at := (recordID{key, slot.StartAt}); w.asked[at] {
			delete(w.asked, at)
			w.noteJump(at)
		}
		w.storeCheckpoint(key, cp)
	}
}

func (w *world) storeCheckpoint(key partitionKey, cp Checkpoint) {
	w.checkCheckpoint(key, cp)
	w.checkpoints[key] = cp
}

// commit returns the partitions that were refused.
func (w *world) commit(c *consumer) (refused []record.PartitionID) {
	for _, key := range w.settings.Partitions {
		at, ok := c.cursor[key]
		if !ok {
			continue
		}
		cp := w.checkpoints[key]
		switch w.rules.classify(cp, at.Position) {
		case CommitAccepted:
			w.checkCommit(key, at)
			cp.Offset = at.Next
			w.storeCheckpoint(key, cp)
		case CommitStale:
			refused = append(refused, key.Partition)
		case CommitRedundant:
		}
	}
	return refused
}

// checkLease begins a call that needs a lease.
func (w *world) checkLease(c *consumer) error {
	if w.redis.Members[c.name].Lease == c.lease && w.redis.Deadlines[c.name] > w.redis.Now {
		c.deadline = w.redis.Now.Add(worldLease)
		w.redis.Deadlines[c.name] = c.deadline
	}
	w.stepIfDue()
	if w.redis.Members[c.name].Lease != c.lease {
		return LeaseError(w.redis.State, c.name, c.lease)
	}
	return nil
}

// finishHandOvers finishes the hand-overs that are ready, and moves what has reached a threshold.
func (w *world) finishHandOvers() {
	due := slices.ContainsFunc(w.settings.Partitions, func(key partitionKey) bool {
		slot := w.redis.Slots[key]
		return slot.MovingTo != "" || w.settings.Thresholds[key].Passed(slot, w.checkpoints[key].Offset)
	})
	if due {
		w.tick()
	}
}

// reconcileCursor fits a cursor to the consumer's partitions.
func (w *world) reconcileCursor(c *consumer) map[partitionKey]auditedPosition {
	placed := map[partitionKey]auditedPosition{}
	for _, key := range w.settings.Partitions {
		if slot := w.redis.Slots[key]; slot.Owner == c.name {
			w.beginEpoch(key)
			placed[key] = auditedPosition{w.rules.resume(w.checkpoints[key], c.cursor[key].Position), w.tenures[key]}
			if slot.MovingTo != "" {
				w.redis.Delivered[key] = min(w.redis.Delivered[key], placed[key].Next)
			}
		}
	}
	return placed
}

// fetch returns what was sent, as partition:first-last. The consumer gets it only if the reply arrives.
func (w *world) fetch(c *consumer, arrives bool) (string, error) {
	if err := w.checkLease(c); err != nil {
		return "", err
	}
	w.reconcileCursor(c)
	w.finishHandOvers()
	placed, sent := w.reconcileCursor(c), []string{}
	for _, key := range w.settings.Partitions {
		at, owned := placed[key]
		if !owned || w.redis.Slots[key].MovingTo != "" || at.Next > w.written[key] {
			continue
		}
		next := min(at.Next+worldBatch, w.written[key]+1, w.limit(c, key, at.Next))
		if next <= at.Next {
			continue
		}
		sent = append(sent, fmt.Sprintf("%d:%d-%d", key.Partition, at.Next, next-1))
		for ; at.Next < next; at.Next++ {
			if arrives {
				w.checkReading(c, recordID{key, at.Next})
			}
		}
		placed[key], w.redis.Delivered[key] = at, next
	}
	if arrives {
		c.cursor = placed
	}
	if len(sent) == 0 {
		return "nothing", nil
	}
	return strings.Join(sent, " "), nil
}

// String gives the assignment: 3>C is on its way to C, 3>/ to nobody, and 3? is kept for a consumer that has yet to come back.
func (w *world) String() string {
	held := map[string][]string{}
	for name := range w.redis.Members {
		held[name] = nil
	}
	for _, key := range w.settings.Partitions {
		switch slot, n := w.redis.Slots[key], fmt.Sprint(key.Partition); {
		case slot.KeptFor != "":
			held[slot.KeptFor] = append(held[slot.KeptFor], n+"?")
		case slot.MovingTo != "":
			held[slot.Owner] = append(held[slot.Owner], n+">"+slot.MovingTo)
		case slot.Owner != "":
			held[slot.Owner] = append(held[slot.Owner], n)
		}
	}
	if len(held) == 0 {
		return "nobody"
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(held)) {
		parts = append(parts, name+"{"+strings.Join(held[name], ",")+"}")
	}
	return strings.Join(parts, " ")
}
