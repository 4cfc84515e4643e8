// Package filter compiles the filter language of docs/filters.md, and evaluates it on records' bytes.
//
// A filter is parsed into terms (parse.go), checked against the table of functions (functions.go) and turned into
// closures (compile.go). Every value is text or null: it points into the record, into the filter, or into an arena that
// is reused from record to record. Most records never get that far, because they lack a substring that the filter
// cannot do without (prefilter.go).
package filter

import (
	"sync"
	"unsafe"

	"github.com/weir/weir/internal/record"
)

// Limits on a filter.
const (
	maxText  = 16 << 10
	maxDepth = 64
)

// Limits on judging one record. They count work and never time, so a verdict is the same on every server.
const (
	maxSteps = 1 << 27 // a step is about one byte looked at
	maxArena = 16 << 20
)

// Filter is a compiled filter. It is safe for concurrent use.
type Filter struct {
	prefilter prefilter // of the log_keep rules together
	rules     []rule
	text      *searchText // nil for none
	warning   string
}

type rule struct {
	keep bool
	cond evaluator
	// prefilter lets a log_drop rule pass a record without looking up a field.
	prefilter prefilter
}

// Compile reads a filter. Its error is an api.InvalidQuery that gives the line, the column and the cause.
func Compile(text string) (*Filter, error) {
	terms, err := parse(text)
	if err != nil {
		return nil, err
	}
	c := compiler{source: source(text)}
	f := new(Filter)
	for _, t := range terms {
		r, err := c.rule(t)
		if err != nil {
			return nil, err
		}
		if r.keep {
			f.prefilter, r.prefilter = allOf(f.prefilter, r.prefilter), nil
		}
		f.rules = append(f.rules, r)
	}
	f.warning = c.warning
	if !c.readsField {
		f.warning = "the query looks at no field, so it keeps every record or none; to find text, run 'weir search TOPIC TEXT'"
	}
	return f, nil
}

// Warning says why the filter is likely a mistake, or is empty.
func (f *Filter) Warning() string { return f.warning }

// Match reports whether the filter keeps a record that the server received at the given time. A record that would take
// too much work to judge is kept: its consumer can still drop it, and could never get it back.
func (f *Filter) Match(r *record.Record, received record.Millis) bool {
	keep, _ := f.Judge(r, received)
	return keep
}

// Judge is Match that also says about how many steps it took, so that a caller knows when to look at the clock.
func (f *Filter) Judge(r *record.Record, received record.Millis) (keep bool, steps int) {
	body := view(r.Body)
	if !f.prefilter.passes(body) || f.text != nil && !f.text.isIn(r) {
		return false, len(body)
	}
	s := states.Get().(*state)
	s.record, s.received, s.steps = *r, received, maxSteps
	keep = true
	for _, rule := range f.rules {
		holds := s.spend(len(body)*len(rule.prefilter)) && rule.prefilter.passes(body) && s.test(rule.cond)
		if s.steps < 0 {
			break
		}
		if holds != rule.keep {
			keep = false
			break
		}
	}
	steps = len(body) + int(maxSteps-max(s.steps, 0))
	s.record = record.Record{}
	if cap(s.arena) > 2*record.MaxBody {
		s.arena = nil
	}
	states.Put(s)
	return keep, steps
}

// evaluator computes a term's value for the record in s.
type evaluator func(s *state) value

// state is the judging of one record.
type state struct {
	record   record.Record
	received record.Millis
	steps    int64  // left; once it is negative, values mean nothing and evaluation only unwinds
	arena    []byte // computed texts, each of which is left alone until the test that made it returns

	indexArrays bool // a number in a dotted name picks an element; only Key sets it
}

var states = sync.Pool{New: func() any { return new(state) }}

// spend takes steps from the budget, and reports whether it had them.
func (s *state) spend(steps int) bool { return s.spendEach(steps, 1) }

func (s *state) spendEach(count, steps int) bool {
	s.steps -= int64(count) * int64(steps)
	if len(s.arena) > maxArena {
		s.steps = -1
	}
	return s.steps >= 0
}

// test evaluates a condition, and frees the texts that it computed.
func (s *state) test(e evaluator) bool {
	mark := len(s.arena)
	holds := e(s).truth()
	s.arena = s.arena[:mark]
	return holds
}

// adopt takes back the arena after an append to it, and returns what was appended.
func (s *state) adopt(grown []byte) string {
	added := view(grown[len(s.arena):])
	s.arena = grown
	return added
}

// view shares b's bytes, which must not change while the string is in use.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// bytesOf shares s's bytes, for reading only.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
