package groups

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

const (
	worldLease = 20 * time.Second
	worldBatch = 3 // records that a fetch takes from each partition
)

// rulebook is the pure rules, in a form that lets a test break one.
type rulebook struct {
	step     func(facts, event) (outcome, error)
	begin    func(assignstore.Checkpoint, assignstore.Slot, time.Duration, record.Offset) assignstore.Checkpoint
	resume   func(assignstore.Checkpoint, position) position
	judge    func(assignstore.Checkpoint, position) verdict
	strategy strategy
	gate     func(*barriers, partitionKey) (*wait, error)
	limit    func(assignstore.Member, assignstore.Slot, *topics.Partition, bool, record.Offset) record.Offset
	moved    func(assignstore.Checkpoint, record.Offset) assignstore.Checkpoint
}

func realRules() rulebook {
	return rulebook{step, begin, resume, judge, sticky{}, (*barriers).first, laneLimit, moved}
}

// world is one group with models of its stores, in which every call is atomic. Lessons and random histories drive it
// with the same verbs (verbs_test.go), under the same checks (invariants_test.go).
type world struct {
	rules rulebook
	terms terms

	redis       assignstore.Snapshot
	due         record.Millis
	checkpoints map[partitionKey]assignstore.Checkpoint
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
	cursor         map[partitionKey]mark
	deadline       record.Millis // by its own clock
	lapses         int           // how often it has crashed, stalled or been replaced
	crashed        bool
}

// mark is a position, with the tenure that the audit knows it to be from.
type mark struct {
	position
	tenure *tenancy
}

func newWorld(rules rulebook) *world {
	w := &world{
		rules: rules, terms: terms{strategy: rules.strategy}, consumers: map[string]*consumer{},
		checkpoints: map[partitionKey]assignstore.Checkpoint{}, modelLog: newModelLog(), listers: map[string]*lister{},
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
	w.due, w.redis = 0, assignstore.Snapshot{
		Now: w.redis.Now, Deadlines: map[string]record.Millis{}, Delivered: map[partitionKey]record.Offset{},
	}
}

func (w *world) facts() facts {
	progress := map[partitionKey]record.Offset{}
	for key := range w.terms.marks {
		progress[key] = w.progress(key)
	}
	return facts{Snapshot: w.redis, terms: &w.terms, checkpoints: w.checkpoints, progress: progress, version: assignstore.Version(w.unique())}
}

// apply runs a step, stores its state, and carries out its effects.
func (w *world) apply(e event) error {
	f := w.facts()
	o, err := w.rules.step(f, e)
	if err != nil {
		return err
	}
	w.checkStep(f, o)
	for name, m := range o.state.Members {
		if m.Lease != f.Members[name].Lease {
			w.redis.Deadlines[name] = f.Now.Add(m.Timeout)
		}
	}
	maps.DeleteFunc(w.redis.Delivered, func(key partitionKey, _ record.Offset) bool {
		return o.state.Slots[key].Grant != f.Slots[key].Grant
	})
	w.redis.State, w.due = o.state, o.due
	w.checkAtRest()
	if w.gatewayDies {
		w.gatewayDies = false
		return nil
	}
	for _, key := range o.granted {
		w.take(key)
	}
	for _, key := range o.freed {
		if cp, was := w.checkpoints[key], o.before[key]; cp.Grant == was.Grant || cp.Owner == was.KeptFor {
			cp.Hold = 0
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

// look steps only if the last outcome asked for it, as a gateway does.
func (w *world) look() {
	if w.due <= w.redis.Now || w.redis.Plan != w.terms.revision {
		w.tick()
	}
	w.checkNobodyOverdue()
}

func (w *world) take(key partitionKey) {
	slot := w.redis.Slots[key]
	if cp := w.checkpoints[key]; cp.Grant != slot.Grant {
		m := w.redis.Members[slot.Owner]
		w.tenures[key] = &tenancy{lease: m.Lease}
		cp = w.rules.begin(cp, slot, m.Timeout, 1)
		if at := (recordID{key, slot.StartAt}); w.asked[at] {
			delete(w.asked, at)
			w.noteJump(at)
		}
		w.storeCheckpoint(key, cp)
	}
}

func (w *world) storeCheckpoint(key partitionKey, cp assignstore.Checkpoint) {
	w.checkCheckpoint(key, cp)
	w.checkpoints[key] = cp
}

// commit returns the partitions that were refused.
func (w *world) commit(c *consumer) (refused []record.PartitionID) {
	for _, key := range w.terms.partitions {
		at, ok := c.cursor[key]
		if !ok {
			continue
		}
		cp := w.checkpoints[key]
		switch w.rules.judge(cp, at.position) {
		case counts:
			w.checkCommit(key, at)
			cp.Offset = at.next
			w.storeCheckpoint(key, cp)
		case stale:
			refused = append(refused, key.Partition)
		case needless:
		}
	}
	return refused
}

// enter begins a call that needs a lease.
func (w *world) enter(c *consumer) error {
	if w.redis.Members[c.name].Lease == c.lease && w.redis.Deadlines[c.name] > w.redis.Now {
		c.deadline = w.redis.Now.Add(worldLease)
		w.redis.Deadlines[c.name] = c.deadline
	}
	w.look()
	if w.redis.Members[c.name].Lease != c.lease {
		return leaseError(w.redis.State, c.name, c.lease)
	}
	return nil
}

// settle finishes the hand-overs that are ready, and moves what has reached a mark.
func (w *world) settle() {
	if v, a := w.view(), (&active{cache: w.checkpoints}); len(v.moving(w.terms.partitions)) > 0 || a.pastMark(v, w.terms.partitions) {
		w.tick()
	}
}

// place fits a cursor to the consumer's partitions.
func (w *world) place(c *consumer) map[partitionKey]mark {
	placed := map[partitionKey]mark{}
	for _, key := range w.terms.partitions {
		if slot := w.redis.Slots[key]; slot.Owner == c.name {
			w.take(key)
			placed[key] = mark{w.rules.resume(w.checkpoints[key], c.cursor[key].position), w.tenures[key]}
			if slot.MovingTo != "" {
				w.redis.Delivered[key] = min(w.redis.Delivered[key], placed[key].next)
			}
		}
	}
	return placed
}

// fetch returns what was sent, as partition:first-last. The consumer gets it only if the reply arrives.
func (w *world) fetch(c *consumer, arrives bool) (string, error) {
	if err := w.enter(c); err != nil {
		return "", err
	}
	w.place(c)
	w.settle()
	placed, sent := w.place(c), []string{}
	for _, key := range w.terms.partitions {
		at, owned := placed[key]
		if !owned || w.redis.Slots[key].MovingTo != "" || at.next > w.written[key] {
			continue
		}
		next := min(at.next+worldBatch, w.written[key]+1, w.limit(c, key, at.next))
		if next <= at.next {
			continue
		}
		sent = append(sent, fmt.Sprintf("%d:%d-%d", key.Partition, at.next, next-1))
		for ; at.next < next; at.next++ {
			if arrives {
				w.checkReading(c, recordID{key, at.next})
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
	for _, key := range w.terms.partitions {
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
