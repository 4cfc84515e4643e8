package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/testkit"
)

type everyTopic struct{}

func (everyTopic) Exists(context.Context, string) (bool, error) { return true, nil }
func (everyTopic) Deleted(string) bool                          { return false }

var testKey = log.Key{Topic: "logs", Partition: 1}

func openEngine(t *testing.T) *Engine {
	t.Helper()
	conn, logger := testkit.Broker(t), testkit.Log(t)
	s, err := Open(Config{Region: "local", Conn: conn, Peers: peers.New(conn, "local", logger), Topics: everyTopic{}, Logger: logger})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// becomeSequencer makes appends wait for the test.
func becomeSequencer(t *testing.T, p *partition) {
	testkit.Eventually(t, "the test is the sequencer", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		idle := !p.sequencing
		p.sequencing = true
		return idle
	})
}

func framesOf(body string) []record.Frame {
	var b record.Builder
	b.Add(&record.Record{Body: []byte(body)})
	return b.Frames()
}

func TestGroupCommit(t *testing.T) {
	s, ctx := openEngine(t), t.Context()
	p := s.partition(testKey)
	becomeSequencer(t, p)
	abandoned, abandon := context.WithCancel(ctx)
	abandon()
	writes := []struct {
		ctx  context.Context
		id   string
		want api.Code
	}{{ctx, "", ""}, {abandoned, "", api.Unavailable}, {ctx, "", ""}, {ctx, "alone", ""}, {ctx, "", ""}, {ctx, "", ""}}
	var queued []*queuedAppend
	for i, w := range writes {
		queued = append(queued, s.enqueue(w.ctx, testKey, appendRequest{frames: framesOf(fmt.Sprint(i)), id: w.id}))
	}
	s.sequence(ctx, p)
	for i, q := range queued {
		if _, err := q.wait(ctx); api.CodeOf(err) != writes[i].want {
			t.Errorf("write %d: got %v, want %q", i, err, writes[i].want)
		}
	}
	stored, err := p.load(ctx, 1, 10, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	var batches []string
	for _, b := range stored {
		var bodies string
		if err := record.Each(b.Frames, func(r *record.Record) { bodies += string(r.Body) }); err != nil {
			t.Fatal(err)
		}
		batches = append(batches, bodies)
	}
	if want := []string{"02", "3", "45"}; !slices.Equal(batches, want) {
		t.Errorf("got batches %q, want %q", batches, want)
	}
}

func TestAMarkerIsNotRefusedWithTheStaleRecordsBesideIt(t *testing.T) {
	s, ctx := openEngine(t), t.Context()
	if _, err := s.Mark(ctx, testKey, log.Marker{Routing: 1}); err != nil {
		t.Fatal(err)
	}
	p := s.partition(testKey)
	becomeSequencer(t, p)
	write := s.enqueue(ctx, testKey, appendRequest{frames: framesOf("late")})
	marker := s.enqueue(ctx, testKey, appendRequest{notBefore: 1})
	s.sequence(ctx, p)
	if _, err := write.wait(ctx); !errors.Is(err, log.ErrStaleRouting) {
		t.Errorf("the records got %v", err)
	}
	if _, err := marker.wait(ctx); err != nil {
		t.Errorf("the marker got %v", err)
	}
}
