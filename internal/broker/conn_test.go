package broker

import (
	"log/slog"
	"testing"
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
