package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/store/broker"
)

// lookIntoFiles has a copy of a running node's streams opened by a NATS of the test's own. It does not call look if the
// files changed while they were copied.
func lookIntoFiles(t *testing.T, p *process, look func(*broker.Conn)) {
	t.Helper()
	dir, err := os.MkdirTemp("", "weir-copies-")
	must(t, err)
	defer os.RemoveAll(dir)
	const streams = "jetstream/$G/streams"
	if err := os.CopyFS(filepath.Join(dir, streams), os.DirFS(filepath.Join(p.data, "nats", streams))); err != nil {
		return
	}
	// With no checksum the settings are written anew, for one replica.
	for _, file := range []string{"msgs/index.db", "meta.sum"} {
		paths, err := filepath.Glob(filepath.Join(dir, streams, "*", file))
		must(t, err)
		for _, path := range paths {
			must(t, os.Remove(path))
		}
	}
	reader, err := broker.StartServer(broker.ServerConfig{Dir: dir, Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer reader.Stop()
	conn, err := reader.Connect()
	must(t, err)
	defer conn.Close()
	look(conn)
}

// messagesIn names the messages in a running node's files. It returns none if the files changed while they were copied.
func messagesIn(t *testing.T, p *process) map[string]bool {
	t.Helper()
	held := map[string]bool{}
	lookIntoFiles(t, p, func(conn *broker.Conn) {
		survey, err := conn.Survey(t.Context())
		must(t, err)
		for _, stream := range survey.Streams {
			log := conn.Log(strings.TrimPrefix(stream.Name, "WEIR_"))
			for from := broker.Seq(1); ; {
				messages, err := log.Read(t.Context(), from, broker.MaxGet, 4<<20)
				if errors.Is(err, broker.ErrNoMessage) || errors.Is(err, broker.ErrLost) {
					break
				}
				must(t, err)
				for _, m := range messages {
					held[fmt.Sprint(stream.Name, ":", m.Seq)] = true
					from = m.Seq + 1
				}
			}
		}
	})
	return held
}

// awaitMarks waits until a node's files have a mark for each write. Until then its loss would pass for a torn write.
func awaitMarks(t *testing.T, p *process) {
	t.Helper()
	unmarked := []string{"all"}
	marked := pollEach(250*time.Millisecond, func() bool {
		lookIntoFiles(t, p, func(conn *broker.Conn) { unmarked = unmarkedStreams(t, conn) })
		return len(unmarked) == 0
	})
	if !marked {
		t.Fatalf("after %s the marks of these streams are still behind: %s", patience, unmarked)
	}
}

func unmarkedStreams(t *testing.T, conn *broker.Conn) (names []string) {
	t.Helper()
	const journal = "local_journal-1"
	if journalMark(t, conn, journal) < lastOf(t, conn.Journal(journal)) {
		names = append(names, journal)
	}
	for _, name := range []string{"control", "local_catalog", "usage", "audit"} {
		mark, err := conn.Table(name).Mark(t.Context())
		must(t, err)
		if mark.Last < lastOf(t, conn.Table(name)) {
			names = append(names, name)
		}
	}
	return names
}

func journalMark(t *testing.T, conn *broker.Conn, journal string) broker.Seq {
	t.Helper()
	stored, err := conn.SystemTable("marks").Get(t.Context(), journal)
	must(t, err)
	var mark struct{ Seq broker.Seq }
	must(t, json.Unmarshal(stored.Data, &mark))
	return mark.Seq
}

func lastOf(t *testing.T, stream broker.Stream) broker.Seq {
	t.Helper()
	_, last, err := stream.Range(t.Context())
	must(t, err)
	return last
}
