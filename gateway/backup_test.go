package gateway

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

// The writes at which a backup can be interrupted.
const (
	beforeTheState = 1 // the catalogs have been read, and no journal
	amidTheRecords = 2
)

// interruptedArchive calls meanwhile at one of the writes that reach it.
type interruptedArchive struct {
	bytes.Buffer
	writesLeft int
	meanwhile  func()
}

func (a *interruptedArchive) Write(p []byte) (int, error) {
	a.writesLeft--
	if a.writesLeft == 0 {
		a.meanwhile()
	}
	return a.Buffer.Write(p)
}

const backedUp = east + "/topics/logs"

// restoredAfter backs up two partitions and a group, with meanwhile running at a write of the archive, and restores them.
func restoredAfter(t *testing.T, write int, meanwhile func(client)) client {
	t.Helper()
	c := newWorld(t).tenant(`{"name":"acme"}`)
	c.ok("POST "+east+"/topics", `{"name":"logs","partitions":2}`)
	c.ok("POST "+east+"/groups", `{"name":"g","topic_ids":"logs","offset_start_time":"begin"}`)
	// A partition's records overflow the archive's buffer, however they are compressed.
	var noise strings.Builder
	for range 10000 {
		noise.WriteString(rand.Text())
	}
	c.ok("POST "+backedUp+"/records?partition=1", noise.String())
	c.ok("POST "+backedUp+"/records?partition=2", noise.String())
	archive := &interruptedArchive{writesLeft: write, meanwhile: func() { meanwhile(c) }}
	if err := c.gateway.backups.Backup(t.Context(), archive); err != nil {
		t.Fatal(err)
	}
	w := newWorld(t)
	w.operator.ok("POST /v1/restore", archive.String(), "Content-Type", "application/octet-stream")
	return client{w, w.public, c.token}
}

func TestATopicThatSplitsDuringABackupIsRestoredWorking(t *testing.T) {
	c := restoredAfter(t, beforeTheState, func(c client) {
		c.ok("POST "+backedUp+"/partitions/1/split", "")
		c.ok("POST "+backedUp+"/partitions/2/split", "")
		c.ok("POST "+backedUp+"/records?partition=3", "meanwhile")
	})
	for p := 1; p <= 4; p++ {
		c.ok(fmt.Sprintf("POST %s/records?partition=%d", backedUp, p), "afterwards")
	}
	const consumer = east + "/groups/g/consumers/a"
	lease, cursor, count := as[api.Registration](c.ok("PUT "+consumer, "")).Lease, "", 0
	for range 5 {
		got := as[fetched](c.ok("POST "+consumer+"/fetch", fmt.Sprintf(`{"lease":%q,"cursor":%q,"commit":true,"wait":0}`, lease, cursor)))
		cursor, count = got.Cursor, count+len(got.Records)
	}
	if count != 7 {
		t.Errorf("the group read %d records of 7", count)
	}
}

func TestASplitAfterTheStateIsTakenIsLeftOut(t *testing.T) {
	c := restoredAfter(t, amidTheRecords, func(c client) { c.ok("POST "+backedUp+"/partitions/1/split", "") })
	if got := as[api.Topic](c.ok("GET "+backedUp, "")).Partitions; len(got) != 2 || got[0].End != 2 || got[1].End != 2 {
		t.Errorf("the partitions are restored as %+v", got)
	}
	c.ok("POST "+backedUp+"/records?partition=1", "afterwards")
}

func TestATopicThatIsDeletedDuringABackupIsLeftOut(t *testing.T) {
	for _, write := range []int{beforeTheState, amidTheRecords} {
		c := restoredAfter(t, write, func(c client) { c.ok("DELETE "+backedUp+"?force=true", "") })
		c.refused(api.NotFound, "logs", "GET "+backedUp, "")
		if got := as[api.GroupPage](c.ok("GET "+east+"/groups/g", "")); len(got.Topics)+len(got.Partitions) != 0 {
			t.Errorf("the group is restored as %+v", got)
		}
	}
}

// Its checkpoints have gone, so it would read everything again.
func TestAGroupThatIsDeletedDuringABackupIsLeftOut(t *testing.T) {
	c := restoredAfter(t, beforeTheState, func(c client) { c.ok("DELETE "+east+"/groups/g", "") })
	c.refused(api.NotFound, "g", "GET "+east+"/groups/g", "")
}
