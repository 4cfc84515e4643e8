// Package memredis is the Redis that a single node embeds: miniredis, reached by function calls.
//
// It opens no port, which every user of the machine could reach. It also runs scripts itself, because miniredis builds
// a new Lua state for each, at several times the cost of a fetch's other work.
package memredis

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/redis/go-redis/v9"
)

// maxIdleBuffer keeps one large command or reply from pinning its memory in every pooled connection.
const maxIdleBuffer = 64 << 10

// New returns the only client of a new, empty Redis. Its keys never expire, and no command may block or subscribe.
// A script is loaded only by EVAL, and may not be part of a transaction.
func New() (*redis.Client, error) {
	m := miniredis.NewMiniRedis()
	// Dialling is the one way to start it with no listener.
	first, err := m.Dial()
	if err == nil {
		err = first.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("start the embedded Redis: %w", err)
	}
	s := &store{commands: m.Server(), scripts: newScripts(m.Server())}
	return redis.NewClient(&redis.Options{
		Addr: "embedded", Protocol: 2, DisableIdentity: true,
		Dialer: func(context.Context, string, string) (net.Conn, error) { return newConn(s), nil },
	}), nil
}

// store runs one command at a time, which is what makes a script atomic.
type store struct {
	mu       sync.Mutex
	commands *server.Server
	scripts  *scripts
}

func (s *store) run(from *server.Peer, command []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch strings.ToUpper(command[0]) {
	case "EVAL":
		s.scripts.eval(from, command[1:])
	case "EVALSHA":
		s.scripts.evalSHA(from, command[1:])
	default:
		s.commands.Dispatch(from, command)
	}
}

// conn holds the commands that are written to it, and runs them when their replies are read. So it never waits for
// another goroutine, and a pipeline may be of any length.
type conn struct {
	store             *store
	peer              *server.Peer
	commands, replies bytes.Buffer
	unread            *bufio.Reader // of commands
}

func newConn(s *store) *conn {
	c := &conn{store: s}
	c.peer, c.unread = server.NewPeer(bufio.NewWriter(&c.replies)), bufio.NewReader(&c.commands)
	return c
}

func (c *conn) Write(p []byte) (int, error) { return c.commands.Write(p) }

func (c *conn) Read(p []byte) (int, error) {
	for c.commands.Len() > 0 || c.unread.Buffered() > 0 {
		// A command has the form of a reply that is an array of strings.
		parsed, err := server.ParseReply(c.unread)
		words, _ := parsed.([]any)
		if err != nil || len(words) == 0 {
			return 0, server.ErrProtocol
		}
		command := make([]string, len(words))
		for i, word := range words {
			command[i], _ = word.(string)
		}
		c.store.run(c.peer, command)
	}
	c.peer.Flush()
	n, err := c.replies.Read(p)
	for _, b := range []*bytes.Buffer{&c.commands, &c.replies} {
		if b.Len() == 0 && b.Cap() > maxIdleBuffer {
			*b = bytes.Buffer{}
		}
	}
	return n, err
}

func (*conn) Close() error                     { return nil }
func (*conn) LocalAddr() net.Addr              { return &net.UnixAddr{Net: "memory"} }
func (c *conn) RemoteAddr() net.Addr           { return c.LocalAddr() }
func (*conn) SetDeadline(time.Time) error      { return nil }
func (*conn) SetReadDeadline(time.Time) error  { return nil }
func (*conn) SetWriteDeadline(time.Time) error { return nil }
