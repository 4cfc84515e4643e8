package broker

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"
)

// soleNode is an embedded server with a watched table, through any number of restarts.
type soleNode struct {
	t      *testing.T
	dir    string
	server *Server
	conn   *Conn
	table  *WatchedTable
	stop   func()
}

func startSoleNode(t *testing.T) *soleNode {
	t.Parallel()
	n := &soleNode{t: t, dir: t.TempDir()}
	n.start()
	t.Cleanup(func() { n.stop() })
	return n
}

func (n *soleNode) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *soleNode) start() {
	n.t.Helper()
	log := slog.New(slog.DiscardHandler)
	var err error
	n.server, err = StartServer(ServerConfig{Dir: n.dir, Log: log})
	n.must(err)
	n.conn, err = n.server.Connect()
	n.must(err)
	stopInventory := n.conn.KeepInventory(log)
	n.stop = func() {
		stopInventory()
		n.conn.Close()
		n.server.Stop()
	}
	n.table, err = n.conn.WatchTable(n.t.Context(), "usage", "the usage")
	n.must(err)
}

func (n *soleNode) put(key string, data []byte) {
	n.t.Helper()
	n.must(n.table.Put(n.t.Context(), key, data))
}

// flip alters a text in the table's first block.
func (n *soleNode) flip(text string) {
	n.t.Helper()
	path := blockPath(n.server.disk.streamDir(n.table.name), 1)
	data, err := os.ReadFile(path)
	n.must(err)
	data[bytes.Index(data, []byte(text))] ^= 1
	n.must(os.WriteFile(path, data, 0o600))
}

func (n *soleNode) wantLosses(want int) {
	n.t.Helper()
	losses, err := n.conn.Losses(n.t.Context())
	n.must(err)
	_, err = n.table.ReadAll(n.t.Context(), "a")
	if len(losses) != want || errors.Is(err, ErrDamaged) != (want > 0) {
		n.t.Fatalf("got the losses %v and the reading's error %v, want %d losses", losses, err, want)
	}
}

func TestALossInATablesMiddleIsNoticedThoughItsCountIsUnchanged(t *testing.T) {
	n := startSoleNode(t)
	n.put("a.padding", make([]byte, 3<<20))
	n.put("a.hour", []byte("earlier"))
	n.put("a.hour", []byte("later"))
	n.put("a.second-block", make([]byte, 3<<20))
	n.stop()
	n.flip("later")
	n.start()
	n.wantLosses(1)

	n.put("a.more", nil)
	n.stop()
	n.start()
	n.wantLosses(1)
	n.must(n.conn.AcceptLosses(t.Context()))
	n.wantLosses(0)
}

func TestOnlyTheBadMessageOfABlockIsLost(t *testing.T) {
	n := startSoleNode(t)
	n.put("a.1", []byte("first"))
	n.put("a.2", []byte("second"))
	n.put("a.3", []byte("third"))
	n.stop()
	n.flip("second")
	n.start()
	n.wantLosses(1)
	n.must(n.conn.AcceptLosses(t.Context()))
	left, err := n.table.ReadAll(t.Context(), "a")
	if err != nil || len(left) != 2 || string(left["a.3"]) != "third" {
		t.Fatalf("got %q and %v, want the first key and the third", left, err)
	}
}

func TestAPurgeIsNoLoss(t *testing.T) {
	n := startSoleNode(t)
	for i := range 3 {
		n.put(fmt.Sprint("a.", i), nil)
		n.put(fmt.Sprint("b.", i), nil)
	}
	n.wantLosses(0)
	n.must(n.table.PurgeUnder(t.Context(), "b"))
	n.wantLosses(0)
	n.must(n.table.PurgeBefore(t.Context(), 6))
	n.stop()
	n.start()
	n.wantLosses(0)
}

func TestRotIsFoundWhileTheServerRuns(t *testing.T) {
	n := startSoleNode(t)
	n.put("a.1", []byte("first"))
	n.put("a.2", []byte("second"))
	n.wantLosses(0)
	n.flip("second")
	n.server.scrub(t.Context())
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if errors.Is(n.table.CheckNoLoss(t.Context()), ErrDamaged) {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal("the loss was not noted")
		}
	}
	n.must(n.conn.AcceptLosses(t.Context()))
	left, err := n.table.ReadAll(t.Context(), "a")
	if err != nil || len(left) != 1 {
		t.Fatalf("got %q and %v, want the first key alone", left, err)
	}
}

func TestAStreamsKindShowsInItsName(t *testing.T) {
	c := new(Conn)
	for _, want := range []Stream{
		c.Table("control"), c.Table("eu-1_catalog"), c.Table("journal-1_usage"), c.SystemTable("eu-1_catalog-spare"),
		c.Journal("eu-1_journal-12"), c.Objects("eu-1_segments-1"), c.Objects("eu-1_segments-1-spare"),
		c.Log("eu-1_0b9c2f0e-8d5a-4c57-9f0e-1d2c3b4a5f60_3"),
	} {
		if got := c.streamNamed(want.name); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
