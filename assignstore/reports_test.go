package assignstore_test

import (
	"fmt"
	"time"

	"github.com/weir/weir/assignstore"
)

type reports = map[assignstore.ReportKind]assignstore.Report

var report = assignstore.Report{Answers: 3, At: 9, Offsets: []assignstore.Reported{{Topic: "t", Partition: 2, Offset: 1<<53 + 1}}}

// statusContract is the part of the contract that is about status requests and events.
var statusContract = map[string]func(group){
	"asking an unknown group stores nothing": func(g group) {
		equal(g, "ask", g.ask(time.Hour), 0)
		p := g.observe(g.holder("a"))
		equal(g, "pulse", p, assignstore.Pulse{Now: p.Now})
	},
	"requests are numbered and stay open for the longest time asked": func(g group) {
		from := g.seed()
		for i, c := range []struct {
			open time.Duration
			want bool
		}{{time.Millisecond, false}, {time.Hour, true}, {time.Millisecond, true}} {
			ask := g.ask(c.open)
			equal(g, "number", ask, assignstore.Ask(i+1))
			g.pass(g.observe(g.holder("a")).Now + 1)
			p := g.renew("a", "")
			equal(g, "ask, asking and version", []any{p.Ask, p.Asking, p.Version}, []any{ask, c.want, from.Version})
		}
		g.change(func(s *state) { delete(s.Members, "b") })
		equal(g, "after a change", g.ask(0), 4)
	},
	"a consumer has one report of each kind": func(g group) {
		from := g.seed()
		promise := assignstore.Report{Answers: 1}
		g.report(g.holder("a"), assignstore.FromFetch, promise)
		g.report(g.holder("a"), assignstore.FromFetch, report)
		g.report(g.holder("a"), assignstore.Promised, promise)
		g.report(g.holder("b"), assignstore.FromHeartbeat, report)
		equal(g, "reports", g.reports("b", "absent", "a"), []reports{
			{assignstore.FromHeartbeat: report}, {}, {assignstore.FromFetch: report, assignstore.Promised: promise},
		})
		equal(g, "of nobody", len(g.reports()), 0)
		equal(g, "state", g.load().State, from.State)
	},
	"reports need the lease and end with it": func(g group) {
		g.seed()
		g.report(assignstore.Holder{Group: g.id, Name: "a", Lease: "lease-b"}, assignstore.FromFetch, report)
		equal(g, "with another's lease", g.reports("a"), []reports{{}})
		for _, kind := range []assignstore.ReportKind{assignstore.FromHeartbeat, assignstore.FromFetch, assignstore.Promised} {
			g.report(g.holder("a"), kind, report)
			g.report(g.holder("b"), kind, report)
		}
		g.change(func(s *state) { s.Members["a"] = member("new") })
		g.report(g.holder("a"), assignstore.FromFetch, report)
		equal(g, "replaced", g.reports("a"), []reports{{}})
		equal(g, "a bystander's", len(g.reports("b")[0]), 3)
		g.change(func(s *state) { delete(s.Members, "b") })
		equal(g, "left", g.reports("b"), []reports{{}})
	},
	"the latest hundred events are kept until the group is dropped": func(g group) {
		equal(g, "at first", len(g.events()), 0)
		for i := range 105 {
			check(g, g.leases.AddEvent(g.Context(), g.id, fmt.Append(nil, i)))
		}
		events := g.events()
		equal(g, "count, first and last", []any{len(events), events[0], events[len(events)-1]}, []any{100, "104", "5"})
		check(g, g.leases.Drop(g.Context(), g.id))
		equal(g, "dropped", len(g.events()), 0)
	},
}

func (g group) ask(open time.Duration) assignstore.Ask {
	g.Helper()
	ask, err := g.leases.Ask(g.Context(), g.id, open)
	check(g, err)
	return ask
}

func (g group) report(h assignstore.Holder, kind assignstore.ReportKind, r assignstore.Report) {
	g.Helper()
	check(g, g.leases.Report(g.Context(), h, kind, r))
}

func (g group) reports(names ...string) []reports {
	g.Helper()
	all, err := g.leases.Reports(g.Context(), g.id, names...)
	check(g, err)
	return all
}

func (g group) events() []string {
	g.Helper()
	events, err := g.leases.Events(g.Context(), g.id)
	check(g, err)
	return events
}
