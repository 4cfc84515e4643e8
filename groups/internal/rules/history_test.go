package rules

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

var histories = flag.Uint64("histories", 300, "how many random histories to run, from seed 0")

type choice struct {
	line   string
	weight int
	lapse  bool // may excuse a repeat
}

// mix is what a history is drawn from. WHO is a running process, NAME any name, and N and MS are numbers.
var mix = []choice{
	{"fetch WHO", 20, false}, {"read WHO", 6, false}, {"lose WHO", 4, false}, {"commit WHO", 5, false},
	{"heartbeat WHO", 5, false}, {"leave WHO", 3, false}, {"join NAME", 6, false}, {"write N", 8, false},
	{"add-partitions 1", 1, false}, {"empty-redis", 2, false}, {"gateway-dies", 2, false}, {"look", 2, false},
	{"crash WHO", 1, true}, {"pass-ms MS", 10, true},
}

// controlMix adds what a group's owner can do. KIND is a name with any lane and assignment, CLIENT a running process that
// claims, P a partition, and AT one that may have an offset.
var controlMix = slices.Concat(mix, []choice{
	{"fetch WHO", 15, false}, {"join KIND", 7, false}, {"claim CLIENT AT", 6, false}, {"claim CLIENT AT AT", 2, false},
	{"release CLIENT P", 4, false}, {"split P", 3, false}, {"merge P", 3, false}, {"mark-canary P", 2, false},
	{"add-canary", 1, false}, {"end-canary", 1, false}, {"hold", 1, false}, {"lend", 1, false}, {"use-range", 1, false},
	{"use-sticky", 2, false}, {"reset AT", 2, false}, {"half-reset AT", 1, false}, {"attend L", 3, false},
})

// history is a world with its script so far, which can be saved as a lesson.
type history struct {
	*world
	random *rand.Rand
	mix    []choice
	calm   bool // nobody crashes, stalls or is replaced
	script []string
}

func (h *history) play(line string) string {
	if h.breach != "" {
		return ""
	}
	answer := h.do(line)
	h.script = append(h.script, line+" -> "+answer)
	return answer
}

// fill gives a word of the mix a value. It is empty if there can be none.
func (h *history) fill(verb, word string) string {
	key := h.settings.Partitions[h.random.IntN(len(h.settings.Partitions))]
	switch word {
	case "WHO", "CLIENT":
		running := slices.DeleteFunc(slices.Sorted(maps.Keys(h.consumers)), func(who string) bool {
			return h.consumers[who].crashed || word == "CLIENT" && !h.consumers[who].claims
		})
		if len(running) == 0 {
			return ""
		}
		return running[h.random.IntN(len(running))]
	case "NAME":
		return string(rune('A' + h.random.IntN(5)))
	case "KIND":
		return h.fill(verb, "NAME") + []string{" client", " client", " canary", " canary", " client canary"}[h.random.IntN(5)]
	case "N":
		return fmt.Sprint(1 + h.random.IntN(4))
	case "MS":
		return fmt.Sprint(1000 << h.random.IntN(4))
	case "P", "AT":
		if word == "P" || verb == "claim" && h.random.IntN(2) == 0 {
			return fmt.Sprint(key.Partition)
		}
		return fmt.Sprint(key.Partition, "@", 1+h.random.IntN(int(h.written[key])+1))
	}
	return word
}

func (h *history) playAny() {
	total := 0
	for _, m := range h.mix {
		total += m.weight
	}
	i := 0
	for n := h.random.IntN(total); n >= h.mix[i].weight; i++ {
		n -= h.mix[i].weight
	}
	words := strings.Fields(h.mix[i].line)
	verb := words[0]
	for i, word := range words {
		if words[i] = h.fill(verb, word); words[i] == "" {
			return
		}
	}
	arg, _, _ := strings.Cut(strings.Join(words[1:], " "), " ")
	if h.calm && (h.mix[i].lapse || verb == "join" && h.consumers[arg] != nil) {
		return
	}
	switch answer := h.play(strings.Join(words, " ")); {
	case verb == "leave", answer == string(api.ConsumerReplaced):
		delete(h.consumers, arg)
	case answer == string(api.LeaseExpired):
		h.play("rejoin " + arg)
	}
}

