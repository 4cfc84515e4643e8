package client_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

func (w *world) stored() (records []client.Record) {
	for _, p := range must(w.Topic(w.ctx, "logs")).Partitions {
		for next := p.Start; next < p.End; {
			read := must(w.Read(w.ctx, "logs", p.Partition, client.ReadRequest{Offset: next}))
			records, next = append(records, read.Records...), read.NextOffset
		}
	}
	return records
}

func TestProducerKeepsKeyOrderAndStoresOnceWhenRepliesAreLost(t *testing.T) {
	for name, cfg := range map[string]client.ProducerConfig{"keyed": {Connections: 4}, "one partition": {Partition: 2}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 4)
			var calls atomic.Int64
			c := connect(t, w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
				if calls.Add(1)%3 == 0 {
					gateway.ServeHTTP(httptest.NewRecorder(), r)
					rw.WriteHeader(http.StatusBadGateway)
					return
				}
				gateway.ServeHTTP(rw, r)
			}))
			cfg.BatchBytes = 2 << 10
			w.writeWith(c, "logs", cfg, 3000)
			var y tally
			check(t, y.handle(w.ctx, w.stored()))
			w.onceEach(&y)
			w.inKeyOrder(&y)
		})
	}
}

func TestProducerBatchesAndCompresses(t *testing.T) {
	w := newWorld(t, 1)
	var writes, size atomic.Int64
	c := connect(t, w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if r.Method == http.MethodPost {
			writes.Add(1)
			size.Add(r.ContentLength)
		}
		gateway.ServeHTTP(rw, r)
	}))
	p := must(c.Producer("logs", client.ProducerConfig{Linger: time.Hour}))
	for range 1000 {
		check(t, p.Send(w.ctx, client.Message{Kind: client.Text, Body: bytes.Repeat([]byte("log "), 25)}))
	}
	check(t, p.Flush(w.ctx))
	if writes.Load() != 1 || size.Load() > 10_000 || p.Stored() != 1000 {
		t.Errorf("%d messages of 100 bytes took %d writes and %d bytes", p.Stored(), writes.Load(), size.Load())
	}
	check(t, p.Close(w.ctx))
	equal(t, "a late Send", p.Send(w.ctx, client.Message{Body: []byte("1")}), client.ErrClosed)
}

func TestMessagesComeBackAsTheyWereSent(t *testing.T) {
	w := newWorld(t, 1)
	p := must(w.Producer("logs", client.ProducerConfig{}))
	messages := []client.Message{
		{Key: []byte("é"), Body: []byte(`{"b": 1.0,"a":"\u00e9"}`)},
		{Kind: client.Text, Body: []byte("two\nlines")},
		{Kind: client.Text},
		{Kind: client.Binary, Body: bytes.Repeat([]byte{0xff}, 1<<20)},
	}
	for _, m := range messages {
		check(t, p.Send(w.ctx, m))
	}
	for _, bad := range []client.Message{{}, {Body: []byte("{")}, {Kind: client.Text, Body: []byte{0xff}}, {Kind: 9}} {
		equal(t, "a bad message", client.CodeOf(p.Send(w.ctx, bad)), client.InvalidRecord)
	}
	equal(t, "a large one", client.CodeOf(p.Send(w.ctx, client.Message{Kind: client.Binary, Body: make([]byte, 1<<20+1)})), client.TooLarge)
	check(t, p.Send(w.ctx, client.Message{Body: []byte("{\r\n \"a\": 1\n}\n")}))
	check(t, p.Close(w.ctx))
	messages = append(messages, client.Message{Body: []byte(`{"a":1}`)})
	records := w.stored()
	equal(t, "records", len(records), len(messages))
	for i, r := range records {
		if m := messages[i]; r.Kind != m.Kind || !bytes.Equal(r.Key, m.Key) || !bytes.Equal(r.Body, m.Body) {
			t.Errorf("record %d is %v %q %.50q", i, r.Kind, r.Key, r.Body)
		}
	}
}

func TestKeyFieldKeysEachMessage(t *testing.T) {
	w := newWorld(t, 1)
	w.writeWith(w.Client, "logs", client.ProducerConfig{KeyField: "n"}, 21)
	equal(t, "the last key", string(w.stored()[20].Key), "20")
}

func TestSendWaitsWhileTheServiceDoes(t *testing.T) {
	w := newWorld(t, 1)
	c := connect(t, w.front(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a hang-up.
		<-r.Context().Done()
	}))
	p := must(c.Producer("logs", client.ProducerConfig{BatchBytes: 1000}))
	ctx, cancel := context.WithTimeout(w.ctx, 200*time.Millisecond)
	defer cancel()
	for taken := 0; p.Send(ctx, client.Message{Kind: client.Binary, Body: make([]byte, 100)}) == nil; taken++ {
		if taken > 20 {
			t.Fatal("the producer holds more than two batches")
		}
	}
	if err := p.Close(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Close = %v", err)
	}
}

func TestFailedProducerSaysSoFromThenOn(t *testing.T) {
	w := newWorld(t, 1)
	p, m := must(w.Producer("absent", client.ProducerConfig{})), client.Message{Body: []byte("1")}
	check(t, p.Send(w.ctx, m))
	for _, err := range []error{p.Flush(w.ctx), p.Send(w.ctx, m), p.Close(w.ctx)} {
		equal(t, "the code", client.CodeOf(err), client.NotFound)
	}
	equal(t, "stored", p.Stored(), 0)
}
