package topics

import (
	"math/big"
	"sort"

	"github.com/weir/weir/internal/record"
)

// Routing says which partition takes which keys.
type Routing struct {
	Partitions []Partition          `json:"partitions"` // partition n is at index n-1
	Ring       []record.PartitionID `json:"ring"`       // those that tile the hash range, in its order
}

// Partition is a partition's settings.
type Partition struct {
	ID    record.PartitionID `json:"id"`
	First Hash               `json:"first"`
	Last  Hash               `json:"last"`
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

// home returns the partition whose range holds h.
func (r *Routing) home(h Hash) record.PartitionID {
	return r.Ring[sort.Search(len(r.Ring)-1, func(i int) bool { return r.Partitions[r.Ring[i]-1].Last.compare(h) >= 0 })]
}
