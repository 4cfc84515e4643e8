package node

import (
	"container/list"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/weir/weir/internal/metrics"
)

const (
	// spareConnections are held above the limit, so that a newcomer can be heard, and then served or told why not.
	spareConnections = 16
	// shedAfter is how long a connection must have been idle to be shed. One that is younger may have a request on its way.
	shedAfter = time.Second
	// shedAfterWhenFull takes its place once the spare connections are in use, and newcomers wait in the kernel's queue.
	shedAfterWhenFull = 50 * time.Millisecond
)

// cappedSocket is a listening socket that bounds the descriptors of its connections.
//
// A connection is busy from the end of a request's headers to the end of the reply, and otherwise idle. At most limit
// are busy, and at most limit + spareConnections are open. While more than limit are open, idle ones are shed.
type cappedSocket struct {
	*net.TCPListener

	limit int
	wake  chan struct{} // tells Accept that a connection, or the socket, has closed

	mu            sync.Mutex
	open          map[net.Conn]*connection
	idle          list.List // of *connection, the longest idle first
	shed, refused uint64
	closed        bool
}

type connection struct {
	socket    net.Conn
	place     *list.Element // in the idle list; nil while busy
	idleSince time.Time
	refused   bool
}

func newCappedSocket(socket *net.TCPListener, limit int) *cappedSocket {
	return &cappedSocket{TCPListener: socket, limit: limit, wake: make(chan struct{}, 1), open: map[net.Conn]*connection{}}
}

// Accept also does the shedding, so that needs no goroutine of its own.
func (s *cappedSocket) Accept() (net.Conn, error) {
	for {
		again, full := s.shedIdle()
		if full {
			select {
			case <-s.wake:
			case <-time.After(time.Until(again)):
			}
			continue
		}
		_ = s.SetDeadline(again) // It fails only on a closed socket, and then so does Accept.
		socket, err := s.TCPListener.Accept()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			continue
		}
		if err != nil {
			return nil, err
		}
		s.add(socket)
		return socket, nil
	}
}

// Close leaves the connections to the HTTP server.
func (s *cappedSocket) Close() error {
	err := s.TCPListener.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.wakeAccept()
	return err
}

// shedIdle closes the connections that are due. It returns when to look again, which is zero if only a newcomer can make
// that necessary, and whether there is no descriptor for one.
func (s *cappedSocket) shedIdle() (again time.Time, full bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.open) > s.limit && !s.closed {
		oldest := s.idle.Front().Value.(*connection) // There is one, since no more than limit are busy.
		full = len(s.open) >= s.limit+spareConnections
		due := oldest.idleSince.Add(shedAfter)
		if full {
			due = oldest.idleSince.Add(shedAfterWhenFull)
		}
		if time.Now().Before(due) {
			return due, full
		}
		if !oldest.refused {
			s.shed++
		}
		s.remove(oldest)
		// The bare socket is closed, since closing TLS writes to the caller, and may wait.
		_ = oldest.socket.Close() // The server may have closed it already.
	}
	return time.Time{}, false
}

func (s *cappedSocket) add(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &connection{socket: socket}
	s.open[socket] = c
	s.markIdle(c)
}

// beginCall marks a connection as busy. It returns false if too many are, or if this one has just been shed.
func (s *cappedSocket) beginCall(conn net.Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.open[bareSocket(conn)]
	if c == nil {
		return false
	}
	busy := len(s.open) - s.idle.Len()
	if busy >= s.limit {
		s.refused++
		c.refused = true
		s.markIdle(c) // It has time for its reply, and can then be shed if its caller lingers.
		return false
	}
	s.leaveIdle(c)
	return true
}

// stateChanged is the HTTP server's ConnState. StateActive is of no use, since a pipelined request may come without it.
func (s *cappedSocket) stateChanged(conn net.Conn, state http.ConnState) {
	if state != http.StateIdle && state != http.StateClosed {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.open[bareSocket(conn)]
	switch {
	case c == nil: // It has been shed.
	case state == http.StateIdle:
		s.markIdle(c)
	default:
		s.remove(c)
		s.wakeAccept()
	}
}

func (s *cappedSocket) counts() metrics.Connections {
	s.mu.Lock()
	defer s.mu.Unlock()
	return metrics.Connections{Open: len(s.open), Limit: s.limit, Shed: s.shed, Refused: s.refused}
}

func (s *cappedSocket) markIdle(c *connection) {
	s.leaveIdle(c)
	c.place = s.idle.PushBack(c)
	c.idleSince = time.Now()
}

func (s *cappedSocket) leaveIdle(c *connection) {
	if c.place != nil {
		s.idle.Remove(c.place)
		c.place = nil
	}
}

func (s *cappedSocket) remove(c *connection) {
	s.leaveIdle(c)
	delete(s.open, c.socket)
}

func (s *cappedSocket) wakeAccept() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func bareSocket(conn net.Conn) net.Conn {
	if secure, ok := conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return conn
}
