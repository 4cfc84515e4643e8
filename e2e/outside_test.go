package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/weir/weir/internal/testkit"
)

// outsideNATS is a NATS server that asks for a client certificate and a .creds file.
type outsideNATS struct {
	t       *testing.T
	options *server.Options
	running *server.Server
	args    []string // for a gateway
}

func newOutsideNATS(t *testing.T, maxPayload string) *outsideNATS {
	t.Helper()
	identity := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		pair, err := create()
		must(t, err)
		id, err := pair.PublicKey()
		must(t, err)
		return pair, id
	}
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		must(t, err)
		return token
	}
	root, rootID := identity(nkeys.CreateOperator)
	_, systemID := identity(nkeys.CreateAccount)
	account, accountID := identity(nkeys.CreateAccount)
	user, userID := identity(nkeys.CreateUser)
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.DiskStorage = jwt.NoLimit
	seed, err := user.Seed()
	must(t, err)
	creds, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userID), account), seed)
	must(t, err)

	dir, address := t.TempDir(), fixedAddress(t)
	cert, key := testkit.Certificate(t)
	credsFile, configFile := filepath.Join(dir, "weir.creds"), filepath.Join(dir, "nats.conf")
	must(t, os.WriteFile(credsFile, creds, 0o600))
	must(t, os.WriteFile(configFile, []byte(`
		listen: "`+address+`"
		max_payload: `+maxPayload+`
		jetstream { store_dir: "`+dir+`", sync_interval: always }
		tls { cert_file: "`+cert+`", key_file: "`+key+`", ca_file: "`+cert+`", verify: true, timeout: 10 }
		operator: "`+sign(jwt.NewOperatorClaims(rootID), root)+`"
		system_account: "`+systemID+`"
		resolver: MEMORY
		resolver_preload {
			`+systemID+`: "`+sign(jwt.NewAccountClaims(systemID), root)+`"
			`+accountID+`: "`+sign(claims, root)+`"
		}`), 0o600))
	n := &outsideNATS{t: t, args: []string{
		"--nats", "tls://" + address, "--nats-creds", credsFile, "--nats-tls-ca", cert, "--nats-tls-cert", cert, "--nats-tls-key", key,
		"--redis", testkit.AnyRedis(t).URL,
	}}
	n.options, err = server.ProcessConfigFile(configFile)
	must(t, err)
	n.options.NoSigs = true
	n.start()
	t.Cleanup(n.stop)
	return n
}

func (n *outsideNATS) start() {
	n.t.Helper()
	var err error
	n.running, err = server.NewServer(n.options.Clone())
	must(n.t, err)
	n.running.Start()
	equal(n.t, "NATS is ready", n.running.ReadyForConnections(patience), true)
}

func (n *outsideNATS) stop() {
	n.running.Shutdown()
	n.running.WaitForShutdown()
}

// gateway prepares one, on which args override the right settings.
func (n *outsideNATS) gateway(args ...string) *process {
	p := newProcess(n.t, slices.Concat(n.args, args)...)
	p.env = slices.Clone(clusterSecrets)
	return p
}

func TestGatewaysOnAnOutsideNATS(t *testing.T) {
	t.Parallel()
	nats := newOutsideNATS(t, "20MB")
	gateways := []*process{nats.gateway(), nats.gateway()}
	(&cluster{t: t, nodes: gateways}).start()
	gatewaysActAsOne(t, gateways)

	c := onboard(t, gateways...)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 1))
	m := c.join("g", "a")
	m.fetchExactly(numbered(1, 1))

	foreign, _ := testkit.Certificate(t)
	wantRefusal(t, nats.gateway("--nats-tls-ca", foreign), "certificate")
	wantRefusal(t, nats.gateway("--nats-creds", ""), "Authorization")
	wantRefusal(t, nats.gateway("--redis", ""), "--redis")
	otherKey := nats.gateway()
	otherKey.env = append(otherKey.env, "WEIR_MASTER_KEY=not-the-key-of-the-rest")
	wantRefusal(t, otherKey, "master key")

	nats.stop()
	wantOutage(t, "with NATS down, a write", func() reply {
		return c.call("POST", "topics/logs/records?partition=1", numbered(2, 2)[0], ndjson, "Idempotency-Key: record-2")
	})
	wantOutage(t, "with NATS down, a fetch", func() reply { return m.tryFetch() })
	c.call("GET", "/readyz", nil).is(503)
	c.call("GET", "/healthz", nil).is(200)

	nats.start()
	c.writeOnce(1, 2)
	m.fetchExactly(numbered(2, 2))
	for _, g := range gateways {
		eventually(t, "the gateway is ready again", func() bool { return ready(g.urls.Load().Public) })
	}
	equal(t, "records", bodies(c.stored("logs")), numbered(1, 2))
	gatewaysActAsOne(t, gateways)
}

func TestTooSmallAMaxPayloadIsRefused(t *testing.T) {
	t.Parallel()
	nats := newOutsideNATS(t, "1MB")
	wantRefusal(t, nats.gateway(), "max_payload: 20MB")
	stored, err := nats.running.Jsz(nil)
	must(t, err)
	equal(t, "streams left behind", stored.Streams, 0)
}
