package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/internal/testkit"
)

// onOldNATS runs a test on each version that the Makefile pins.
func onOldNATS(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range []string{"2.11.0", "2.12.0"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			testkit.OldNATS(t, version)
			test(t, version)
		})
	}
}

// oldNATS is one nats-server process of an old version, or a cluster of them.
type oldNATS struct {
	t          *testing.T
	url, redis string
	js         jetstream.JetStream
}

// startOldNATS waits until the servers can make a stream with a copy on each.
func startOldNATS(t *testing.T, version string, servers int) *oldNATS {
	t.Helper()
	var urls, routes []string
	for range servers {
		urls = append(urls, "nats://"+fixedAddress(t))
		routes = append(routes, "nats://"+fixedAddress(t))
	}
	for i := range servers {
		config := fmt.Sprintf("server_name: n%d\nlisten: %q\nmax_payload: 20MB\njetstream { store_dir: %q }\n",
			i+1, strings.TrimPrefix(urls[i], "nats://"), t.TempDir())
		if servers > 1 {
			config += fmt.Sprintf("cluster { name: old, listen: %q, routes: [%s] }\n",
				strings.TrimPrefix(routes[i], "nats://"), strings.Join(routes, ","))
		}
		runNATS(t, testkit.OldNATS(t, version), config)
	}
	n := &oldNATS{t: t, url: strings.Join(urls, ","), redis: testkit.AnyRedis(t).URL}
	nc, err := nats.Connect(n.url, nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(pollEvery))
	must(t, err)
	t.Cleanup(nc.Close)
	n.js, err = jetstream.New(nc)
	must(t, err)
	eventually(t, "NATS makes a stream", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := n.js.CreateStream(ctx, jetstream.StreamConfig{Name: "probe", Replicas: servers})
		return err == nil
	})
	equal(t, "the version", nc.ConnectedServerVersion(), version)
	return n
}

// runNATS starts a server that ends with the test, and shows the end of its log if the test fails.
func runNATS(t *testing.T, program, config string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "nats.conf")
	must(t, os.WriteFile(file, []byte(config), 0o600))
	var log transcript
	cmd := exec.Command(program, "-c", file)
	cmd.Stderr, cmd.SysProcAttr = &log, dieWithTests()
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It fails only if the server has died, which its log shows.
		_ = cmd.Wait()
		if t.Failed() {
			text := log.String()
			t.Logf("the log of nats-server ends:\n%s", text[max(0, len(text)-2000):])
		}
	})
}

func (n *oldNATS) gateway() *process {
	n.t.Helper()
	p := newProcess(n.t, "--nats", n.url, "--redis", n.redis)
	p.env = slices.Clone(clusterSecrets)
	p.start()
	return p
}

func TestOldNATSServesTheMainJob(t *testing.T) {
	onOldNATS(t, func(t *testing.T, version string) {
		c := onboard(t, startOldNATS(t, version, 1).gateway())
		c.createTopic("logs", 2)
		first := c.write("logs", "key_field=n", numbered(1, 100), "Idempotency-Key: one")
		equal(t, "the repeated write", c.write("logs", "key_field=n", numbered(1, 100), "Idempotency-Key: one"), first)
		m := c.join("g", "a")
		m.fetchExactly(sorted(numbered(1, 100)))
		m.commit().is(200)
		equal(t, "the lag", c.group("g").Lag, 0)
	})
}

func TestOldNATSBacksUpUnderLoadAndRestores(t *testing.T) {
	onOldNATS(t, func(t *testing.T, version string) {
		source := startOldNATS(t, version, 1).gateway()
		c := onboard(t, source)
		c.createTopic("logs", 1)
		c.writeTo(1, numbered(1, 10))
		m := c.join("g", "a")
		m.fetchExactly(sorted(numbered(1, 10)))
		m.commit().is(200)
		c.writeTo(1, generatedRecords(20000))

		ctx, stop := context.WithCancel(t.Context())
		var load sync.WaitGroup
		defer func() { stop(); load.Wait() }()
		for range 4 {
			load.Go(func() {
				for i := 11; ctx.Err() == nil; i++ {
					c.try(ctx, "POST", "topics/logs/records", numbered(i, i)[0], ndjson)
				}
			})
		}
		file := filepath.Join(t.TempDir(), "weir.backup")
		mustAdminister(t, source, "backup", file)
		stop()
		load.Wait()
		original := bodies(c.stored("logs"))

		for name, start := range map[string]func(*testing.T) *process{
			"into one server": func(t *testing.T) *process { return startOldNATS(t, version, 1).gateway() },
			"into a cluster":  func(t *testing.T) *process { return startOldNATS(t, version, 3).gateway() },
			"into a node":     func(t *testing.T) *process { return serveWithClusterKey(t) },
		} {
			t.Run(name, func(t *testing.T) {
				target := start(t)
				mustAdminister(t, target, "restore", file)
				c := c.through(target)
				c.t = t
				restored := bodies(c.stored("logs"))
				equal(t, "all that came before the backup is restored", len(restored) >= 20010, true)
				equal(t, "the restored records are the first of the original", slices.Equal(restored, original[:len(restored)]), true)
				equal(t, "the group's lag", c.group("g").Lag, len(restored)-10)
				c.writeTo(1, numbered(900001, 900001))
				next := c.read("logs", 1, fmt.Sprint("offset=", len(restored)+1))
				equal(t, "what follows the restored records", bodies(next.Records), numbered(900001, 900001))
			})
		}
	})
}

func TestOldNATSRefusesOnlyAFormat1ArchiveFromANewOne(t *testing.T) {
	onOldNATS(t, func(t *testing.T, version string) {
		source := serveWithClusterKey(t)
		c := onboard(t, source)
		c.createTopic("logs", 1)
		c.writeTo(1, numbered(1, 10))
		file, _ := format1Archive(t)

		target := startOldNATS(t, version, 1).gateway()
		refusesRestore(t, target, file, "needs NATS 2.15 or later")
		archive, err := os.ReadFile(file)
		must(t, err)
		operator(t, target).call("POST", "/v1/restore", string(archive), "Content-Type: application/octet-stream").
			refused(409, "conflict", "2.15", version)

		operator(t, target).call("POST", "/v1/restore", archiveOf(t, source)).is(200)
		equal(t, "the records", bodies(c.through(target).stored("logs")), numbered(1, 10))
		onboard(t, target).createTopic("logs", 1)
	})
}

func TestOldNATSClusterStoresIdempotentWritesThatRaceOnce(t *testing.T) {
	onOldNATS(t, func(t *testing.T, version string) {
		n := startOldNATS(t, version, 3)
		gateways := []*process{n.gateway(), n.gateway()}
		c := onboard(t, gateways[0])
		c.createTopic("logs", 1)
		const writes = 10
		for i := 1; i <= writes; i++ {
			var replies []func() reply
			for _, gateway := range gateways {
				key := fmt.Sprint("Idempotency-Key: record-", i)
				replies = append(replies, c.through(gateway).begin("POST", "topics/logs/records?partition=1", numbered(i, i)[0], ndjson, key))
			}
			for _, await := range replies {
				await() // One that fails is repeated below.
			}
			c.writeOnce(1, i)
		}
		equal(t, "records, after each write is repeated", bodies(c.stored("logs")), numbered(1, writes))
	})
}
