package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/filter"
	"github.com/weir/weir/internal/record"
)

// selection is a filter, and the records of the workload that it keeps.
type selection struct {
	query string
	want  tally
}

// newSelection judges its own query with gjson, so that a wrong filter fails the run. Only Weir can judge a given one.
func newSelection(w *workload, query string) (*selection, error) {
	var keeps func(body []byte) bool
	if query == "" {
		test, err := onePercent(w)
		if err != nil {
			return nil, err
		}
		query = test.query()
		keeps = func(body []byte) bool { return gjson.GetBytes(body, gjson.Escape(test.field)).Str == test.word }
	} else {
		compiled, err := filter.Compile(query)
		if err != nil {
			return nil, fmt.Errorf("-query: %w", err)
		}
		keeps = func(body []byte) bool { return compiled.Match(&record.Record{Body: body}, record.Now()) }
	}
	s := &selection{query: query}
	for _, r := range w.requests {
		for _, body := range r.records {
			if keeps(body) {
				s.want.add(body)
			}
		}
	}
	return s, nil
}

type fieldTest struct{ field, word string }

func (t fieldTest) query() string { return fmt.Sprintf("op_eq(v(%q), %q)", t.field, t.word) }

// plainWord is text that needs no escape in a filter, and is not compared as a number.
var plainWord = regexp.MustCompile(`^[A-Za-z][\w.:/-]*$`)

// onePercent finds the test of one field against one word that keeps nearest to 1% of the records.
func onePercent(w *workload) (fieldTest, error) {
	counts, seen := map[fieldTest]int{}, 0
	for _, r := range w.requests[:min(len(w.requests), distinctRequests)] {
		for i := 0; i < len(r.records); i += 7 {
			seen++
			for name, value := range gjson.ParseBytes(r.records[i]).ForEach {
				if plainWord.MatchString(name.Str) && plainWord.MatchString(value.Str) {
					counts[fieldTest{name.Str, value.Str}]++
				}
			}
		}
	}
	best, least := fieldTest{}, math.Inf(1)
	for test, count := range counts {
		if off := math.Abs(math.Log(100 * float64(count) / float64(seen))); off < least || off == least && test.query() < best.query() {
			best, least = test, off
		}
	}
	if len(counts) == 0 {
		return best, errors.New("the records have no field that holds a word to filter by; give -query")
	}
	return best, nil
}
