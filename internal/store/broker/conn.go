// Package broker is Weir's use of NATS: the embedded server, the connections to it or to an outside one, and the few
// stream operations that the stores need, each with the consistency that its comment states.
//
// Failures to reach JetStream come back as api.Unavailable.
package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/task"
)

// MaxPayload is the message size that NATS must allow: a request of 16 MiB that does not compress, and its framing.
const MaxPayload = 20 << 20

// MaxGet is the most messages that one read returns. Each read allocates a queue for that many and their end mark, which
// left to nats.go would take half a megabyte.
const MaxGet = 1024

// How long a call waits for JetStream. A shared one may be electing a leader, and its callers should hear so promptly.
// An embedded one that stands alone is only ever slow.
const (
	sharedTimeout = 2 * time.Second
	soleTimeout   = 10 * time.Second
	// Making or removing a stream takes an election, or a walk over its files.
	manageTimeout = 10 * time.Second
)

// Conn is a gateway's link to one NATS system.
type Conn struct {
	// A batch get runs in its connection's read loop on the server, so reads have a connection of their own, where
	// they cannot hold up writes and checkpoints.
	writes, reads jetstream.JetStream
	replicas      int
	shared        bool
	timeout       time.Duration
	disk          *disk // nil for an outside NATS
	// nats.go's own count includes attempts that fail, and reading it waits for one that hangs.
	reconnects atomic.Uint64
	inventory  inventory
	leads      func(stream string) bool // nil unless the server is embedded, and in a cluster

	log          atomic.Pointer[slog.Logger] // nil unless KeepInventory runs
	watched      sync.Map                    // each *WatchedTable, by its stream's name
	loggedLosses sync.Map                    // the names of the streams whose losses have been logged
	onReconnect  sync.Map                    // each task.Signal to send
}

// Disk measures the filesystem under an embedded store. That of an outside NATS is not known.
func (c *Conn) Disk() (space Space, known bool) {
	if c.disk == nil {
		return Space{}, false
	}
	return c.disk.measure(), true
}

// Shared reports whether other gateways may use the same streams. Where none can, this process sees every change as it
// makes it, and its caches are never stale.
func (c *Conn) Shared() bool { return c.shared }

// Reconnects counts the times that the link has come back. A request from before one may never be answered.
func (c *Conn) Reconnects() uint64 { return c.reconnects.Load() }

// OnReconnect sends a signal each time that the link comes back, until stop. NATS may have restarted, and lost something.
func (c *Conn) OnReconnect(signal task.Signal) (stop func()) {
	c.onReconnect.Store(signal, true)
	return func() { c.onReconnect.Delete(signal) }
}

func (c *Conn) reconnected() {
	c.reconnects.Add(1)
	for stream := range c.watched.Range {
		c.noteChange(stream.(string))
	}
	for signal := range c.onReconnect.Range {
		signal.(task.Signal).Send()
	}
}

// publishTimeout allows for syncing size bytes to slow disks.
func (c *Conn) publishTimeout(size int) time.Duration {
	return c.timeout + time.Duration(size)*time.Second/(4<<20)
}

func connect(url string, c *Conn, options ...nats.Option) (*Conn, error) {
	// With no reconnect buffer, a publish that failed cannot be delivered later, and calls fail promptly.
	options = append(options, nats.Name("weir"), nats.NoEcho(), nats.MaxReconnects(-1), nats.ReconnectBufSize(-1),
		nats.ReconnectWait(250*time.Millisecond), nats.SyncQueueLen(MaxGet+1),
		nats.ReconnectHandler(func(*nats.Conn) { c.reconnected() }))
	for _, js := range []*jetstream.JetStream{&c.writes, &c.reads} {
		nc, err := nats.Connect(url, options...)
		if err != nil {
			c.Close()
			return nil, fmt.Errorf("connect to NATS: %w", err)
		}
		if *js, err = jetstream.New(nc); err != nil {
			nc.Close()
			c.Close()
			return nil, fmt.Errorf("open JetStream: %w", err)
		}
	}
	return c, nil
}

// Close drops the connections.
func (c *Conn) Close() {
	for _, js := range []jetstream.JetStream{c.writes, c.reads} {
		if js != nil {
			js.Conn().Close()
		}
	}
}

// Ping asks JetStream itself, which can stop after a disk error while its server lives on. It also fails while an
// embedded store has no room for records, or an outside account is at a limit.
func (c *Conn) Ping(ctx context.Context) error {
	if c.disk != nil {
		if err := c.disk.takesRecords(); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	account, err := c.writes.AccountInfo(ctx)
	if err != nil {
		return translate(err)
	}
	if !c.reads.Conn().IsConnected() { // Each reconnects in its own time.
		return translate(nats.ErrDisconnected)
	}
	return checkLimits(account, c.replicas)
}

// Outcomes that callers act on. None of them stored anything, except that a conflict may come from a replaced leader
// while the real one stores the publish.
var (
	ErrNoStream  = errors.New("no such stream")
	ErrNoMessage = errors.New("no such message")
	ErrConflict  = errors.New("another write came first")
	// ErrNoLeader is the cause of an api.Unavailable when no server took a publish: the stream is missing, or is
	// electing a leader.
	ErrNoLeader = errors.New("no server answers for the stream")
)

// JetStream's codes for a write that lost to one still in flight, which only replicated streams give.
const (
	codeDuplicateInFlight jetstream.ErrorCode = 10158
	codeSequenceInFlight  jetstream.ErrorCode = 10164
	codeSubjectInFlight   jetstream.ErrorCode = 10163
)

func translate(err error) error {
	if err == nil || api.CodeOf(err) != "" {
		return err
	}
	if e, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch e.ErrorCode { //nolint:exhaustive // Every other code means that JetStream cannot serve the call now.
		case jetstream.JSErrCodeStreamNotFound:
			return ErrNoStream
		case jetstream.JSErrCodeJetStreamNotEnabledForAccount:
			return fmt.Errorf("the NATS account that Weir connects to may not use JetStream: %w", err)
		case jetstream.JSErrCodeMessageNotFound:
			return ErrNoMessage
		case jetstream.JSErrCodeStreamWrongLastSequence, codeDuplicateInFlight, codeSequenceInFlight, codeSubjectInFlight:
			return ErrConflict
		case codeMaxStreams:
			return errMaxStreams(err)
		case codeAccountStorage:
			return errMaxStorage(err)
		}
	}
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		err = ErrNoLeader
	}
	return api.Errorf(api.Unavailable, "the log store did not answer; try again").Because(err)
}
