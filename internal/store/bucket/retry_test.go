package bucket

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// trickle is a body that takes a pause over each byte.
type trickle struct {
	left  int
	pause time.Duration
}

func (t *trickle) Read(into []byte) (int, error) {
	if t.left == 0 {
		return 0, io.EOF
	}
	time.Sleep(t.pause)
	t.left--
	return copy(into, "x"), nil
}

func TestAnUploadIsCutOffOnlyWhenItStalls(t *testing.T) {
	t.Parallel()
	const patience = time.Second
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err == nil {
			w.Header().Set("ETag", "1")
		}
	}))
	defer server.Close()
	b := &Bucket{}
	client := &http.Client{Transport: newTransport(&b.counters)}
	for body, want := range map[*trickle]error{{left: 20, pause: patience / 10}: nil, {left: 1, pause: 2 * patience}: errSilent} {
		err := b.try(t.Context(), request{operation: opPut, send: func(ctx context.Context) error {
			put, err := http.NewRequestWithContext(ctx, http.MethodPut, server.URL, body)
			if err != nil {
				return err
			}
			reply, err := client.Do(put)
			if err != nil {
				return err
			}
			return reply.Body.Close()
		}}, patience)
		if !errors.Is(err, want) {
			t.Errorf("with pauses of %v: got %v, want %v", body.pause, err, want)
		}
	}
}
