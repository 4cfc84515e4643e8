package e2e

import (
	"fmt"
	"slices"
	"testing"
)

// chaosJob says what a job makes of its inputs.
type chaosJob struct {
	name    string
	outputs []string
	query   string
	drops   string                   // the key that the query leaves out
	route   func(sdkRecord) []string // the outputs that get a copy
}

var (
	copyJob  = chaosJob{name: "copy", outputs: []string{"all"}, route: func(sdkRecord) []string { return []string{"all"} }}
	splitJob = chaosJob{
		name: "split", outputs: []string{"left", "right"}, query: `op_ne(v("key"), "p0-3")`, drops: "p0-3",
		route: func(r sdkRecord) []string { return [][]string{{"left"}, {"right"}, {"left", "right"}, nil}[r.N%4] },
	}
)

// jobOutput is a record in one of a job's outputs.
type jobOutput struct{ Output, Body string }

// wanted returns the outputs for so many inputs of each key.
func (job chaosJob) wanted(flushed map[string]int) (outputs []jobOutput) {
	for key, count := range flushed {
		for n := 0; n < count && key != job.drops; n++ {
			input := sdkRecord{key, n}
			for _, output := range job.route(input) {
				outputs = append(outputs, jobOutput{output, input.body()})
			}
		}
	}
	return outputs
}

// check requires each input's outputs to be stored once, and nothing else to be.
func (job chaosJob) check(flushed map[string]int, stored []jobOutput) (found []violation) {
	times := map[jobOutput]int{}
	for _, output := range stored {
		times[output]++
	}
	for _, output := range job.wanted(flushed) {
		switch n := times[output]; {
		case n == 0:
			found = append(found, violation{"output lost", fmt.Sprint(output)})
		case n > 1:
			found = append(found, violation{"output repeated", fmt.Sprintf("%v is stored %d times", output, n)})
		}
		delete(times, output)
	}
	for output := range times {
		found = append(found, violation{"output with no input", fmt.Sprint(output)})
	}
	return found
}

func TestJobCheckerFindsPlantedFaults(t *testing.T) {
	flushed := map[string]int{"a": 4, splitJob.drops: 1}
	copyOf := func(output, key string, n int) jobOutput { return jobOutput{output, sdkRecord{key, n}.body()} }
	sound := []jobOutput{copyOf("left", "a", 0), copyOf("right", "a", 1), copyOf("left", "a", 2), copyOf("right", "a", 2)}
	if found := splitJob.check(flushed, sound); len(found) > 0 {
		t.Fatalf("sound outputs gave %v", found)
	}
	for rule, stored := range map[string][]jobOutput{
		"output repeated":      append(slices.Clone(sound), sound[1]),
		"output lost":          sound[:3],
		"output with no input": append(slices.Clone(sound), copyOf("left", splitJob.drops, 0)),
	} {
		if found := splitJob.check(flushed, stored); len(found) != 1 || found[0].Rule != rule {
			t.Errorf("a planted %q gave %v", rule, found)
		}
	}
}
