package assignstore_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/record"
)

// contract is what every Redis must do. Each case gets a group of its own.
var contract = map[string]func(group){
	"an unknown group is empty": func(g group) {
		p := g.renew("a", "f")
		equal(g, "pulse", p, assignstore.Pulse{Now: p.Now})
		equal(g, "the clock is in milliseconds", p.Now.Sub(record.Now()).Abs() < time.Minute, true)
		equal(g, "state", g.load().State, state{})
		equal(g, "granted", g.granted(p1, "g1"), false)
	},
	"every field and any name is loaded back": func(g group) {
		s := g.change(func(s *state) {
			s.Notes = assignstore.Notes{Plan: 1<<63 + 1, Replaced: []string{"x", "y"}, Rewound: "r"}
			for _, name := range []string{"v", "due", "a.b@canary", "m:{x} é"} {
				s.Members[name] = member("a")
			}
			s.Slots[p1] = slot{Owner: "v", Grant: "g1", MovingTo: "due", Until: 99, Told: true, Restart: true, StartAt: 1<<53 + 1}
			s.Slots[p2] = slot{KeptFor: "gone", Until: 5, Claimed: "c", ClaimAt: 7, Canary: true}
			s.Members["c"] = assignstore.Member{Lease: "l", Timeout: time.Hour, Query: "a b", Canary: true, Claims: true, Listing: true}
		})
		equal(g, "deadlines", len(s.Deadlines), 5)
	},
	"a known state is reused only while it is current": func(g group) {
		known := g.seed().State
		known.Plan = 42
		g.renew("a", "f")
		s, err := g.leases.Load(g.Context(), g.id, known)
		check(g, err)
		equal(g, "reused", s.State, known)
		equal(g, "fetchers", len(s.Fetched), 1)
		want := g.change(func(s *state) { delete(s.Members, "b") })
		s, err = g.leases.Load(g.Context(), g.id, known)
		check(g, err)
		equal(g, "reloaded", s.State, want.State)
		equal(g, "members of the shared state", len(known.Members), 2)
	},
	"one of many rival stores wins": func(g group) {
		from := g.seed()
		var wins atomic.Int32
		var rivals sync.WaitGroup
		for range 8 {
			rivals.Go(func() {
				if ok, err := g.leases.Store(g.Context(), g.id, from, edited(from, func(*state) {}), 0); err != nil {
					g.Error(err)
				} else if ok {
					wins.Add(1)
				}
			})
		}
		rivals.Wait()
		equal(g, "wins", wins.Load(), 1)
	},
	"a store that runs twice succeeds and undoes nothing": func(g group) {
		from := g.seed()
		next := edited(from, func(s *state) { s.Members["c"], s.Slots[p1] = member("c"), slot{Owner: "a", Grant: "g2"} })
		equal(g, "first run", g.store(from, next), true)
		equal(g, "a new lease's end", g.load().Deadlines["c"], from.Now.Add(time.Hour))
		g.pass(from.Now)
		renewed := g.renew("c", "")
		g.renew("a", "f")
		g.deliver("f", g.load(), delivered{p1: 5})
		equal(g, "second run", g.store(from, next), true)
		equal(g, "deadline", g.load().Deadlines["c"], renewed.Now.Add(time.Hour))
		equal(g, "delivered", g.load().Delivered, delivered{p1: 5})
	},
	"a change to a member undoes no renewal": func(g group) {
		from := g.seed()
		g.pass(from.Now)
		renewed, m := g.renew("a", ""), from.Members["a"]
		m.Sequence++
		equal(g, "stored", g.store(from, edited(from, func(s *state) { s.Members["a"] = m })), true)
		equal(g, "member and deadline", []any{g.load().Members["a"], g.load().Deadlines["a"]}, []any{m, renewed.Now.Add(time.Hour)})
	},
	"due moves without a new version": func(g group) {
		from := g.seed()
		ok, err := g.leases.Store(g.Context(), g.id, from, from.State, from.Now+5)
		check(g, err)
		p := g.observe(g.holder("a"))
		equal(g, "stored, version and due", []any{ok, p.Version, p.Due}, []any{true, from.Version, from.Now + 5})
		g.change(func(*state) {})
		equal(g, "stored from an old version", g.store(from, from.State), false)
	},
	"only a renewal by the holder extends a lease": func(g group) {
		from := g.seed()
		g.pass(from.Now)
		equal(g, "observed alive", g.observe(g.holder("a")).Alive, true)
		for _, lease := range []string{"", "lease", "lease-b"} {
			p, err := g.leases.Renew(g.Context(), assignstore.Holder{Group: g.id, Name: "a", Lease: lease}, "f")
			check(g, err)
			equal(g, "alive with lease "+lease, p.Alive, false)
		}
		equal(g, "deadlines", g.load().Deadlines, from.Deadlines)
		p := g.renew("a", "f1")
		equal(g, "pulse", p, assignstore.Pulse{Version: from.Version, Now: p.Now, Alive: true, Timeout: time.Hour, Fetch: "f1"})
		equal(g, "deadline", g.load().Deadlines["a"], p.Now.Add(time.Hour))
		equal(g, "fetch after a heartbeat", g.renew("a", "").Fetch, "f1")
		equal(g, "fetched", g.load().Fetched, map[string]record.Millis{"a": p.Now})
	},
	"a lease that ran out is never revived": func(g group) {
		s := g.change(func(s *state) {
			s.Members["a"] = assignstore.Member{Lease: "lease-a", Timeout: time.Millisecond}
			s.Slots[p1] = slot{Owner: "a", Grant: "g1"}
		})
		g.pass(s.Deadlines["a"])
		equal(g, "alive", g.renew("a", "f").Alive, false)
		equal(g, "delivered", g.deliver("", s, delivered{p1: 2}), false)
		equal(g, "deadlines", g.load().Deadlines, s.Deadlines)
		equal(g, "deadlines once dropped", len(g.change(func(s *state) { clear(s.Members) }).Deadlines), 0)
	},
	"a renewal stops an expiry but not a leave": func(g group) {
		from := g.seed()
		g.pass(from.Now)
		g.renew("b", "")
		next := edited(from, func(s *state) { delete(s.Members, "b") })
		late := from
		late.Now = from.Deadlines["b"]
		equal(g, "expired", g.store(late, next), false)
		equal(g, "left", g.store(from, next), true)
	},
	"a newcomer of the same name inherits nothing": func(g group) {
		g.seed()
		g.renew("a", "f")
		g.deliver("f", g.load(), delivered{p1: 5, p2: 6})
		s := g.change(func(s *state) {
			s.Members["a"], s.Slots[p1] = member("new"), slot{Owner: "a", Grant: "g2"}
			delete(s.Slots, p2)
		})
		equal(g, "delivered and fetched", len(s.Delivered)+len(s.Fetched), 0)
		equal(g, "old lease alive", g.renew("a", "").Alive, false)
		equal(g, "new lease alive", g.observe(assignstore.Holder{Group: g.id, Name: "a", Lease: "lease-new"}).Alive, true)
	},
	"only the latest fetch delivers": func(g group) {
		s := g.seed()
		g.renew("a", "f1")
		g.renew("a", "f2")
		equal(g, "superseded", g.deliver("f1", s, delivered{p1: 9}), false)
		for _, next := range []record.Offset{1<<53 + 1, 1<<53 + 1, 3} {
			equal(g, "latest", g.deliver("f2", s, delivered{p1: next}), true)
			equal(g, "delivered", g.load().Delivered, delivered{p1: next})
		}
		equal(g, "version", g.load().Version, s.Version)
	},
	"one changed slot refuses every delivery": func(g group) {
		for name, edit := range map[string]func(*state){
			"moving":    func(s *state) { s.Slots[p2] = slot{Owner: "a", Grant: "g1", MovingTo: "b"} },
			"regranted": func(s *state) { s.Slots[p2] = slot{Owner: "a", Grant: "g11"} },
			"removed":   func(s *state) { delete(s.Slots, p2) },
		} {
			seen := g.seed()
			g.renew("a", "f")
			g.change(edit)
			equal(g, name, g.deliver("f", seen, delivered{p1: 2, p2: 2}), false)
			equal(g, name, g.load().Delivered, delivered{})
			equal(g, name+" is granted", g.granted(p2, "g1"), name == "moving")
		}
	},
	"a moving slot's position only falls": func(g group) {
		s := g.seed()
		g.renew("a", "f")
		g.deliver("f", s, delivered{p1: 10})
		s = g.change(func(s *state) {
			s.Slots[p1] = slot{Owner: "a", Grant: "g1", MovingTo: "b"}
			s.Slots[p2] = s.Slots[p1]
		})
		for _, step := range [][2]record.Offset{{11, 10}, {9, 9}, {9, 9}, {100, 9}} {
			equal(g, "accepted", g.deliver("f", s, delivered{p1: step[0], p2: step[0]}), true)
			equal(g, "delivered", g.load().Delivered, delivered{p1: step[1]})
		}
	},
	"a delivery stops a hand-over unless the owner has gone": func(g group) {
		move := func(s *state) { s.Slots[p1] = slot{Owner: "b", Grant: "g2"} }
		from := g.seed()
		g.renew("a", "f")
		for _, next := range []record.Offset{1 << 53, 1<<53 + 1} {
			from = g.load()
			g.deliver("f", from, delivered{p1: next})
			equal(g, "handed over", g.store(from, edited(from, move)), false)
			equal(g, "state", g.load().State, from.State)
		}
		equal(g, "taken", g.store(from, edited(from, func(s *state) { move(s); delete(s.Members, "a") })), true)
		equal(g, "delivered", g.load().Delivered, delivered{})
	},
	"thousands of members and slots": func(g group) {
		const n = 2000 // Their fields are more than Lua can unpack at once.
		all := delivered{}
		s := g.change(func(s *state) {
			s.Members["a"] = member("a")
			for i := range n {
				name, key := fmt.Sprint("c", i), record.PartitionKey{Topic: "t", Partition: record.PartitionID(i + 1)}
				s.Members[name], s.Slots[key], all[key] = member(name), slot{Owner: "a", Grant: "g1"}, record.Offset(i+1)
			}
		})
		g.renew("a", "f")
		equal(g, "accepted", g.deliver("f", s, all), true)
		equal(g, "delivered", g.load().Delivered, all)
		s = g.change(func(s *state) { clear(s.Members); clear(s.Slots) })
		equal(g, "fields left", len(s.Deadlines)+len(s.Fetched)+len(s.Delivered), 0)
	},
	"drop forgets one group": func(g group) {
		other := g
		other.id += "x"
		g.seed()
		kept := other.seed()
		for range 2 {
			check(g, g.leases.Drop(g.Context(), g.id))
		}
		equal(g, "dropped", g.load().State, state{})
		equal(g, "kept", other.load().State, kept.State)
	},
}
