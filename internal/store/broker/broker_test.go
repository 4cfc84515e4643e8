package broker_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/testkit"
)

func is(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

// logOf makes a log with a message for each word.
func logOf(t *testing.T, conn *broker.Conn, words string) broker.Stream {
	t.Helper()
	log := conn.Log("l")
	is(t, log.Create(t.Context()), nil)
	for i, word := range strings.Fields(words) {
		_, _, err := log.Append(t.Context(), broker.Seq(i), "", "", []byte(word))
		is(t, err, nil)
	}
	return log
}

func wantRead(t *testing.T, s broker.Stream, from broker.Seq, count, maxBytes int, want string) {
	t.Helper()
	messages, err := s.Read(t.Context(), from, count, maxBytes)
	var words []string
	for _, m := range messages {
		words = append(words, m.Key+string(m.Data))
	}
	if got := strings.Join(words, " "); err != nil || got != want {
		t.Errorf("from %d: got %q, %v; want %q", from, got, err, want)
	}
}

func TestAppendIsACompareAndSet(t *testing.T) {
	log := logOf(t, testkit.Broker(t), "a b")
	for _, after := range []broker.Seq{0, 1, 3} {
		_, _, err := log.Append(t.Context(), after, "", "", []byte("x"))
		is(t, err, broker.ErrConflict)
	}
	for i, wantDuplicate := range []bool{false, true} {
		seq, duplicate, err := log.Append(t.Context(), broker.Seq(2+i), "", "id", []byte("c"))
		if err != nil || seq != 3 || duplicate != wantDuplicate {
			t.Errorf("attempt %d gave %d, %v, %v", i, seq, duplicate, err)
		}
	}
	is(t, log.Create(t.Context()), nil)
	wantRead(t, log, 1, 10, 1<<20, "a b c")
}

func TestReadKeepsToItsBoundsAndSkipsWhatWasPurged(t *testing.T) {
	ctx, log := t.Context(), logOf(t, testkit.Broker(t), "a b c d")
	is(t, log.PurgeBefore(ctx, 0), nil)
	is(t, log.PurgeBefore(ctx, 1), nil)
	wantRead(t, log, 1, 2, 1<<20, "a b")
	wantRead(t, log, 2, 1, 1<<20, "b")
	wantRead(t, log, 2, 10, 1, "b")
	_, err := log.Read(ctx, 5, 10, 1<<20)
	is(t, err, broker.ErrNoMessage)

	is(t, log.PurgeBefore(ctx, 3), nil)
	wantRead(t, log, 1, 10, 1<<20, "c d")
	if m, err := log.ReadLeader(ctx, 1); err != nil || m.Seq != 3 || string(m.Data) != "c" {
		t.Errorf("the leader gave %+v, %v", m, err)
	}
	if first, last, err := log.Range(ctx); err != nil || first != 3 || last != 4 {
		t.Errorf("the range is %d to %d, %v", first, last, err)
	}
}

func TestTheLargestRequestFitsAMessage(t *testing.T) {
	const size = 17 << 20
	log := logOf(t, testkit.Broker(t), "")
	_, _, err := log.Append(t.Context(), 0, "", "", make([]byte, size))
	is(t, err, nil)
	if messages, err := log.Read(t.Context(), 1, 1, 1); err != nil || len(messages[0].Data) != size {
		t.Errorf("read %d messages, %v", len(messages), err)
	}
}

func TestATableKeepsTheLastValueOfEachKey(t *testing.T) {
	ctx, table := t.Context(), testkit.Broker(t).Table("t")
	is(t, table.Create(ctx), nil)
	for _, step := range []struct {
		key, value string
		old        broker.Seq
		want       error
	}{
		{"g.a", "=1", 0, nil}, {"gg.a", "=2", 0, nil}, {"g.a", "=3", 0, broker.ErrConflict},
		{"g.a", "=4", 2, broker.ErrConflict}, {"g.a", "=5", 1, nil},
	} {
		_, err := table.Swap(ctx, step.key, step.old, []byte(step.value))
		is(t, err, step.want)
	}
	wantRead(t, table, 1, 10, 1<<20, "gg.a=2 g.a=5")
	if m, err := table.Get(ctx, "g.a"); err != nil || m.Seq != 3 || m.Key != "g.a" || string(m.Data) != "=5" {
		t.Errorf("got %+v, %v", m, err)
	}
	is(t, table.PurgeUnder(ctx, "g"), nil)
	_, err := table.Get(ctx, "g.a")
	is(t, err, broker.ErrNoMessage)
	wantRead(t, table, 1, 10, 1<<20, "gg.a=2")
}

func TestADeletedLogIsReportedAsMissing(t *testing.T) {
	ctx, conn := t.Context(), testkit.Broker(t)
	log := logOf(t, conn, "a")
	is(t, conn.Table("t").Create(ctx), nil)
	is(t, conn.Log("kept").Create(ctx), nil)
	is(t, log.Delete(ctx), nil)
	is(t, log.Delete(ctx), nil)
	if names, err := conn.Logs(ctx); err != nil || !slices.Equal(names, []string{"kept"}) {
		t.Errorf("the logs are %q, %v", names, err)
	}
	_, _, err := log.Range(ctx)
	is(t, err, broker.ErrNoStream)
	_, err = log.Read(ctx, 1, 1, 1)
	is(t, err, broker.ErrNoStream)
	_, _, err = log.Append(ctx, 1, "", "", nil)
	is(t, err, broker.ErrNoLeader)
}

func TestMessagesAndTheirIDsOutliveARestart(t *testing.T) {
	cfg := broker.ServerConfig{Dir: t.TempDir(), Log: testkit.Log(t)}
	for run := range broker.Seq(2) {
		server, err := broker.StartServer(cfg)
		is(t, err, nil)
		conn, err := server.Connect()
		is(t, err, nil)
		is(t, conn.Ping(t.Context()), nil)
		log := logOf(t, conn, "")
		if seq, duplicate, err := log.Append(t.Context(), run, "", "id", []byte("a")); err != nil || seq != 1 || duplicate != (run == 1) {
			t.Errorf("run %d gave %d, %v, %v", run, seq, duplicate, err)
		}
		wantRead(t, log, 1, 10, 1<<20, "a")
		conn.Close()
		server.Stop()
		if err := conn.Ping(t.Context()); api.CodeOf(err) != api.Unavailable {
			t.Errorf("a stopped server gave %v", err)
		}
	}
}

func TestAnUnusableFolderFailsTheStart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	is(t, os.WriteFile(file, nil, 0o600), nil)
	if server, err := broker.StartServer(broker.ServerConfig{Dir: file, Log: testkit.Log(t)}); err == nil {
		server.Stop()
		t.Error("the server started in a file")
	}
}

func TestOnConflict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told []bool
		is(t, broker.OnConflict(t.Context(), func(again bool) error {
			if told = append(told, again); len(told) < 3 {
				return broker.ErrConflict
			}
			return broker.ErrNoStream
		}), broker.ErrNoStream)
		if !slices.Equal(told, []bool{false, true, true}) {
			t.Errorf("the step was told %v", told)
		}

		lose := func(bool) error { return broker.ErrConflict }
		if err := broker.OnConflict(t.Context(), lose); api.CodeOf(err) != api.Unavailable {
			t.Errorf("endless conflicts gave %v", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		is(t, broker.OnConflict(ctx, lose), context.Canceled)
	})
}
