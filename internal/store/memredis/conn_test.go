package memredis

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

func TestAnIdleConnectionKeepsNoLargeBuffer(t *testing.T) {
	t.Parallel()
	embedded, err := New()
	if err != nil {
		t.Fatal(err)
	}
	only, err := embedded.Options().Dialer(t.Context(), "", "")
	if err != nil {
		t.Fatal(err)
	}
	dial := func(context.Context, string, string) (net.Conn, error) { return only, nil }
	client := redis.NewClient(&redis.Options{Protocol: 2, DisableIdentity: true, Dialer: dial})
	for _, value := range []string{strings.Repeat("x", 10*maxIdleBuffer), "small"} {
		if got, err := client.Echo(t.Context(), value).Result(); got != value {
			t.Fatalf("got %d bytes of %d: %v", len(got), len(value), err)
		}
		if c := only.(*conn); max(c.commands.Cap(), c.replies.Cap()) > maxIdleBuffer {
			t.Errorf("it keeps %d bytes for commands and %d for replies", c.commands.Cap(), c.replies.Cap())
		}
	}
}
