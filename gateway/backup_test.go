package gateway

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

// interruptedArchive calls meanwhile when the first bytes reach it.
type interruptedArchive struct {
	bytes.Buffer
	meanwhile func()
}

func (a *interruptedArchive) Write(p []byte) (int, error) {
	if a.Len() == 0 {
		a.meanwhile()
	}
	return a.Buffer.Write(p)
}

const backedUp = east + "/topics/logs"

// restoredAfter backs up two partitions and a group, with meanwhile running between the two logs, and restores them.
func restoredAfter(t *testing.T, meanwhile func(client)) client {
	t.Helper()
	c := newWorld(t).tenant(`{"name":"acme"}`)
	c.ok("POST "+east+"/topics", `{"name":"logs","partitions":2}`)
	c.ok("POST "+east+"/groups", `{"name":"g","topic_ids":"logs","offset_start_time":"begin"}`)
	// A log overflows the archive's buffer, however it is compressed.
	var noise strings.Builder
	for range 10000 {
		noise.WriteString(rand.Text())
	}
	c.ok("POST "+backedUp+"/records?partition=1", noise.String())
	c.ok("POST "+backedUp+"/records?partition=2", noise.String())
	archive := &interruptedArchive{meanwhile: func() { meanwhile(c) }}
	if err := c.gateway.backups.Backup(t.Context(), archive); err != nil {
		t.Fatal(err)
	}
	w := newWorld(t)
	w.operator.ok("POST /v1/restore", archive.String(), "Content-Type", "application/octet-stream")
	return client{w, w.public, c.token}
}

func TestATopicThatSplitsDuringABackupIsRestoredWorking(t *testing.T) {
	c := restoredAfter(t, func(c client) {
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

func TestATopicThatIsDeletedDuringABackupIsLeftOut(t *testing.T) {
	c := restoredAfter(t, func(c client) { c.ok("DELETE "+backedUp+"?force=true", "") })
	c.refused(api.NotFound, "logs", "GET "+backedUp, "")
	if got := as[api.GroupPage](c.ok("GET "+east+"/groups/g", "")); len(got.Topics)+len(got.Partitions) != 0 {
		t.Errorf("the group is restored as %+v", got)
	}
}
