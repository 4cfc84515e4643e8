package source

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/record"
)

func TestFollow(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	write := func(path string, flag int, text string) {
		t.Helper()
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o600)
		if err == nil {
			_, err = file.WriteString(text)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
	}
	heard := make(chan string, 100)
	expect := func(parts ...string) {
		t.Helper()
		for _, want := range parts {
			select {
			case got := <-heard:
				if !strings.Contains(got, want) {
					t.Fatalf("got %s, want %s", got, want)
				}
			case <-time.After(30 * time.Second):
				t.Fatalf("never got %s", want)
			}
		}
	}
	write(path, 0, "a,b\n1,2\n3,")
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		heard <- Follow(ctx, path, Options{Notice: func(text string) { heard <- text }}, func(r *record.Record) error {
			heard <- string(r.Body)
			return nil
		}).Error()
	}()
	expect(`{"a":"1","b":"2"}`)
	write(path, os.O_APPEND, "4\n5,hal")
	expect(`{"a":"3","b":"4"}`)

	// The file is longer than it was, so only its content shows the truncation.
	write(path, os.O_TRUNC, "c,d\nlonger than,before it was\n")
	expect("line 4 was left out", "truncated", `{"c":"longer than","d":"before it was"}`)

	if err := os.Rename(path, path+".1"); err != nil {
		t.Fatal(err)
	}
	write(path, 0, "")
	write(path+".1", os.O_APPEND, "late,row\n")
	write(path, 0, "e,f\n6,7\n8,hal")
	expect(`{"c":"late","d":"row"}`, "rotated", `{"e":"6","f":"7"}`)
	stop()
	expect("line 3 was left out", ErrStopped.Error())
}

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
