package broker

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
)

// ErrNobody says that a request reached no gateway, so nothing came of it.
var ErrNobody = errors.New("no gateway answers to that name")

// Broadcast sends data to the other gateways, at most once.
func (c *Conn) Broadcast(subject string, data []byte) {
	if c.shared {
		_ = c.writes.Conn().Publish(subject, data) // Every listener has a timer that covers a lost message.
	}
}

// Listen calls fn, one message at a time, with what other gateways broadcast.
func (c *Conn) Listen(subject string, fn func(data []byte)) (stop func(), err error) {
	return c.Serve(subject, func(data []byte, _ func([]byte)) { fn(data) })
}

// Serve calls fn, one at a time, with the requests that other gateways send. fn may reply later, from any goroutine.
func (c *Conn) Serve(subject string, fn func(data []byte, reply func([]byte))) (stop func(), err error) {
	if !c.shared {
		return func() {}, nil
	}
	sub, err := c.writes.Conn().Subscribe(subject, func(m *nats.Msg) {
		fn(m.Data, func(reply []byte) { _ = m.Respond(reply) }) // A lost reply is a time-out for whoever asked.
	})
	if err == nil {
		// Senders bound what they have in flight, so the default limit could only drop a burst that is in order.
		err = sub.SetPendingLimits(-1, 512<<20)
	}
	if err != nil {
		return nil, translate(err)
	}
	return func() { _ = sub.Unsubscribe() }, nil // It fails only on a connection that is already closed.
}

// Request asks another gateway to do something that takes one publish. Unless the error is ErrNobody, it may have.
func (c *Conn) Request(ctx context.Context, subject string, data []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.publishTimeout(len(data))+c.timeout/2)
	defer cancel()
	m, err := c.writes.Conn().RequestWithContext(ctx, subject, data)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, ErrNobody
	}
	if err != nil {
		return nil, translate(err)
	}
	return m.Data, nil
}
