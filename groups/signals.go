package groups

import (
	"encoding/json"

	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/wake"
)

// A signal tells waiting calls to reload their view. It carries no state, so losing one costs only time: every waiting call
// also reloads on a timer.
type signal struct {
	Group    string     `json:"g"`
	Consumer string     `json:"c,omitempty"`
	Kind     signalKind `json:"a"`
}

type signalKind int

const (
	assignmentChanged signalKind = iota // for one consumer
	fetchBegun                          // for one consumer, whose earlier fetch is over
	committed                           // for the whole group
)

// signalBus carries signals to the waiting calls of a region.
type signalBus struct {
	conn    *broker.Conn
	subject string
	local   wake.Hub[signal] // the calls on this gateway
}

// send wakes calls on every gateway.
func (b *signalBus) send(signals ...signal) {
	for _, s := range signals {
		b.local.Wake(s)
	}
	b.broadcast(signals...)
}

// broadcast wakes calls on the other gateways.
func (b *signalBus) broadcast(signals ...signal) {
	if !b.conn.Shared() || len(signals) == 0 {
		return
	}
	if data, err := json.Marshal(signals); err == nil {
		b.conn.Broadcast(b.subject, data)
	}
}

func (b *signalBus) receive(data []byte) {
	var signals []signal
	if json.Unmarshal(data, &signals) == nil {
		for _, s := range signals {
			b.local.Wake(s)
		}
	}
}

func (gc *groupCache) wakeConsumers(consumers []string) {
	signals := make([]signal, len(consumers))
	for i, name := range consumers {
		signals[i] = signal{Group: gc.id, Consumer: name, Kind: assignmentChanged}
	}
	gc.signals.send(signals...)
}

// signalCommit wakes the fetches that are waiting to be done, at a barrier, or to deliver a record alone.
func (gc *groupCache) signalCommit(v *view) {
	if v.hasEnd || v.plan.hasBarriers || v.plan.CountCrashes {
		gc.signals.send(signal{Group: gc.id, Kind: committed})
	}
}
