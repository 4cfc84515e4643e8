package journal

import (
	"container/heap"

	"github.com/weir/weir/internal/record"
)

// schedule has one time for each of some names. The zero value is ready to use.
type schedule struct {
	slots []*slot // a heap, the earliest first
	named map[string]*slot
}

type slot struct {
	name  string
	at    record.Millis
	index int
}

// set gives a name its time, or takes it off the schedule if that is zero.
func (s *schedule) set(name string, at record.Millis) {
	if earlier := s.named[name]; earlier != nil {
		heap.Remove(s, earlier.index)
	}
	if at != 0 {
		heap.Push(s, &slot{name: name, at: at})
	}
}

// takeDue removes the names whose time has come.
func (s *schedule) takeDue(now record.Millis) (names []string) {
	for len(s.slots) > 0 && s.slots[0].at <= now {
		names = append(names, heap.Pop(s).(*slot).name)
	}
	return names
}

// The rest is heap.Interface.

func (s *schedule) Len() int { return len(s.slots) }

func (s *schedule) Less(a, b int) bool { return s.slots[a].at < s.slots[b].at }

func (s *schedule) Swap(a, b int) {
	s.slots[a], s.slots[b] = s.slots[b], s.slots[a]
	s.slots[a].index, s.slots[b].index = a, b
}

func (s *schedule) Push(item any) {
	added := item.(*slot)
	added.index = len(s.slots)
	s.slots = append(s.slots, added)
	if s.named == nil {
		s.named = map[string]*slot{}
	}
	s.named[added.name] = added
}

func (s *schedule) Pop() any {
	last := s.slots[len(s.slots)-1]
	s.slots = s.slots[:len(s.slots)-1]
	delete(s.named, last.name)
	return last
}
