package topics

import (
	"runtime"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/weir/weir/internal/filter"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/record"
)

const maxCompiled = 256

// Selection says which of a partition's records a reader wants.
type Selection struct {
	EndTime record.Millis  // none received at or after it; 0 for no end
	Filter  *filter.Filter // nil for all
	// TurnBy, if set, is when to stop waiting for a turn to run the filter.
	TurnBy time.Time
	// Guarded is for a group, which must not read past a barrier or into another lane. The read stops at Before, which
	// must be where a batch starts, and at records written under a newer routing than the topic that it was given.
	Guarded bool
	Before  record.Offset
}

// filters compiles queries, and shares out the processors among those who run them.
type filters struct {
	compiled *lru.Cache[string, *filter.Filter]
	// turns lets a tenant run one scan for each processor, however many it asks for.
	turns *admit.Gate
}

func newFilters() filters {
	compiled, _ := lru.New[string, *filter.Filter](maxCompiled) // It fails only for a size below 1.
	return filters{compiled: compiled, turns: admit.NewGate(2 * int64(runtime.GOMAXPROCS(0)))}
}

// Select makes a Selection. A query that is in use is compiled once.
func (s *Service) Select(query string, endTime record.Millis) (sel Selection, err error) {
	sel.EndTime = endTime
	if strings.TrimSpace(query) == "" {
		return sel, nil
	}
	var ok bool
	if sel.Filter, ok = s.filters.compiled.Get(query); ok {
		return sel, nil
	}
	if sel.Filter, err = filter.Compile(query); err == nil {
		s.filters.compiled.Add(query, sel.Filter)
	}
	return sel, err
}
