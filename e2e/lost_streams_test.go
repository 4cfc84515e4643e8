package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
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

// stoppedWithRecords returns a server that has held three records in each of two partitions, and its journal's folder.
func stoppedWithRecords(t *testing.T) (p *process, c *client, folder string) {
	t.Helper()
	t.Parallel()
	p = serve(t)
	c = onboard(t, p)
	c.createTopic("logs", 3)
	c.writeTo(1, numbered(1, 3))
	c.writeTo(2, numbered(4, 6))
	p.stop()
	return p, c, p.streamFolder("local_journal-1")
}

func TestAStreamThatNATSLeavesOutStopsTheStart(t *testing.T) {
	p, c, folder := stoppedWithRecords(t)
	// NATS takes this for the key of an encrypted stream, which it cannot open.
	obstacle := filepath.Join(folder, "meta.key")
	must(t, os.WriteFile(obstacle, nil, 0o600))
	wantRefusal(t, p, "could not open", filepath.Base(folder), "weir repair")

	must(t, os.Remove(obstacle))
	// A crash while a stream is being made leaves this much, and no loss.
	must(t, os.MkdirAll(filepath.Join(filepath.Dir(folder), "WEIR_local_journal-9", "msgs"), 0o700))
	p.start()
	equal(t, "records", bodies(c.stored("logs")), numbered(1, 6))
}

func TestALostJournalStopsOnlyItsLogsets(t *testing.T) {
	for name, lost := range map[string]string{"missing": ".", "empty": "msgs"} {
		t.Run(name, func(t *testing.T) {
			p, c, folder := stoppedWithRecords(t)
			must(t, os.RemoveAll(filepath.Join(folder, lost)))
			p.start()

			c.call("GET", "topics/logs/partitions/1/records?offset=1", nil).refused(503, "unavailable", "missing")
			c.call("POST", "topics/logs/records?partition=1", numbered(7, 7)[0], ndjson).refused(503, "unavailable", "missing")
			other := onboard(t, p)
			other.createTopic("logs", 1)
			other.writeTo(1, numbered(1, 2))
			equal(t, "a logset on another journal", bodies(other.stored("logs")), numbered(1, 2))
			if backup := operator(t, p).call("GET", "/v1/backup", nil); backup.err == nil && backup.status == 200 {
				t.Error("a backup left the lost journal out in silence")
			}
			status := awaitStatus(t, p, "the loss shows", func(s clusterStatus) bool { return len(s.Damage) > 0 })
			equal(t, "healthy", status.Healthy, false)
			equal(t, "the damaged stream", status.Damage[0].Stream, filepath.Base(folder))
		})
	}
}

func TestLostSegmentsAreAnErrorAndNeverAnEmptyLog(t *testing.T) {
	p, c, _ := stoppedWithRecords(t)
	p.args = []string{"--flush-after", "1ms"}
	p.start()
	eventually(t, "the records are in a segment", func() bool {
		found, _ := filepath.Glob(filepath.Join(p.data, "nats", "jetstream", "$G", "streams", "*segments-1"))
		return len(found) == 1 && sumOfSamples(t, p, "weir_journal_segments{") > 0
	})
	p.stop()
	must(t, os.RemoveAll(p.streamFolder("local_segments-1")))
	p.start()
	c.call("GET", "topics/logs/partitions/1/records?offset=1", nil).refused(503, "unavailable", "missing")
	if backup := operator(t, p).call("GET", "/v1/backup", nil); backup.err == nil && backup.status == 200 {
		t.Error("a backup left the lost segments out in silence")
	}
	awaitStatus(t, p, "the loss shows", func(s clusterStatus) bool { return len(s.Damage) > 0 })
}

// sumOfSamples adds up the samples of a server's metrics that begin like that.
func sumOfSamples(t *testing.T, p *process, prefix string) (sum float64) {
	for line := range strings.Lines(string(operator(t, p).call("GET", "/metrics", nil).body)) {
		if strings.HasPrefix(line, prefix) {
			fields := strings.Fields(line)
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			must(t, err)
			sum += value
		}
	}
	return sum
}
