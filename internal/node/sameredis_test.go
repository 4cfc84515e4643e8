package node

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/testkit"
)

type errorCount struct {
	slog.Handler
	n atomic.Int64
}

func (*errorCount) Enabled(context.Context, slog.Level) bool { return true }
func (c *errorCount) Handle(context.Context, slog.Record) error {
	c.n.Add(1)
	return nil
}

func outsideNATS(t *testing.T) string {
	t.Helper()
	ns, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), MaxPayload: broker.MaxPayload, NoSigs: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	ns.Start()
	t.Cleanup(func() { ns.Shutdown(); ns.WaitForShutdown() })
	if !ns.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return ns.ClientURL()
}

func TestGatewaysOnDifferentRedisesSaySo(t *testing.T) {
	url, logged := outsideNATS(t), &errorCount{}
	for range 2 {
		conn, err := broker.Dial(broker.Outside{URL: url})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(conn.Close)
		set := peers.New(conn, "local", testkit.Log(t))
		if err := set.Join(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(set.Leave)
		t.Cleanup(watchSameRedis(testkit.EmbeddedRedis(t), set, time.Millisecond, slog.New(logged)))
	}
	testkit.Eventually(t, "an error is logged", func() bool { return logged.n.Load() > 0 })
}

func TestReplicasNeedAClusteredNATS(t *testing.T) {
	_, err := broker.Dial(broker.Outside{URL: outsideNATS(t), Replicas: 3})
	wantError(t, err, "not a cluster")
}
