package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
)

// A new kind of event needs a verb here, a line in the histories' mix, and a lesson in testdata/lessons.

// consumerVerbs are what a process does, as in "fetch A".
var consumerVerbs = map[string]func(*world, *consumer) (string, error){
	// fetch commits the cursor first; read does not; lose is a fetch whose reply never arrives.
	"fetch": func(w *world, c *consumer) (string, error) { w.commit(c); return w.fetch(c, true) },
	"read":  func(w *world, c *consumer) (string, error) { return w.fetch(c, true) },
	"lose":  func(w *world, c *consumer) (string, error) { w.commit(c); return w.fetch(c, false) },
	"commit": func(w *world, c *consumer) (string, error) {
		refused := w.commit(c)
		w.stepIfDue()
		w.finishHandOvers()
		if len(refused) > 0 {
			return fmt.Sprint("stale ", refused), nil
		}
		return w.String(), nil
	},
	"heartbeat": func(w *world, c *consumer) (string, error) {
		if err := w.checkLease(c); err != nil {
			return "", err
		}
		w.finishHandOvers()
		return w.String(), nil
	},
	// rejoin and leave commit first, as a well-behaved consumer does.
	"rejoin": func(w *world, c *consumer) (string, error) { w.commit(c); return w.register(c) },
	"leave": func(w *world, c *consumer) (string, error) {
		w.commit(c)
		if _, known := w.redis.Members[c.name]; !known {
			w.supplant(c) // Without Redis only the name is known, so this leaves for whoever has it now.
		}
		err := w.apply(Leave(c.name, c.lease))
		return w.String(), err
	},
	"crash": func(_ *world, c *consumer) (string, error) {
		c.crashed = true
		c.lapses++
		return "", nil
	},
}

// worldVerbs are all else that happens. Each takes a number, which some ignore.
var worldVerbs = map[string]func(w *world, n int){
	"add-partitions": func(w *world, n int) {
		for range n {
			w.ring = append(w.ring, w.add(modelPartition{}, w.freshKeys()))
		}
		w.reroute()
	},
	"write":       (*world).write, // to every writable partition
	"split":       (*world).split,
	"merge":       (*world).merge,
	"mark-canary": (*world).markCanary,
	"add-canary": func(w *world, _ int) {
		w.add(modelPartition{Added: true, Canary: true, CanaryFrom: 1}, nil)
		w.reroute()
	},
	"end-canary": func(w *world, _ int) { w.endCanary() },
	"hold":       func(w *world, _ int) { w.settings.HoldCanary = true; w.reroute() },
	"lend":       func(w *world, _ int) { w.settings.HoldCanary = false; w.reroute() },
	"use-range":  func(w *world, _ int) { w.settings.Strategy = strategies["range"]; w.reroute() },
	"use-sticky": func(w *world, _ int) { w.settings.Strategy = w.rules.strategy; w.reroute() },
	"pass-ms": func(w *world, n int) {
		w.redis.Now = w.redis.Now.Add(time.Duration(n) * time.Millisecond)
		w.noteStalls()
	},
	"look":         func(w *world, _ int) { w.stepIfDue() },
	"empty-redis":  func(w *world, _ int) { w.emptyRedis() },
	"gateway-dies": func(w *world, _ int) { w.gatewayDies = true },
}

func (w *world) register(c *consumer) (string, error) {
	w.supplant(c)
	c.lease, c.deadline = w.unique(), w.redis.Now.Add(worldLease)
	err := w.apply(join(c.name, groupstate.Member{Lease: c.lease, Timeout: worldLease, Claims: c.claims, Canary: c.canary}))
	return w.String(), err
}

// do runs one line, and returns its answer: an error's code, the records sent, or else the assignment.
func (w *world) do(line string) string {
	verb, arg, _ := strings.Cut(line, " ")
	arg, rest, _ := strings.Cut(arg, " ")
	words := strings.Fields(rest)
	var answer string
	var err error
	switch c := w.consumers[arg]; {
	case verb == "join": // as in "join A", or "join A client canary"
		if c != nil {
			w.supplant(&consumer{name: arg})
			w.consumers[arg+"'"] = c
		}
		w.consumers[arg] = &consumer{name: arg, claims: slices.Contains(words, "client"), canary: slices.Contains(words, "canary")}
		answer, err = w.register(w.consumers[arg])
	case (verb == "claim" || verb == "release") && c != nil:
		answer, err = w.choose(c, verb, words)
	case verb == "reset" || verb == "half-reset":
		answer, err = w.reset(strings.Fields(arg+" "+rest), verb == "reset")
	case verb == "attend":
		answer, err = w.attend(arg)
	case consumerVerbs[verb] != nil && c != nil:
		answer, err = consumerVerbs[verb](w, c)
	case worldVerbs[verb] != nil:
		n, _ := strconv.Atoi(arg)
		worldVerbs[verb](w, n)
		answer = w.String()
	default:
		w.broke("script", "%q has an unknown verb or consumer", line)
	}
	if err != nil {
		return string(api.CodeOf(err))
	}
	return answer
}
