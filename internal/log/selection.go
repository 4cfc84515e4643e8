package log

import (
	"context"
	"runtime"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/weir/weir/internal/filter"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/limit/fair"
	"github.com/weir/weir/internal/record"
)

const maxCompiled = 256

// Selection says which of a partition's records a reader wants.
type Selection struct {
	EndTime record.Millis  // none received at or after it; 0 for no end
	Filter  *filter.Filter // nil for all
	Until   record.Offset  // none at or after it; 0 for no such bound
	// TurnBy, if set, is when to stop waiting for a turn to run the filter.
	TurnBy time.Time
	// Guarded is for a group, which must not read past a barrier or into another lane. The read stops at Before, which
	// must be where a batch starts, and at records written under a newer routing than the topic that it was given.
	Guarded bool
	Before  record.Offset
}

// Filters compiles queries, and shares out the processors among those who run them.
type Filters struct {
	compiled *lru.Cache[string, *filter.Filter]
	// turns lets a tenant run one scan for each processor, however many it asks for.
	turns *admit.Gate
}

// NewFilters returns the filters of one region.
func NewFilters() *Filters {
	compiled, _ := lru.New[string, *filter.Filter](maxCompiled) // It fails only for a size below 1.
	return &Filters{compiled: compiled, turns: admit.NewGate(2 * int64(runtime.GOMAXPROCS(0)))}
}

// Compile returns nil for a blank query. A query that is in use is compiled once.
func (f *Filters) Compile(query string) (*filter.Filter, error) {
	if strings.TrimSpace(query) == "" {
		return nil, nil
	}
	if compiled, ok := f.compiled.Get(query); ok {
		return compiled, nil
	}
	compiled, err := filter.Compile(query)
	if err != nil {
		return nil, err
	}
	f.compiled.Add(query, compiled)
	return compiled, nil
}

// TakeTurn waits until the tenant may run a filter.
func (f *Filters) TakeTurn(ctx context.Context, tenantID string) (endTurn func(), err error) {
	fair.FromContext(ctx).Release() // Those who run filters may be waiting for it.
	turn := f.turns.Ticket(tenantID)
	if err := turn.Enter(ctx, 1); err != nil {
		turn.Leave()
		return nil, err
	}
	return turn.Leave, nil
}
