package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"sync/atomic"

	"github.com/weir/weir/internal/store/broker"
)

const (
	rosterTable = "nodes"
	rosterKey   = "roster"
)

// member is what Weir remembers of a node. JetStream keeps only an id, and forgets a dead node's name at a restart.
type member struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Leaving bool   `json:"leaving,omitempty"`
}

// members has each node by its id.
type members map[string]member

// nameOf returns the best name known for a node.
func (m members) nameOf(node broker.NodeState) string { return cmp.Or(m[node.ID].Name, node.Name) }

// follow adds the nodes of a survey, with what the live ones say of themselves.
func (m members) follow(survey broker.Survey) {
	for _, node := range survey.Nodes {
		known := m[node.ID]
		if node.Alive {
			known.Name, known.Version = node.Name, node.Version
		}
		known.Name = cmp.Or(known.Name, node.Name)
		m[node.ID] = known
	}
}

// roster stores the members as one document, so that two removals cannot together leave too few nodes.
type roster struct {
	table broker.Stream
	last  atomic.Pointer[members]
}

func newRoster(conn *broker.Conn) *roster {
	r := &roster{table: conn.SystemTable(rosterTable)}
	r.last.Store(&members{})
	return r
}

// lastRead stands in while the roster is out of reach. It must not be changed.
func (r *roster) lastRead() members { return *r.last.Load() }

// read asks the leader. The revision is zero if nothing has been stored.
func (r *roster) read(ctx context.Context) (members, broker.Seq, error) {
	stored := members{}
	m, err := r.table.Get(ctx, rosterKey)
	if errors.Is(err, broker.ErrNoStream) || errors.Is(err, broker.ErrNoMessage) {
		return stored, 0, nil
	}
	if err != nil {
		return nil, 0, err
	}
	if err := json.Unmarshal(m.Data, &stored); err != nil {
		return nil, 0, err
	}
	r.last.Store(new(maps.Clone(stored)))
	return stored, m.Seq, nil
}

// change stores what edit makes of the members, if that differs. It calls edit again if another change came first.
func (r *roster) change(ctx context.Context, edit func(members) error) error {
	return broker.OnConflict(ctx, func(bool) error {
		stored, revision, err := r.read(ctx)
		if err != nil {
			return err
		}
		edited := maps.Clone(stored)
		if err := edit(edited); err != nil {
			return err
		}
		if maps.Equal(edited, stored) {
			return nil
		}
		data, err := json.Marshal(edited)
		if err != nil {
			return err
		}
		if revision == 0 {
			if err := r.table.Create(ctx); err != nil {
				return err
			}
		}
		_, err = r.table.Swap(ctx, rosterKey, revision, data)
		return err
	})
}
