package groups

import (
	"context"
	"encoding/json"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
)

// maxMoves bounds the moves that an event lists.
const maxMoves = 32

// recordEvent adds a step to the group's history, if a consumer came or went or a partition moved.
func (gc *groupCache) recordEvent(ctx context.Context, v *view, in rules.Input, result rules.Result) error {
	if len(result.Moves) == 0 && len(in.Members) == len(v.Members) && len(result.Expired) == 0 && len(result.Others) == 0 {
		return nil
	}
	e := api.GroupEvent{Time: in.Now, Cause: result.Cause, Consumer: result.Consumer, By: result.By, Moved: len(result.Moves), Moves: []api.Move{}}
	for _, m := range result.Moves[:min(len(result.Moves), maxMoves)] {
		e.Moves = append(e.Moves, api.Move{PartitionRef: v.plan.ref(m.Key), From: m.From, To: m.To, Pending: m.Pending})
	}
	err := gc.addEvent(ctx, e)
	// The moves of a shared step are listed once, under its first cause.
	for i := 0; i < len(result.Others) && err == nil; i++ {
		other := result.Others[i]
		err = gc.addEvent(ctx, api.GroupEvent{Time: in.Now, Cause: other.Cause, Consumer: other.Consumer, By: other.By, Moves: []api.Move{}})
	}
	return err
}

func (gc *groupCache) addEvent(ctx context.Context, e api.GroupEvent) error {
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return gc.cfg.Leases.AddEvent(ctx, gc.id, data)
}

func (gc *groupCache) events(ctx context.Context) ([]api.GroupEvent, error) {
	stored, err := gc.cfg.Leases.Events(ctx, gc.id)
	events := make([]api.GroupEvent, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		err = json.Unmarshal([]byte(stored[i]), &events[i])
	}
	return events, err
}
