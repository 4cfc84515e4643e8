package groups

import (
	"context"
	"encoding/json"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
)

// maxMoves bounds the moves that an event lists.
const maxMoves = 32

// move is a partition changing hands, or starting to.
type move struct {
	key      partitionKey
	from, to string
	pending  bool
}

// because notes why a step is taken. The first cause stands, so an expiry that a join happened to notice is still one.
func (t *transition) because(cause api.Cause, consumer string) {
	if t.cause == "" {
		t.cause, t.consumer = cause, consumer
	}
}

// moveOf compares a slot's two states.
func moveOf(key partitionKey, old, slot assignstore.Slot) (move, bool) {
	if slot.Grant != old.Grant {
		return move{key: key, from: old.Owner, to: slot.Owner}, true
	}
	m := move{key: key, from: slot.Owner, to: slot.MovingTo, pending: true}
	if m.to == nobody {
		m.to = ""
	}
	// A reset shows when it has been carried out.
	return m, slot.MovingTo != "" && slot.MovingTo != old.MovingTo && !slot.Restart
}

// record adds a step to the group's history, if a consumer came or went or a partition moved.
func (a *active) record(ctx context.Context, v *view, f facts, o outcome) error {
	if len(o.moves) == 0 && len(f.Members) == len(v.Members) && len(o.expired) == 0 {
		return nil
	}
	e := api.GroupEvent{Time: f.Now, Cause: o.cause, Consumer: o.consumer, Moved: len(o.moves), Moves: []api.Move{}}
	for _, m := range o.moves[:min(len(o.moves), maxMoves)] {
		e.Moves = append(e.Moves, api.Move{PartitionRef: v.plan.ref(m.key), From: m.from, To: m.to, Pending: m.pending})
	}
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return a.cfg.Leases.AddEvent(ctx, a.id, data)
}

func (a *active) events(ctx context.Context) ([]api.GroupEvent, error) {
	stored, err := a.cfg.Leases.Events(ctx, a.id)
	events := make([]api.GroupEvent, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		err = json.Unmarshal([]byte(stored[i]), &events[i])
	}
	return events, err
}
