package testkit

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/weir/weir/internal/store/broker"
)

// OutsideNATS starts a NATS server on loopback, and returns what links one more gateway to it. Such links are shared, as in
// a cluster. The server does not sync, since no test of it cuts the power.
func OutsideNATS(t testing.TB) (dial func() *broker.Conn) {
	t.Helper()
	ns, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), MaxPayload: broker.MaxPayload, NoSigs: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	ns.Start()
	t.Cleanup(func() {
		ns.Shutdown()
		ns.WaitForShutdown()
	})
	if !ns.ReadyForConnections(patience) {
		t.Fatal("NATS did not start")
	}
	return func() *broker.Conn {
		conn, err := broker.Dial(broker.Outside{URL: ns.ClientURL()})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(conn.Close)
		return conn
	}
}
