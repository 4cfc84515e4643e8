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

func newSelection(w *workload, query string) (_ *selection, err error) {
	if query == "" {
		if query, err = onePercent(w); err != nil {
			return nil, err
		}
	}
	compiled, err := filter.Compile(query)
	if err != nil {
		return nil, fmt.Errorf("-query: %w", err)
	}
	s, now := &selection{query: query}, record.Now()
	for _, r := range w.requests {
		for _, body := range r.records {
			if compiled.Match(&record.Record{Body: body}, now) {
				s.want.add(body)
			}
		}
	}
	return s, nil
}

// plainWord is text that needs no escape in a filter, and is not compared as a number.
var plainWord = regexp.MustCompile(`^[A-Za-z][\w.:/-]*$`)

// onePercent finds the test of one field against one word that keeps nearest to 1% of the records.
func onePercent(w *workload) (string, error) {
	counts, seen := map[[2]string]int{}, 0
	for _, r := range w.requests[:min(len(w.requests), distinctRequests)] {
		for i := 0; i < len(r.records); i += 7 {
			seen++
			for name, value := range gjson.ParseBytes(r.records[i]).ForEach {
				if plainWord.MatchString(name.Str) && plainWord.MatchString(value.Str) {
					counts[[2]string{name.Str, value.Str}]++
				}
			}
		}
	}
	best, least := "", math.Inf(1)
	for test, count := range counts {
		query := fmt.Sprintf("op_eq(v(%q), %q)", test[0], test[1])
		if off := math.Abs(math.Log(100 * float64(count) / float64(seen))); off < least || off == least && query < best {
			best, least = query, off
		}
	}
	if best == "" {
		return "", errors.New("the records have no field that holds a word to filter by; give -query")
	}
	return best, nil
}
