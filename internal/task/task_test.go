package task

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestEachReturnsAPanicAndRunsTheRest(t *testing.T) {
	for _, count := range []int{1, 100} {
		var ran atomic.Int64
		err := Each(make([]int, count), func(i, _ int) error {
			ran.Add(1)
			if i == 0 {
				panic("the first item")
			}
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), "the first item") || int(ran.Load()) != count {
			t.Errorf("of %d items %d ran, with error %v", count, ran.Load(), err)
		}
	}
}

func TestALoopOutlivesAPanic(t *testing.T) {
	var logged bytes.Buffer
	g := NewGroup(slog.New(slog.NewTextHandler(&logged, nil)))
	signal, again := NewSignal(), make(chan struct{})
	rounds := 0
	g.Repeat("sweeping", signal, func(context.Context) time.Duration {
		rounds++
		if rounds == 1 {
			signal.Send()
			panic("a bad round")
		}
		close(again)
		return time.Hour
	})
	<-again
	g.Stop()
	if text := logged.String(); !strings.Contains(text, "sweeping") || !strings.Contains(text, "a bad round") {
		t.Errorf("the log has %q", text)
	}
}

func TestWorkThatComesAfterStopRunsWithAnEndedContext(t *testing.T) {
	g := NewGroup(slog.Default())
	g.Stop()
	var got error
	g.Go("late", func(ctx context.Context) { got = ctx.Err() })
	if got == nil {
		t.Error("the work did not run, or its context had not ended")
	}
}