// finish lets everyone go silent, and demands that a newcomer can read all that is left.
func (h *history) finish() {
	for _, who := range slices.Sorted(maps.Keys(h.consumers)) {
		if h.calm {
			h.play("leave " + who)
		}
	}
	h.play("look")
	h.play(fmt.Sprint("pass-ms ", worldLease.Milliseconds()))
	h.play("end-canary")
	h.play("join Z")
	for answer := ""; answer != "nothing" && h.breach == ""; {
		answer = h.play("fetch Z")
	}
	for _, p := range h.topic.Partitions {
		if owner := h.redis.Slots[h.topic.Key(p.ID)].Owner; p.ReadOnly && owner != "" && h.progress(h.topic.Key(p.ID)) == p.Final {
			h.broke("G5", "partition %d is finished, and is still with %s", p.ID, owner)
		}
	}
	for key, last := range h.written {
		if at := h.progress(key); at != last+1 {
			h.broke("G2", "partition %d has %d records, and its checkpoint stopped at %d", key.Partition, last, at)
		}
	}
	if h.calm && h.repeats > 0 {
		h.broke("G2", "%d records were repeated though nobody lapsed", h.repeats)
	}
}

func runHistory(rules rulebook, seed uint64) *history {
	h := &history{world: newWorld(rules), random: rand.New(rand.NewPCG(seed, 0)), calm: seed%3 == 0, mix: mix}
	if seed%2 == 1 {
		h.mix = controlMix
	}
	h.play(fmt.Sprint("add-partitions ", 1+h.random.IntN(9)))
	for range 150 {
		h.playAny()
	}
	h.finish()
	return h
}

func TestRandomHistoriesKeepTheInvariants(t *testing.T) {
	t.Parallel()
	var all strings.Builder
	for seed := range *histories {
		h := runHistory(realRules(), seed)
		script := strings.Join(h.script, "\n")
		if h.breach != "" {
			t.Fatalf("seed %d broke %s\nAs a lesson:\n%s", seed, h.breach, script)
		}
		if seed < 200 {
			all.WriteString(script)
		}
	}
	for _, sign := range []string{"stale [", "consumer_replaced", "lease_expired", ">A", "?}", ">/", ">L", "partition_taken", "conflict"} {
		if !strings.Contains(all.String(), sign) {
			t.Errorf("no history came to %q, so the mix is too tame", sign)
		}
	}
}

type strategyFunc func([]string, []placement) []string

func (f strategyFunc) assign(consumers []string, partitions []placement) []string {
	return f(consumers, partitions)
}

// misinform has the rules work from altered input.
func misinform(alter func(*Input)) func(*rulebook) {
	return func(r *rulebook) {
		r.step = func(in Input, e Event) (Result, error) { alter(&in); return Apply(in, e) }
	}
}

