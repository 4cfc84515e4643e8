package e2e

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
)

// offerKafka gives each node a Kafka listener, and has all of them name the proxy as the one broker.
func (d *deployment) offerKafka() {
	d.kafkaEndpoint = fixedAddress(d.t)
	for _, p := range d.nodes {
		address := fixedAddress(d.t)
		d.kafkaListeners = append(d.kafkaListeners, address)
		p.args = append(p.args, "--kafka-public", address, "--kafka-public-endpoint", d.kafkaEndpoint)
	}
}

// kafkaProxy is a plain TCP balancer. It gives each connection to the next gateway that accepts it, and loses replies.
type kafkaProxy struct {
	*round
	connections, lostReplies atomic.Int64
}

// start serves until stop is called.
func (p *kafkaProxy) start() (stop func()) {
	listener, err := net.Listen("tcp", p.kafkaEndpoint)
	must(p.t, err)
	ctx, cancel := context.WithCancel(p.alive)
	context.AfterFunc(ctx, func() { listener.Close() })
	var relays sync.WaitGroup
	relays.Go(func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				if ctx.Err() == nil {
					p.fail("the Kafka proxy: %v", err)
				}
				return
			}
			relays.Go(func() { p.relay(ctx, caller) })
		}
	})
	return func() {
		cancel()
		relays.Wait()
	}
}

func (p *kafkaProxy) dialNext() (gateway net.Conn, err error) {
	turn := int(p.connections.Add(1))
	for i := range p.kafkaListeners {
		gateway, err = net.Dial("tcp", p.kafkaListeners[(turn+i)%len(p.kafkaListeners)])
		if err == nil {
			break
		}
	}
	return gateway, err
}

func (p *kafkaProxy) relay(ctx context.Context, caller net.Conn) {
	defer caller.Close()
	gateway, err := p.dialNext()
	if err != nil {
		return // The client sees its connection close, and tries again.
	}
	var requests sync.WaitGroup
	defer requests.Wait()
	hangUp := func() {
		caller.Close()
		gateway.Close()
	}
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	requests.Go(func() {
		_, _ = io.Copy(gateway, caller) // However it ends, the connection is over.
		hangUp()
	})
	p.passReplies(caller, gateway)
}

// passReplies returns when either side has closed, or in place of passing a reply on.
func (p *kafkaProxy) passReplies(caller, gateway net.Conn) {
	// franz-go takes a connection that ends this early for a mistake in its settings.
	const signInReplies = 4
	buffer := make([]byte, 32<<10)
	for passed := 0; ; passed++ {
		n, err := gateway.Read(buffer)
		if err != nil {
			return
		}
		if passed >= signInReplies && rand.Int64N(100) < p.dropPercent.Load() {
			p.lostReplies.Add(1)
			return
		}
		if _, err := caller.Write(buffer[:n]); err != nil {
			return
		}
	}
}
