package e2e

import (
	"reflect"
	"testing"
	"time"
)

// patience bounds every wait. It is long enough for a loaded machine, and only a failing test spends it.
var patience = func() time.Duration {
	if raceEnabled() {
		return 3 * time.Minute // The servers are several times slower.
	}
	return 45 * time.Second
}()

const (
	pollEvery = 15 * time.Millisecond
	// forever, in seconds, outlasts patience: a test that passes with such a timer did not depend on its firing.
	forever = 600
)

func poll(condition func() bool) bool { return pollEach(pollEvery, condition) }

func pollEach(pause time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(pause) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// eventually waits for a condition.
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	if !poll(condition) {
		t.Fatalf("waited %s in vain until %s", patience, what)
	}
}

// staySilent lets time pass, for the tests in which a consumer's silence is the input.
func staySilent(since time.Time, span time.Duration) { time.Sleep(time.Until(since.Add(span))) }

// boundary returns a millisecond that is later than all that has happened, and no later than all that will.
func boundary() int64 {
	next := time.Now().UnixMilli() + 1
	for time.Now().UnixMilli() < next {
		time.Sleep(time.Until(time.UnixMilli(next)))
	}
	return next
}

// equal stops the test unless got is want.
func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