func TestHistoriesCatchBrokenRules(t *testing.T) {
	t.Parallel()
	type checkpoint = Checkpoint
	for _, c := range []struct {
		fault, want string
		plant       func(*rulebook)
	}{
		{"commits are not fenced", "G1: a commit", func(r *rulebook) {
			r.classify = func(cp checkpoint, at Position) CommitClass {
				return ClassifyCommit(cp, Position{Epoch: cp.Epoch, Next: at.Next})
			}
		}},
		{"the same name keeps its epoch", "G1: a commit", func(r *rulebook) {
			r.begin = func(cp checkpoint, slot groupstate.Slot, owner groupstate.Member, start record.Offset) checkpoint {
				if cp.Owner == slot.Owner {
					cp.Epoch--
				}
				return BeginEpoch(cp, slot, owner, start)
			}
		}},
		{"hand-over does not wait", "was repeated", misinform(func(in *Input) { in.Delivered = nil })},
		{"nothing is kept when Redis is emptied", "was repeated", func(r *rulebook) {
			r.begin = func(cp checkpoint, slot groupstate.Slot, _ groupstate.Member, start record.Offset) checkpoint {
				return BeginEpoch(cp, slot, groupstate.Member{}, start)
			}
		}},
		{"a checkpoint is taken for the last offset read", "was skipped", func(r *rulebook) {
			r.resume = func(cp checkpoint, at Position) Position { cp.Offset++; return Resume(cp, at) }
		}},
		{"a new tenure starts over", "G3", func(r *rulebook) {
			r.begin = func(cp checkpoint, slot groupstate.Slot, owner groupstate.Member, start record.Offset) checkpoint {
				cp.Offset = 0
				return BeginEpoch(cp, slot, owner, start)
			}
		}},
		{"the strategy forgets the owners", "would do", func(r *rulebook) {
			r.strategy = strategyFunc(func(cs []string, ps []placement) []string { return sticky{}.assign(cs, make([]placement, len(ps))) })
		}},
		{"one consumer gets everything", "G4: loads", func(r *rulebook) {
			r.strategy = strategyFunc(func(cs []string, ps []placement) []string { return sticky{}.assign(cs[:1], ps) })
		}},
		{"barriers are ignored", "L4", func(r *rulebook) {
			r.gate = func(*BarrierCheck, partitionKey) (*BarrierWait, error) { return nil, nil }
		}},
		{"barriers do not chain", "L4", func(r *rulebook) {
			r.gate = func(b *BarrierCheck, key partitionKey) (*BarrierWait, error) {
				for _, barrier := range b.Settings.Barriers[key] {
					if done, err := b.Finished(numbered(int(barrier.After)), barrier.Until); !done {
						return &BarrierWait{From: barrier.From}, err
					}
				}
				return nil, nil
			}
		}},
		{"a fetch crosses the edge of its lane", "lane: default", func(r *rulebook) {
			r.limit = func(groupstate.Member, groupstate.Slot, PartitionLane, bool, record.Offset) record.Offset {
				return unlimited
			}
		}},
		{"hold is ignored", "place", misinform(func(in *Input) { lent := *in.Settings; lent.HoldCanary, in.Settings = false, &lent })},
		{"a reset keeps its epoch", "G1: a commit", func(r *rulebook) {
			r.moved = func(cp checkpoint, to record.Offset) checkpoint { cp.Epoch--; return ResetCheckpoint(cp, to) }
		}},
		{"a claim's offset is ignored", "G3", func(r *rulebook) {
			r.begin = func(cp checkpoint, slot groupstate.Slot, owner groupstate.Member, start record.Offset) checkpoint {
				slot.StartAt = 0
				return BeginEpoch(cp, slot, owner, start)
			}
		}},
		{"a listing consumer is not waited for", "still at work", func(r *rulebook) {
			r.step = func(in Input, e Event) (Result, error) {
				result, err := Apply(in, e)
				for key, slot := range result.State.Slots {
					if slot.Told && slot.MovingTo != "" {
						slot.Until = min(slot.Until, in.Now+1)
						result.State.Slots[key] = slot
					}
				}
				return result, err
			}
		}},
		{"leases last a moment too long", "G5", misinform(func(in *Input) { in.Now-- })},
		{"an expiry waits for a cycle", "outlived", func(r *rulebook) {
			r.step = func(in Input, e Event) (Result, error) {
				result, err := Apply(in, e)
				result.Due = in.Now.Add(time.Minute)
				return result, err
			}
		}},
	} {
		t.Run(c.fault, func(t *testing.T) {
			rules := realRules()
			c.plant(&rules)
			for seed := range uint64(200) {
				if strings.Contains(runHistory(rules, seed).breach, c.want) {
					return
				}
			}
			t.Errorf("no history reported %q", c.want)
		})
	}
}
