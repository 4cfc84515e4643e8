package assignstore_test

import (
	"crypto/rand"
	"maps"
	"reflect"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/testkit"
)

var backends = map[string]func(*testing.T) redis.UniversalClient{
	"embedded":     func(t *testing.T) redis.UniversalClient { return testkit.EmbeddedRedis(t) },
	"redis-server": func(t *testing.T) redis.UniversalClient { return testkit.RedisServer(t).Client },
	"cluster":      func(t *testing.T) redis.UniversalClient { return testkit.RedisCluster(t).Client },
}

func TestConformance(t *testing.T) {
	for backend, start := range backends {
		t.Run(backend, func(t *testing.T) {
			client := start(t)
			cases := maps.Clone(contract)
			maps.Copy(cases, statusContract)
			for name, check := range cases {
				t.Run(name, func(t *testing.T) {
					check(group{T: t, leases: assignstore.NewLeases(client), id: rand.Text()})
				})
			}
		})
	}
}

func TestLostRedisIsUnavailable(t *testing.T) {
	server := testkit.RedisServer(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr, MaxRetries: -1, DialerRetries: 1})
	defer client.Close()
	g := group{T: t, leases: assignstore.NewLeases(client), id: "g"}
	before := g.seed()
	server.Kill()

	ctx, errs := t.Context(), map[string]error{}
	_, errs["Observe"] = g.leases.Observe(ctx, g.holder("a"))
	_, errs["Renew"] = g.leases.Renew(ctx, g.holder("a"), "")
	_, errs["Deliver"] = g.leases.Deliver(ctx, g.holder("a"), "f", nil)
	_, errs["Granted"] = g.leases.Granted(ctx, g.id, p1, "g1")
	_, errs["Load"] = g.leases.Load(ctx, g.id, before.State)
	_, errs["Store"] = g.leases.Store(ctx, g.id, before, before.State, 0)
	_, errs["Ask"] = g.leases.Ask(ctx, g.id, time.Second)
	errs["Report"] = g.leases.Report(ctx, g.holder("a"), assignstore.FromFetch, assignstore.Report{})
	_, errs["Reports"] = g.leases.Reports(ctx, g.id, "a")
	errs["AddEvent"] = g.leases.AddEvent(ctx, g.id, []byte("e"))
	_, errs["Events"] = g.leases.Events(ctx, g.id)
	errs["Drop"] = g.leases.Drop(ctx, g.id)
	for method, err := range errs {
		equal(t, method, api.CodeOf(err), api.Unavailable)
	}

	server.Restart()
	g.leases = assignstore.NewLeases(server.Client)
	equal(t, "alive in an emptied Redis", g.renew("a", "").Alive, false)
	equal(t, "stored on a forgotten version", g.store(before, edited(before, func(*state) {})), false)
}

type (
	state     = assignstore.State
	slot      = assignstore.Slot
	delivered = map[record.PartitionKey]record.Offset
)

var p1, p2 = record.PartitionKey{Topic: "t", Partition: 1}, record.PartitionKey{Topic: "t", Partition: 2}

// group is one group of a backend, which fails its test on any error.
type group struct {
	*testing.T
	leases *assignstore.Leases
	id     string
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func member(name string) assignstore.Member {
	return assignstore.Member{Lease: "lease-" + name, Timeout: time.Hour, FetchWait: time.Second, MaxBytes: 9, EndTime: 7}
}

func edited(from assignstore.Snapshot, edit func(*state)) state {
	next := from.Clone()
	next.Version = assignstore.Version(rand.Text())
	edit(&next)
	return next
}

func (g group) holder(name string) assignstore.Holder {
	return assignstore.Holder{Group: g.id, Name: name, Lease: member(name).Lease}
}

// seed stores the members a and b, and gives a both partitions.
func (g group) seed() assignstore.Snapshot {
	g.Helper()
	return g.change(func(s *state) {
		s.Members["a"], s.Members["b"] = member("a"), member("b")
		s.Slots[p1], s.Slots[p2] = slot{Owner: "a", Grant: "g1"}, slot{Owner: "a", Grant: "g1"}
	})
}

// change stores an edit, and checks that exactly that state is loaded back.
func (g group) change(edit func(*state)) assignstore.Snapshot {
	g.Helper()
	from := g.load()
	next := edited(from, edit)
	equal(g, "stored", g.store(from, next), true)
	loaded := g.load()
	equal(g, "loaded state", loaded.State, next)
	return loaded
}

func (g group) load() assignstore.Snapshot {
	g.Helper()
	s, err := g.leases.Load(g.Context(), g.id, state{})
	check(g, err)
	return s
}

func (g group) store(from assignstore.Snapshot, next state) bool {
	g.Helper()
	ok, err := g.leases.Store(g.Context(), g.id, from, next, 0)
	check(g, err)
	return ok
}

func (g group) observe(h assignstore.Holder) assignstore.Pulse {
	g.Helper()
	p, err := g.leases.Observe(g.Context(), h)
	check(g, err)
	return p
}

func (g group) renew(name, fetch string) assignstore.Pulse {
	g.Helper()
	p, err := g.leases.Renew(g.Context(), g.holder(name), fetch)
	check(g, err)
	return p
}

func (g group) deliver(fetch string, seen assignstore.Snapshot, offsets delivered) bool {
	g.Helper()
	var list []assignstore.Delivery
	for key, next := range offsets {
		list = append(list, assignstore.Delivery{Partition: key, Slot: seen.Slots[key], Next: next})
	}
	ok, err := g.leases.Deliver(g.Context(), g.holder("a"), fetch, list)
	check(g, err)
	return ok
}

func (g group) granted(key record.PartitionKey, grant assignstore.Version) bool {
	g.Helper()
	ok, err := g.leases.Granted(g.Context(), g.id, key, grant)
	check(g, err)
	return ok
}

// pass waits until Redis's clock is past t.
func (g group) pass(t record.Millis) {
	g.Helper()
	testkit.Eventually(g, "Redis's clock", func() bool { return g.observe(assignstore.Holder{Group: g.id}).Now > t })
}
