package catalog_test

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/testkit"
)

func TestASyncLostWithItsConnectionFailsNoLaterOne(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// A deaf server drops questions about streams unanswered.
	options := func(dir string, deaf bool) *server.Options {
		user := &server.User{Username: "u", Password: "p"}
		if deaf {
			user.Permissions = &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"$JS.API.STREAM.INFO.>"}}}
		}
		return &server.Options{
			Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: dir, NoSigs: true, MaxPayload: 32 << 20,
			Users: []*server.User{user},
		}
	}
	dir := t.TempDir()
	nats, err := server.NewServer(options(dir, false))
	must(err)
	nats.Start()
	defer nats.WaitForShutdown()
	defer nats.Shutdown()
	testkit.Eventually(t, "NATS listens", func() bool { return nats.ReadyForConnections(time.Second) })
	conn, err := broker.Dial(broker.Outside{URL: "nats://u:p@" + nats.Addr().String()})
	must(err)
	defer conn.Close()
	c, err := catalog.Open(t.Context(), conn, "pets", testkit.Log(t))
	must(err)
	defer c.Close()

	must(nats.ReloadOptions(options(dir, true)))
	lost := make(chan error, 1)
	go func() { lost <- c.Sync(t.Context()) }()
	testkit.Eventually(t, "a sync hangs", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		return c.Sync(ctx) != nil
	})
	must(nats.ReloadOptions(options(dir, false)))
	clients, err := nats.Connz(nil)
	must(err)
	for _, client := range clients.Conns {
		must(nats.DisconnectClientByID(client.Cid))
	}
	testkit.Eventually(t, "both connections are back", func() bool { return conn.Reconnects() >= 2 && conn.Ping(t.Context()) == nil })
	must(c.Sync(t.Context()))
	<-lost //nolint:errcheck // It fails, unless it queued behind the one that was lost.
}
