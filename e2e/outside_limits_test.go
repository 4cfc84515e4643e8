package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/weir/weir/internal/testkit"
)

// limitedAccount is a gateway on a NATS account whose limits a test sets.
type limitedAccount struct {
	t       *testing.T
	account *server.Account
	gateway *process
}

func newLimitedAccount(t *testing.T) *limitedAccount {
	t.Helper()
	dir, address := t.TempDir(), fixedAddress(t)
	file := filepath.Join(dir, "nats.conf")
	must(t, os.WriteFile(file, fmt.Appendf(nil, `
		listen: %q
		max_payload: 20MB
		jetstream { store_dir: %q }
		accounts { WEIR { jetstream: enabled, users: [{ user: weir, password: secret }] } }`, address, dir), 0o600))
	options, err := server.ProcessConfigFile(file)
	must(t, err)
	options.NoSigs = true
	n := &outsideNATS{t: t, options: options, args: []string{"--nats", "nats://weir:secret@" + address, "--redis", testkit.AnyRedis(t).URL}}
	n.start()
	t.Cleanup(n.stop)
	a := &limitedAccount{t: t, gateway: n.gateway()}
	a.account, err = n.running.LookupAccount("WEIR")
	must(t, err)
	a.gateway.start()
	return a
}

const unlimited = -1

func (a *limitedAccount) limit(streams int, bytes int64) {
	a.t.Helper()
	must(a.t, a.account.UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{
		"": {MaxStreams: streams, MaxStore: bytes, MaxMemory: unlimited, MaxConsumers: unlimited},
	}))
}

// wantHealth requires /readyz and the metric to agree with up.
func (a *limitedAccount) wantHealth(up bool) {
	a.t.Helper()
	equal(a.t, "the gateway is ready", ready(a.gateway.urls.Load().Public), up)
	want := `weir_backend_up{backend="JetStream",region="local"} 0`
	if up {
		want = `weir_backend_up{backend="JetStream",region="local"} 1`
	}
	eventually(a.t, "the metrics have "+want, func() bool {
		return bytes.Contains(operator(a.t, a.gateway).call("GET", "/metrics", nil).body, []byte(want))
	})
}

// wantLogged waits for the log line of a call to a path, which names a cause.
func (a *limitedAccount) wantLogged(path, cause string) {
	a.t.Helper()
	eventually(a.t, "the log line of "+path+" names "+cause, func() bool {
		return slices.ContainsFunc(strings.Split(a.gateway.stderr.String(), "\n"), func(line string) bool {
			return strings.Contains(line, path) && strings.Contains(line, cause)
		})
	})
}

func TestAnAccountAtMaxStreamsIsNotHealthy(t *testing.T) {
	t.Parallel()
	a := newLimitedAccount(t)
	c := onboard(t, a.gateway)
	c.createTopic("logs", 1)
	// Its logset is placed on another journal, whose stream is made at its first write.
	other := onboard(t, a.gateway)
	other.createTopic("logs", 1)
	a.limit(a.account.JetStreamUsage().Streams+2, unlimited) // for one journal, and the table of high-water marks
	a.wantHealth(true)

	c.writeTo(1, numbered(1, 1))
	a.wantHealth(false)
	a.wantLogged("/readyz", "max_streams")
	other.call("POST", "topics/logs/records", numbered(3, 3)[0], ndjson).refused(503, "unavailable", "limit of streams")
	a.wantLogged("/topics/logs/records", "max_streams")
	c.writeTo(1, numbered(2, 2))

	a.limit(unlimited, unlimited)
	a.wantHealth(true)
	other.writeTo(1, numbered(3, 3))
	equal(t, "records", bodies(append(c.stored("logs"), other.stored("logs")...)), numbered(1, 3))
}

func TestAnAccountOutOfStorageIsNotHealthy(t *testing.T) {
	t.Parallel()
	a := newLimitedAccount(t)
	c := onboard(t, a.gateway)
	c.createTopic("logs", 1)
	a.limit(unlimited, 1<<20)
	a.wantHealth(true)

	batch := strings.Join(generatedRecords(2000), "\n")
	var last reply
	eventually(t, "a write is refused", func() bool {
		last = c.call("POST", "topics/logs/records", batch, ndjson)
		return last.status != http.StatusOK
	})
	last.refused(503, "unavailable", "limit of storage")
	a.wantLogged("/topics/logs/records", "max_file")
	a.wantHealth(false)
	a.wantLogged("/readyz", "max_file")

	a.limit(unlimited, unlimited)
	a.wantHealth(true)
	c.writeTo(1, numbered(1, 1))
}
