package e2e

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/weir/weir/internal/testkit"
)

// via is c on just one of its gateways.
func (c client) via(gateway int) *client {
	c.gateways = c.gateways[gateway : gateway+1]
	return &c
}

// The checks share two gateways. The last of them kills one.
func TestGroupsAreControlledAcrossGateways(t *testing.T) {
	t.Parallel()
	broker, redis := newOutsideNATS(t, "20MB"), "redis://"+testkit.RedisServer(t).Client.Options().Addr
	gateways := []*process{broker.gateway("--redis", redis), broker.gateway("--redis", redis)}
	(&cluster{t: t, nodes: gateways}).start()

	t.Run("claims", func(t *testing.T) { oneClaimantWinsARace(t, gateways) })
	t.Run("status", func(t *testing.T) { statusShowsUncommittedOffsets(t, gateways) })
	t.Run("reset", func(t *testing.T) { aResetIsNotUndoneByTheNextCommit(t, gateways) })
	t.Run("canary", func(t *testing.T) { canarySettingsChangeWhileAllRuns(t, gateways) })
	t.Run("splits", func(t *testing.T) { keyOrderSurvivesAKillDuringASplit(t, broker, gateways) })
}

type liveStatus struct {
	Name     string
	Answered bool
	Offsets  []position
}

// Every wait here is longer than the test's own, so each answer shows that the request woke the consumer's call.
func statusShowsUncommittedOffsets(t *testing.T, gateways []*process) {
	c := onboard(t, gateways...)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 10))
	a, admin := c.via(0).join("g", "A"), c.via(1)
	equal(t, "the batch", len(a.fetch(object{"wait": forever}).Records), 10)
	statusOf := func(r reply) []liveStatus { return decode[struct{ Consumers []liveStatus }](r, 200).Consumers }

	heartbeat := a.park("/heartbeat")
	asked := admin.begin("GET", "groups/g/status?timeout=30", nil)
	equal(t, "the heartbeat is asked to report", decode[struct{ Report bool }](heartbeat(), 200).Report, true)
	a.client.call("POST", a.path("/heartbeat"), object{"lease": a.Lease, "offsets": []position{logsAt(1, 7)}}).is(200)
	equal(t, "its own report", statusOf(asked()), []liveStatus{{"A", true, []position{logsAt(1, 7)}}})

	silent := admin.call("GET", "groups/g/status?timeout=0.1", nil)
	equal(t, "a silent consumer's last report", statusOf(silent), []liveStatus{{"A", false, []position{logsAt(1, 7)}}})

	fetch := a.client.begin("POST", a.path("/fetch"), a.fetchBody(object{"commit": false, "wait": forever}))
	asked = admin.begin("GET", "groups/g/status?timeout=30", nil)
	equal(t, "a fetch's cursor", statusOf(asked()), []liveStatus{{"A", true, []position{logsAt(1, 11)}}})
	equal(t, "committed", c.group("g").Partitions[0].Committed, 1)
	c.writeTo(1, numbered(11, 11))
	equal(t, "the fetch went on waiting", bodies(decode[fetched](fetch(), 200).Records), numbered(11, 11))

	for _, timeout := range []string{"-1", "soon", "NaN", "1000"} {
		admin.call("GET", "groups/g/status?timeout="+timeout, nil).refused(400, "invalid_argument", "timeout")
	}
}

// connect returns a connection in the gateways' account.
func (n *outsideNATS) connect(t *testing.T) *nats.Conn {
	t.Helper()
	arg := func(name string) string { return n.args[slices.Index(n.args, name)+1] }
	conn, err := nats.Connect(arg("--nats"), nats.UserCredentials(arg("--nats-creds")), nats.RootCAs(arg("--nats-tls-ca")),
		nats.ClientCert(arg("--nats-tls-cert"), arg("--nats-tls-key")), nats.Timeout(patience))
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func keyOrderSurvivesAKillDuringASplit(t *testing.T, broker *outsideNATS, gateways []*process) {
	c := onboard(t, gateways...)
	survivor := c.via(0)
	c.createTopic("logs", 2)
	small := object{"max_fetch_log_group_size": 2000}
	lagging := []*consumer{survivor.join("g", "A", small), survivor.join("g", "B", small)}

	writing, stop := context.WithCancel(t.Context())
	defer stop()
	var rounds atomic.Int64
	var acknowledged []string
	var refusal reply
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for n := 0; writing.Err() == nil && refusal.call == ""; n++ {
			// A write that the dying gateway left in doubt is not repeated, so nothing may be stored twice.
			switch r := survivor.call("POST", "topics/logs/records?key_field=k", strings.Join(keyedRound(n), "\n"), ndjson); r.status {
			case 200:
				acknowledged = append(acknowledged, keyedRound(n)...)
				rounds.Add(1)
			case 503:
			default:
				refusal = r
			}
		}
	}()
	writesGoOn := func() {
		t.Helper()
		from := rounds.Load()
		eventually(t, "more writes are acknowledged", func() bool { return rounds.Load() >= from+3 })
	}
	for _, step := range []struct {
		action    string
		partition int
	}{{"split", 1}, {"split", 3}, {"merge", 1}, {"split", 2}} {
		writesGoOn()
		c.reshape(step.action, step.partition)
	}

	// The gateway dies as it records its intent, before it can publish the new routing.
	conn := broker.connect(t)
	stores, err := conn.SubscribeSync("weir.table.>")
	must(t, err)
	must(t, conn.Flush())
	split := c.via(1).begin("POST", "topics/logs/partitions/1/split", nil)
	for intent := false; !intent; {
		m, err := stores.NextMsg(patience)
		must(t, err)
		intent = bytes.Contains(m.Data, []byte(`"change"`))
	}
	gateways[1].kill()
	split() // Its reply is almost always lost.
	eventually(t, "the survivor has finished the split", func() bool { return len(survivor.topic("logs").Partitions) == 6 })
	writesGoOn()
	untilServed(t, func() reply { return survivor.call("POST", "topics/logs/partitions/6/merge", nil) }).is(200)
	writesGoOn()
	stop()
	<-stopped
	if refusal.call != "" {
		t.Fatalf("a write was refused: %s", refusal)
	}

	stored := sorted(bodies(survivor.stored("logs")))
	var got []record
	eventually(t, "the group has caught up", func() bool {
		before := -1
		for before < len(got) {
			before = len(got)
			for _, m := range lagging {
				got = append(got, m.fetch().Records...)
			}
		}
		return len(got) >= len(stored)
	})
	wantKeyOrder(t, got)
	equal(t, "records", sorted(bodies(got)), stored)
	for _, line := range acknowledged {
		if _, found := slices.BinarySearch(stored, line); !found {
			t.Fatalf("%s was acknowledged, and is lost", line)
		}
	}
}
