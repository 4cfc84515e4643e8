package source

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/weir/weir/internal/record"
)

func TestUntilEndsAWaitingRead(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	go func() { _, _ = io.WriteString(w, "whole\nhal") }()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var got []string
	err := Read(Until(ctx, r), "stdin", Options{}, func(r *record.Record) error {
		got = append(got, string(r.Body))
		go stop()
		return nil
	})
	if !errors.Is(err, ErrStopped) || strings.Join(got, "|") != "whole" {
		t.Errorf("got %q, %v", got, err)
	}
}
