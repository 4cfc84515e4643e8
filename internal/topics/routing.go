package topics

import (
	"cmp"
	"math/big"
	"slices"
	"sort"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// Routing says which partition takes which records.
type Routing struct {
	// Version rises with each change. A partition that has seen a version refuses appends routed by an older one.
	Version    uint32               `json:"version,omitempty"`
	Partitions []Partition          `json:"partitions,omitempty"` // partition n is at index n-1
	Ring       []record.PartitionID `json:"ring,omitempty"`       // those that tile the hash range, in its order
	Canary     *Canary              `json:"canary,omitempty"`
}

// Partition is a partition's settings.
type Partition struct {
	ID    record.PartitionID `json:"id"`
	First Hash               `json:"first,omitzero"`
	Last  Hash               `json:"last,omitzero"`
	// Added marks a partition that was made for a canary, and has no range.
	Added bool `json:"added,omitempty"`
	// ReadOnly partitions end at Final.
	ReadOnly bool          `json:"read_only,omitempty"`
	Final    record.Offset `json:"final,omitempty"`
	// Canary partitions hold canary records from CanaryFrom on. Those before it belong to the default lane.
	Canary     bool          `json:"canary,omitempty"`
	CanaryFrom record.Offset `json:"canary_from,omitempty"`
	Barriers   []Barrier     `json:"barriers,omitempty"` // oldest first
}

// Barrier says that a partition's records from From on hold keys that used to go to After, so an ordered group must
// first finish that partition up to Until.
type Barrier struct {
	Version uint32             `json:"version"` // of the routing that moved the keys
	From    record.Offset      `json:"from"`
	After   record.PartitionID `json:"after"`
	Until   record.Offset      `json:"until"`
}

// Lane is the lane that the partition's new records belong to.
func (p *Partition) Lane() api.Lane {
	if p.Canary {
		return api.CanaryLane
	}
	return api.DefaultLane
}

func evenRouting(count int) Routing {
	edge := func(i int) *big.Int {
		n := new(big.Int).Lsh(big.NewInt(int64(i)), 128)
		return n.Div(n, big.NewInt(int64(count)))
	}
	var r Routing
	for i := range count {
		id, next := record.PartitionID(i+1), edge(i+1)
		r.Partitions = append(r.Partitions, Partition{ID: id, First: hashAt(edge(i)), Last: hashAt(next.Sub(next, big.NewInt(1)))})
		r.Ring = append(r.Ring, id)
	}
	return r
}

// Partition returns a partition that the topic has.
func (r *Routing) Partition(id record.PartitionID) *Partition { return &r.Partitions[id-1] }

// Writable counts the partitions that take writes.
func (r *Routing) Writable() int {
	if r.Canary == nil {
		return len(r.Ring)
	}
	n := 0
	for i := range r.Partitions {
		if !r.Partitions[i].ReadOnly {
			n++
		}
	}
	return n
}

// Widest returns the partition that takes most keys, of those that can be split.
func (r *Routing) Widest() record.PartitionID {
	width := func(id record.PartitionID) uint64 {
		if p := r.Partition(id); !p.Canary {
			return p.Last.high() - p.First.high()
		}
		return 0
	}
	return slices.MaxFunc(r.Ring, func(a, b record.PartitionID) int { return cmp.Compare(width(a), width(b)) })
}

// home returns the partition whose range holds h.
func (r *Routing) home(h Hash) record.PartitionID {
	return r.Ring[sort.Search(len(r.Ring)-1, func(i int) bool { return r.Partition(r.Ring[i]).Last.compare(h) >= 0 })]
}

// successor returns a copy to make the next version from.
func (r *Routing) successor() *Routing {
	next := &Routing{Version: r.Version + 1, Partitions: slices.Clone(r.Partitions), Ring: slices.Clone(r.Ring), Canary: r.Canary}
	for i := range next.Partitions {
		next.Partitions[i].Barriers = slices.Clone(next.Partitions[i].Barriers)
	}
	return next
}

// add gives the routing one more partition.
func (r *Routing) add(p Partition) (record.PartitionID, error) {
	if r.Writable() >= MaxPartitions || len(r.Partitions) >= maxEverPartitions {
		return 0, api.Errorf(api.Conflict, "a topic may have %d writable partitions, and %d with the read-only ones",
			MaxPartitions, maxEverPartitions)
	}
	p.ID = record.PartitionID(len(r.Partitions) + 1)
	r.Partitions = append(r.Partitions, p)
	return p.ID, nil
}
