package task

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
)

// newGated returns work that tells when a run begins, and ends it with the error that it is sent.
func newGated(t *testing.T) (s *Shared, begun <-chan struct{}, end chan<- error) {
	t.Helper()
	group := NewGroup(slog.New(slog.DiscardHandler))
	t.Cleanup(group.Stop)
	begins, ends := make(chan struct{}, 10), make(chan error)
	return NewShared(group, "work", func(ctx context.Context) error {
		begins <- struct{}{}
		select {
		case err := <-ends:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}), begins, ends
}

func TestCallersDuringARunShareTheNext(t *testing.T) {
	s, begun, end := newGated(t)
	s.Start()
	<-begun
	runs := []*sharedRun{s.request(), s.request(), s.request()}
	second := errors.New("the second run")
	end <- errors.New("the first run")
	<-begun
	end <- second
	for _, run := range runs {
		<-run.done
		if !errors.Is(run.err, second) {
			t.Errorf("a caller got %v, want the outcome of the second run", run.err)
		}
	}
	s.group.Stop()
	if len(begun) > 0 {
		t.Error("there was a run that nobody asked for")
	}
}

func TestACallerWhoGivesUpLeavesTheRunAlone(t *testing.T) {
	s, begun, end := newGated(t)
	s.Start()
	<-begun
	other := s.request()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Do(ended); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	end <- nil
	end <- nil
	<-other.done
	if other.err != nil {
		t.Fatalf("the other caller got %v", other.err)
	}
}

func TestSharedWorkAnswersAfterAPanicAndAfterStop(t *testing.T) {
	group := NewGroup(slog.New(slog.DiscardHandler))
	runs := 0
	s := NewShared(group, "work", func(ctx context.Context) error {
		runs++
		if runs == 1 {
			panic("the first run")
		}
		return ctx.Err()
	})
	if err := s.Do(t.Context()); err == nil || !strings.Contains(err.Error(), "the first run") {
		t.Errorf("a panic gave %v", err)
	}
	if err := s.Do(t.Context()); err != nil {
		t.Errorf("the run after a panic gave %v", err)
	}
	group.Stop()
	if err := s.Do(t.Context()); !errors.Is(err, context.Canceled) {
		t.Errorf("a run after Stop gave %v", err)
	}
}
