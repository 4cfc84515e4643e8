package journal

import (
	"maps"
	"slices"
	"sync"

	"github.com/weir/weir/internal/log/journal/state"
)

// worklist is the names that some background work has yet to look at. Only the gateway that does the work keeps them.
type worklist struct {
	mu     sync.Mutex
	active bool
	all    bool // everything must be looked at, since changes may have been missed
	names  map[string]bool
}

func (w *worklist) add(names ...string) {
	if len(names) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.active {
		return
	}
	if w.names == nil {
		w.names = map[string]bool{}
	}
	for _, name := range names {
		w.names[name] = true
	}
}

func (w *worklist) addAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.all = true
}

// take empties the list, and keeps names from now on.
func (w *worklist) take() (names []string, all bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	names, all = slices.Collect(maps.Keys(w.names)), w.all || !w.active
	w.active, w.all, w.names = true, false, nil
	return names, all
}

// stop keeps no names until the next take.
func (w *worklist) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.active, w.names = false, nil
}

// takeTopics is take for a list of topics.
func (j *journal) takeTopics(w *worklist) []string {
	ids, all := w.take()
	if all {
		j.read(func(s *state.State) { ids = slices.Collect(maps.Keys(s.Topics)) })
	}
	return ids
}
