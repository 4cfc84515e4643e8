package topics

import (
	"encoding/binary"
	"math"

	"github.com/weir/weir/internal/record"
)

// lanes is a routing's writable partitions, sorted for placing records.
type lanes struct {
	routing         *Routing
	regular, canary []record.PartitionID
	// spans are the stretches of the hash range that default partitions hold, by their top 64 bits. Neighbours are
	// joined, so no split or merge changes them.
	spans []span
	width uint64
}

type span struct{ first, width uint64 }

func newLanes(r *Routing) lanes {
	l := lanes{routing: r, regular: r.Ring}
	if r.Canary == nil {
		return l
	}
	for i := range r.Partitions {
		if p := &r.Partitions[i]; p.Canary && !p.ReadOnly {
			l.canary = append(l.canary, p.ID)
		}
	}
	l.regular = nil
	var first Hash
	for i, id := range r.Ring {
		p := r.Partition(id)
		if p.Canary {
			continue
		}
		l.regular = append(l.regular, id)
		if i == 0 || r.Partition(r.Ring[i-1]).Canary {
			first = p.First
		}
		// The ends are left out, because a canary partition may share their top bits.
		if width := p.Last.high() - first.high(); width > 1 && (i+1 == len(r.Ring) || r.Partition(r.Ring[i+1]).Canary) {
			l.spans, l.width = append(l.spans, span{first.high() + 1, width - 1}), l.width+width-1
		}
	}
	return l
}

// regularHome places a hash in the default lane. A hash in a canary partition's range stands in for another, in a default
// partition's, so its key follows that one through splits and merges and keeps its order.
func (l *lanes) regularHome(h Hash) record.PartitionID {
	home := l.routing.home(h)
	if !l.routing.Partition(home).Canary {
		return home
	}
	if l.width == 0 {
		return l.regular[0]
	}
	h = hashOf(h[:])
	at := h.high() % l.width
	for _, s := range l.spans {
		if at < s.width {
			binary.BigEndian.PutUint64(h[:], s.first+at)
			break
		}
		at -= s.width
	}
	return l.routing.home(h)
}

// standIn returns the partition itself if it takes the default lane's records, and otherwise the one that does so in its place.
func (l *lanes) standIn(id record.PartitionID) record.PartitionID {
	switch p := l.routing.Partition(id); {
	case p.Added:
		return l.regular[int(id)%len(l.regular)]
	case p.ReadOnly || p.Canary:
		return l.regularHome(p.First)
	}
	return id
}

// Percentages are kept to millionths.
const whole = 1_000_000

func (c *Canary) share() uint64 { return uint64(math.Round(c.Percent * whole / 100)) }

// takesKey keeps a key in one lane, and a key in the canary stays there as the percentage rises.
func (c *Canary) takesKey(h Hash) bool { return h.low()%whole < c.share() }

// takesNth picks unkeyed records evenly.
func (c *Canary) takesNth(n uint64) bool { return n%whole*c.share()%whole < c.share() }
