package broker

import (
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

func TestPingNeedsBothConnections(t *testing.T) {
	server, err := StartServer(ServerConfig{Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	conn, err := server.Connect()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Ping(t.Context()); err != nil {
		t.Fatal(err)
	}
	conn.reads.Conn().Close()
	if conn.Ping(t.Context()) == nil {
		t.Error("it is ready, and cannot read")
	}
}

// relay stands for a proxy, which takes connections even when its server is gone.
type relay struct {
	*Server
	gone    atomic.Bool
	dropped chan struct{}
}

func (r *relay) InProcessConn() (net.Conn, error) {
	if !r.gone.Load() {
		return r.Server.InProcessConn()
	}
	near, far := net.Pipe()
	select {
	case r.dropped <- struct{}{}:
	default:
	}
	return near, far.Close()
}

func TestFailedAttemptsAreNotCountedAsReconnects(t *testing.T) {
	server, err := StartServer(ServerConfig{Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	r := &relay{Server: server, dropped: make(chan struct{}, 2)}
	conn, err := connect("", &Conn{}, nats.InProcessServer(r), nats.Token(server.token))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	r.gone.Store(true)
	if err := conn.writes.Conn().ForceReconnect(); err != nil {
		t.Fatal(err)
	}
	for range cap(r.dropped) {
		select {
		case <-r.dropped:
		case <-time.After(30 * time.Second):
			t.Fatal("waited in vain for an attempt to reconnect")
		}
	}
	if n := conn.Reconnects(); n != 0 {
		t.Errorf("counted %d reconnects, though the link has not come back", n)
	}
}
