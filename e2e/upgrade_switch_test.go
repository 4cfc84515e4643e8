package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/testkit"
)

// format1Folder returns a server, not yet started, on the fixture of format 1.
func format1Folder(t *testing.T) (*process, facts) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(fixtureDir(1), fixtureFacts))
	must(t, err)
	var f facts
	must(t, json.Unmarshal(text, &f))
	server := newProcess(t)
	unpackFolder(t, filepath.Join(fixtureDir(1), fixtureFolder), server.data)
	return server, f
}

// onStep calls act, once, as soon as the server logs that step of the switch. The server may have got a little further.
func (p *process) onStep(step string, act func()) {
	act = sync.OnceFunc(act)
	p.stderr.mu.Lock()
	defer p.stderr.mu.Unlock()
	p.stderr.watch = func(output []byte) {
		if bytes.Contains(output, fmt.Appendf(nil, `"step":%q`, step)) {
			act()
		}
	}
}

func (p *process) awaitLog(text string) {
	p.t.Helper()
	eventually(p.t, "the log says "+text, func() bool { return strings.Contains(p.stderr.String(), text) })
}

func (p *process) folderVersion() int {
	p.t.Helper()
	var format struct{ Version int }
	text, err := os.ReadFile(filepath.Join(p.data, "format.json"))
	must(p.t, err)
	must(p.t, json.Unmarshal(text, &format))
	return format.Version
}

// inStore opens the store of a single node that has been stopped.
func (p *process) inStore(use func(*broker.Conn)) {
	p.t.Helper()
	server, err := broker.StartServer(broker.ServerConfig{Dir: filepath.Join(p.data, "nats"), Log: testkit.Log(p.t)})
	must(p.t, err)
	defer server.Stop()
	conn, err := server.Connect()
	must(p.t, err)
	defer conn.Close()
	use(conn)
}

func TestSwitchSurvivesAKillAtEachStep(t *testing.T) {
	t.Parallel()
	for _, step := range []string{
		"lock format 1 out", "seal the checkpoints", "seal the partitions", "place the logsets", "import the ends",
		"import the checkpoints", "record the switch",
	} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			server, f := format1Folder(t)
			server.onStep(step, func() { _ = server.latest.Load().Kill() }) // It fails only if the process has gone.
			_ = server.launch()                                             // It may be seen ready before the kill lands.
			eventually(t, "the server has been killed", func() bool { return !server.running() })
			server.awaitLog(step)

			server.start()
			c := f.areAllThere(t, server)
			f.groupResumes(c)
			f.keysKeepTheirPartitions(c)
		})
	}
}

func TestFormat1StreamsAreCopiedAndDeleted(t *testing.T) {
	t.Parallel()
	server, f := format1Folder(t)
	server.start()
	equal(t, "the folder's version", server.folderVersion(), 2)
	server.stop()

	// The streams stay for minutes after the switch, so that is moved into the past.
	server.inStore(func(conn *broker.Conn) {
		logs, err := conn.Logs(t.Context())
		must(t, err)
		equal(t, "streams are kept for a while", len(logs) > 0, true)
		version := fmt.Appendf(nil, `{"id":0,"version":2,"switched_at":%d}`, time.Now().Add(-time.Hour).UnixMilli())
		must(t, conn.Table("local_catalog").Put(t.Context(), "logset.needs-a-newer-weir", version))
	})
	server.start()
	server.awaitLog("the last format-1 stream has been deleted")
	server.stop()
	server.inStore(func(conn *broker.Conn) {
		logs, err := conn.Logs(t.Context())
		must(t, err)
		equal(t, "the streams that are left", len(logs), 0)
		_, _, err = conn.Table("local_checkpoints").Range(t.Context())
		equal(t, "the checkpoint table", err, broker.ErrNoStream)
	})

	server.start()
	c := f.areAllThere(t, server)
	f.groupResumes(c)
	f.keysKeepTheirPartitions(c)
}

func TestUpgradeOnAnOutsideNATS(t *testing.T) {
	t.Parallel()
	nats := newOutsideNATS(t, "20MB")
	old, paused, next := nats.gateway(), nats.gateway(), nats.gateway()
	old.program = testkit.ReleasedWeir(t)
	paused.program = old.program
	startAll(t, old, paused)
	next.start()
	c := onboard(t, old)
	through := func(p *process) *client {
		other := *c
		other.gateways = []*process{p}
		return &other
	}
	c.createTopic("logs", 4)
	c.createTopic("unwritten", 1)
	keyed := func(c *client) written {
		return c.write("logs", "key_field=n", numbered(1, 20), "Idempotency-Key: keyed")
	}
	unkeyed := func(c *client) written { return c.write("logs", "", numbered(21, 25), "Idempotency-Key: unkeyed") }

	refusal := through(next).call("GET", "topics/logs", nil)
	refusal.refused(503, "unavailable")
	equal(t, "Retry-After", refusal.header.Get("Retry-After"), "1")
	operator(t, next).call("GET", "/v1/cluster", nil).is(200)

	firstKeyed, firstUnkeyed := keyed(c), unkeyed(c)
	m := through(paused).join("g", "a")
	equal(t, "what the group read", len(m.drain()), 25)
	c.writeTo(1, numbered(26, 26))
	equal(t, "what it has not committed", bodies(m.fetch().Records), numbered(26, 26))

	paused.pause()
	old.stop()
	fresh := through(next)
	untilServed(t, func() reply { return fresh.call("GET", "topics/logs", nil) }).is(200)
	paused.resume()
	for _, topic := range []string{"logs", "unwritten"} {
		late := through(paused).call("POST", "topics/"+topic+"/records?partition=1", numbered(99, 99)[0], ndjson)
		equal(t, "the woken gateway fails a write to "+topic, late.status >= 500, true)
	}
	equal(t, "the woken gateway fails a commit", m.commit().status >= 500, true)

	equal(t, "a repeat of a keyed write", keyed(fresh), firstKeyed)
	equal(t, "a repeat of an unkeyed write", unkeyed(fresh), firstUnkeyed)
	fresh.write("logs", "key_field=n", numbered(27, 40), "Idempotency-Key: keyed")
	equal(t, "the records", sorted(bodies(fresh.stored("logs"))), numbered(1, 40))
	equal(t, "the lag", fresh.group("g").Lag, 15)
	equal(t, "the old program is refused", strings.Contains(old.refusesToStart(), "needs-a-newer-weir"), true)
}

func TestNewRegionLocksFormat1Out(t *testing.T) {
	t.Parallel()
	nats := newOutsideNATS(t, "20MB")
	old := nats.gateway()
	old.program = testkit.ReleasedWeir(t)
	nats.gateway().start()
	equal(t, "the old program is refused", strings.Contains(old.refusesToStart(), "needs-a-newer-weir"), true)
}
