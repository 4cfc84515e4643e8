package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

// streamFolder is where a server keeps the stream whose name ends like that.
func (p *process) streamFolder(suffix string) string {
	p.t.Helper()
	found, err := filepath.Glob(filepath.Join(p.data, "nats", "jetstream", "$G", "streams", "*"+suffix))
	must(p.t, err)
	equal(p.t, "folders of "+suffix, len(found), 1)
	return found[0]
}

// stoppedWithRecords returns a server that has held three records in each of two partitions, and the first one's folder.
func stoppedWithRecords(t *testing.T) (p *process, c *client, folder string) {
	t.Helper()
	t.Parallel()
	p = serve(t)
	c = onboard(t, p)
	id := c.createTopic("logs", 3).ID
	c.writeTo(1, numbered(1, 3))
	c.writeTo(2, numbered(4, 6))
	p.stop()
	return p, c, p.streamFolder(id + "_1")
}

func TestAStreamThatNATSLeavesOutStopsTheStart(t *testing.T) {
	p, c, folder := stoppedWithRecords(t)
	checksum := filepath.Join(folder, "meta.sum")
	must(t, os.Rename(checksum, checksum+".away"))
	wantRefusal(t, p, "could not open", filepath.Base(folder))

	must(t, os.Rename(checksum+".away", checksum))
	// A crash while a stream is being made leaves this much, and no loss.
	must(t, os.MkdirAll(filepath.Join(filepath.Dir(folder), "WEIR_local_half-made_1", "msgs"), 0o700))
	p.start()
	equal(t, "records", bodies(c.stored("logs")), numbered(1, 6))
}

func TestALostStreamIsAnErrorAndNeverAnEmptyLog(t *testing.T) {
	for name, lost := range map[string]string{"missing": ".", "empty": "msgs"} {
		t.Run(name, func(t *testing.T) {
			p, c, folder := stoppedWithRecords(t)
			must(t, os.RemoveAll(filepath.Join(folder, lost)))
			p.start()

			c.call("GET", "topics/logs/partitions/1/records?offset=1", nil).refused(503, "unavailable", "missing", "weir cluster status")
			c.call("POST", "topics/logs/records?partition=1", numbered(7, 7)[0], ndjson).refused(503, "unavailable", "missing")
			equal(t, "the partition beside it", bodies(c.read("logs", 2, "offset=1").Records), numbered(4, 6))
			equal(t, "one that was never written", len(c.read("logs", 3, "offset=1").Records), 0)
			if backup := operator(t, p).call("GET", "/v1/backup", nil); backup.err == nil && backup.status == 200 {
				t.Error("a backup left the lost partition out in silence")
			}
			status := awaitStatus(t, p, "the loss shows", func(s clusterStatus) bool { return len(s.Damage) > 0 })
			equal(t, "healthy", status.Healthy, false)
			equal(t, "the damaged stream", status.Damage[0].Stream, filepath.Base(folder))

			c.call("DELETE", "topics/logs?force=true", nil).is(204)
			awaitStatus(t, p, "the loss has gone with its topic", func(s clusterStatus) bool { return s.Healthy })
		})
	}
}

func TestALostCatalogStopsTheStart(t *testing.T) {
	p, _, _ := stoppedWithRecords(t)
	must(t, os.RemoveAll(p.streamFolder("local_catalog")))
	wantRefusal(t, p, "WEIR_local_catalog", "missing or empty")
}
