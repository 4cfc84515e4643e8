package client_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/testkit"
)

// withDeadLetters gives the group the dead-letter topic "dead", and creates the group if there is none.
func (w *world) withDeadLetters() {
	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "dead"}))
	if _, err := w.CreateGroup(w.ctx, client.GroupSettings{Name: "g", TopicIDs: client.TopicRefs{"logs"}}); client.CodeOf(err) != client.AlreadyExists {
		check(w.t, err)
	}
	must(w.ChangeGroup(w.ctx, "g", client.GroupSettings{DeadLetter: &client.DeadLetter{Topic: "dead"}}))
}

// failingAt handles the records before an offset, and fails there.
func (y *tally) failingAt(offset client.Offset, fail func(client.Record) error) client.Handler {
	return func(ctx context.Context, records []client.Record) error {
		for i, r := range records {
			if r.Offset == offset {
				return errors.Join(y.handle(ctx, records[:i]), fail(r))
			}
		}
		return y.handle(ctx, records)
	}
}

func TestRecord500Of1000AlwaysFails(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 1000)
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	var y tally
	cfg := w.settings("a")
	cfg.MaxFetchLogGroupSize, cfg.MaxTries, cfg.Logger = 0, 2, slog.New(slog.NewTextHandler(log, nil))
	w.consume(cfg, y.failingAt(500, func(r client.Record) error { return client.FailedAt(r, errors.New("no such account")) }))
	testkit.Eventually(t, "the log to name it more than MaxTries times", func() bool {
		return strings.Count(string(must(os.ReadFile(log.Name()))), "offset=500") > 2
	})
	w.await("those before it to be committed", func(g client.GroupPage) bool { return g.Partitions[0].Committed == 500 })
	equal(t, "records", y.seen(), span(0, 499))

	w.withDeadLetters()
	w.awaitNoLag()
	equal(t, "records", y.seen(), append(span(0, 499), span(500, 1000)...))
	letters := must(w.Search(w.ctx, "dead", client.SearchRequest{})).Records
	equal(t, "dead letters", len(letters), 1)
	reason, _ := letters[0].Header("weir-reason")
	equal(t, "the reason", string(reason), "no such account")

	equal(t, "redriven", must(w.RedriveGroup(w.ctx, "g", false)).Redriven, 1)
	testkit.Eventually(t, "it to come back", func() bool { return len(y.seen()) == 1000 })
	w.onceEach(&y)
}

func TestStopWithFailedAtCommitsThoseBefore(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 20)
	fatal := errors.New("the pipe is closed")
	for offset, fail := range []func(client.Record) error{
		func(r client.Record) error { return client.Stop(client.FailedAt(r, fatal)) },
		func(r client.Record) error { return client.FailedAt(r, client.Stop(fatal)) },
	} {
		at := client.Offset(5 + offset)
		if err := client.Consume(w.ctx, w.settings("a"), new(tally).failingAt(at, fail)); !errors.Is(err, fatal) {
			t.Fatalf("got %v", err)
		}
		equal(t, "committed", must(w.Group(w.ctx, "g")).Partitions[0].Committed, at)
	}
	err := client.Consume(w.ctx, w.settings("a"), func(context.Context, []client.Record) error { return client.FailedAt(client.Record{}, fatal) })
	if err == nil || !strings.Contains(err.Error(), "was not given") {
		t.Fatalf("a stranger's record gave %v", err)
	}
}

func TestConsumerIsToldOnlyOfDeletionsThatConcernIt(t *testing.T) {
	w := newWorld(t, 1)
	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "old"}))
	must(w.CreateGroup(w.ctx, client.GroupSettings{Name: "g", TopicIDs: client.TopicRefs{"logs", "old"}}))
	check(t, w.DeleteTopic(w.ctx, "old", true))
	w.write(1, 10)
	cfg := w.settings("a")
	cfg.TopicIDs, cfg.OnTopicsDeleted = nil, func(names []string) error { return errors.New(strings.Join(names, ",")) }
	a := w.consume(cfg, new(tally).handle)
	w.awaitNoLag()
	check(t, w.DeleteTopic(w.ctx, "logs", true))
	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "logs"}))
	equal(t, "the error", a.wait(), errors.New("logs"))
}
