package broker

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"golang.org/x/time/rate"
)

// serverLog passes the server's warnings and errors on, and keeps the reason for a failed start or disk write.
// NATS tells of those, and of its removal from a cluster, nowhere else.
type serverLog struct {
	routeErrors rate.Sometimes
	log         *slog.Logger
	disk        *disk
	markRemoved func()
	mu          sync.Mutex
	err         error
}

func (l *serverLog) fatal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = fmt.Errorf(format, v...)
}

func (l *serverLog) Warnf(format string, v ...any) {
	// The server advises against a large max_payload at every start. Only a request that does not compress needs it.
	if format == "Maximum payloads over %v are generally discouraged and could lead to poor performance" {
		return
	}
	l.log.Warn(fmt.Sprintf(format, v...))
}

func (l *serverLog) Errorf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	// While a node is down, each of the routes to it fails every second.
	if !strings.HasPrefix(text, "Error trying to connect to route") {
		l.log.Error(text)
	} else {
		l.routeErrors.Do(func() { l.log.Warn(text) })
	}
	// The log is the one place where NATS reports every such stop, of a stream, a Raft group or JetStream.
	if strings.Contains(strings.ToLower(text), "critical write error") {
		l.disk.failure.Store(new(errors.New(text)))
	} else if strings.HasPrefix(text, "JetStream out of") {
		l.disk.failure.CompareAndSwap(nil, new(errors.New(text)))
	}
	if strings.Contains(text, "our server was removed from the cluster") {
		l.markRemoved()
	}
}

func (l *serverLog) Noticef(format string, v ...any) { l.log.Debug(fmt.Sprintf(format, v...)) }
func (l *serverLog) Debugf(string, ...any)           {}
func (l *serverLog) Tracef(string, ...any)           {}
