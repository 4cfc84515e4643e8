package jsonscan

import (
	"hash/maphash"
	"slices"
	"strconv"
)

var nameSeed = maphash.MakeSeed()

// Names keeps the names of one object distinct while it is written. Readers disagree on a repeated name: filters take
// the first, and most others the last. The zero value is ready to use.
type Names struct {
	few   [32]uint64 // the hashes of a usual object's names, which so need no allocation
	count int
	uses  map[uint64]int // takes over after a repeat, or when few is full
}

// Distinct takes the name that AppendString has just put at b[start:]. A repeat gains a suffix: #2, #3 and so on.
func (n *Names) Distinct(b []byte, start int) []byte {
	hash := maphash.Bytes(nameSeed, b[start:])
	if n.uses == nil {
		if n.count < len(n.few) && !slices.Contains(n.few[:n.count], hash) {
			n.few[n.count] = hash
			n.count++
			return b
		}
		n.uses = map[uint64]int{}
		for _, earlier := range n.few[:n.count] {
			n.uses[earlier] = 1
		}
	}
	closingQuote := len(b) - 1
	free := hash
	for n.uses[free] > 0 {
		n.uses[hash]++
		b = strconv.AppendInt(append(b[:closingQuote], '#'), int64(n.uses[hash]), 10)
		b = append(b, '"')
		free = maphash.Bytes(nameSeed, b[start:])
	}
	n.uses[free] = 1
	return b
}

// Renamed reports whether a name has been given a suffix.
func (n *Names) Renamed() bool {
	for _, uses := range n.uses {
		if uses > 1 {
			return true
		}
	}
	return false
}
