package testkit_test

import (
	"testing"

	"github.com/weir/weir/internal/testkit"
)

func TestRedisServerRestartsEmptyWithItsArguments(t *testing.T) {
	server := testkit.RedisServer(t, "--maxclients", "77")
	if err := server.Client.Set(t.Context(), "k", "v", 0).Err(); err != nil {
		t.Fatal(err)
	}
	server.Restart()
	if n, err := server.Client.Exists(t.Context(), "k").Result(); err != nil || n != 0 {
		t.Errorf("after a restart, EXISTS = %d, %v; want 0", n, err)
	}
	if got := server.Client.ConfigGet(t.Context(), "maxclients").Val()["maxclients"]; got != "77" {
		t.Errorf("maxclients = %q, want 77", got)
	}
}
