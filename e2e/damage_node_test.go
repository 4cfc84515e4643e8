package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	journalBlock = "local_journal-1/msgs/1.blk"
	catalogBlock = "local_catalog/msgs/1.blk"
	spareBlock   = "SYSTEM-local_catalog-spare/msgs/1.blk"
)

// stockedNode returns a stock, and the data folder that holds it after each way of ending.
func stockedNode(t *testing.T) (*stock, map[ending]string) {
	t.Helper()
	p := serve(t, "--flush-after", "1ms")
	s := stockSettings(t, p)
	c := s.client(t, p)
	s.write(c, 1, stockFlushed)
	eventually(t, "records are in a segment", func() bool { return sumOfSamples(t, p, "weir_journal_segments{") > 0 })
	p.stop()
	p.args = nil
	p.start()
	s.write(c, stockFlushed+1, stockRecords)
	s.finish(c)
	p.kill()
	folders := map[ending]string{killed: copyOfFolder(t, p.data), cleanStop: p.data}
	p.start()
	p.stop()
	return s, folders
}

// onCopyOf prepares a server on a copy of a data folder.
func onCopyOf(t *testing.T, data string, args ...string) *process {
	p := newProcess(t, args...)
	p.data = copyOfFolder(t, data)
	return p
}

func TestDamageOnOneNode(t *testing.T) {
	t.Parallel()
	s, folders := stockedNode(t)
	files := map[ending]map[string]string{killed: storedFiles(t, folders[killed]), cleanStop: storedFiles(t, folders[cleanStop])}
	always := []damageCase{
		{killed, journalBlock, flipped}, {killed, journalBlock, cutOff}, {killed, journalBlock, removed},
		{cleanStop, journalBlock, flipped}, {cleanStop, journalBlock, cutOff}, {cleanStop, journalBlock, removed},
		{killed, catalogBlock, flipped}, {cleanStop, catalogBlock, flipped}, {cleanStop, "control/", removed},
		{cleanStop, "local_segments-1/msgs/1.blk", flipped}, {cleanStop, "local_journal-1/meta.inf", flipped},
		{killed, "usage/msgs/1.blk", cutOff}, {cleanStop, "audit/msgs/1.blk", flipped}, {cleanStop, "format.json", cutOff},
	}
	cases := append(casesFor(killed, files[killed]), casesFor(cleanStop, files[cleanStop])...)
	for _, c := range sampleOf(t, cases, always, 8) {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			p := onCopyOf(t, folders[c.ending])
			c.harm.toFile(t, filepath.Join(p.data, files[c.ending][c.kind]))
			if c.kind == "format.json" || c.kind == "master-key" || c.kind == "operator-token" {
				startAfterMending(p, c.kind, folders[c.ending])
			} else {
				p.start()
			}
			s.wantWholeOrRepaired(p, mayLoseData(c.kind))
		})
	}

	t.Run("the last write is flipped", func(t *testing.T) {
		t.Parallel()
		p := onCopyOf(t, folders[cleanStop])
		flipped.toText(t, filepath.Join(p.data, files[cleanStop][journalBlock]), "journal-1.records")
		p.start()
		if lost := s.wantWholeOrRepaired(p, true); lost == 0 || lost > 2*stockBatch {
			t.Errorf("%d records were lost, want those of the last write", lost)
		}
	})

	t.Run("a data key and a journal's end are lost together", func(t *testing.T) {
		t.Parallel()
		p := onCopyOf(t, folders[cleanStop])
		for _, kind := range []string{catalogBlock, spareBlock} {
			cutOff.toText(t, filepath.Join(p.data, files[cleanStop][kind]), `"name":"other"`)
		}
		flipped.toText(t, filepath.Join(p.data, files[cleanStop][journalBlock]), "journal-1.records")
		p.start()
		p.acceptLoss()
		c := s.client(t, p)
		c.writeTo(1, []string{newRecord})
		equal(t, "what a new group gets", bodies(drainWithGaps(c.join("afresh", "m")).Records), []string{newRecord})
	})

	for _, h := range harms {
		t.Run("a catalog and its spare are "+string(h), func(t *testing.T) {
			t.Parallel()
			// The tenant's data key may be among the documents that are lost, and a flush then meets frames that it cannot open.
			p := onCopyOf(t, folders[cleanStop], "--flush-after", "1ms", "--journals", "1")
			for _, kind := range []string{catalogBlock, spareBlock} {
				h.toText(t, filepath.Join(p.data, files[cleanStop][kind]), `"name":"other"`)
			}
			p.start()
			c := s.client(t, p)
			c.call("GET", "topics/never-made", nil).refused(503, "unavailable", "weir repair")
			p.crash()
			if h == cutOff {
				c.call("POST", "topics/logs/records", newRecord, ndjson).refused(503, "unavailable", "weir repair")
				if output, _ := p.weirRepair(); strings.Count(output, fmt.Sprint(stockRecords, " records")) != 2 {
					t.Errorf("weir repair does not list both partitions, whose key is lost:\n%s", output)
				}
			}
			p.acceptLoss()
			c.call("GET", "topics/never-made", nil).is(404)
			p.crash()
			other := onboard(t, p)
			other.createTopic("logs", 1)
			other.writeTo(1, numbered(1, 2))
			other.call("GET", "topics/never-made", nil).is(404)
			eventually(t, "the journal is flushed", func() bool { return sumOfSamples(t, p, "weir_journal_flushes_total{") > 0 })
			awaitStatus(t, p, "no damage has come back", func(s clusterStatus) bool { return s.Healthy })
		})
	}
}

// mayLoseData reports whether a kind of file is a single node's only copy of something.
var mayLoseData = regexp.MustCompile(`^(local_journal-\d+|local_segments-\d+|usage|audit)/(msgs/\d+\.blk)?$`).MatchString

// wantWholeOrRepaired inspects the stock, accepts any loss, and requires service to go on, after a crash too. It returns how
// many records were lost.
func (s *stock) wantWholeOrRepaired(p *process, mayLose bool) (lost int) {
	t := p.t
	t.Helper()
	c := s.client(t, p)
	refused := s.inspect(c)
	if len(refused) > 0 && !mayLose {
		t.Fatalf("a good copy was left, and yet these calls named weir repair: %s", refused)
	}
	// What is lost may be something that no call has needed, such as the usage of a run that wrote nothing.
	if _, status := p.weirRepair("--read-all"); len(refused) > 0 || mayLose && status != 0 {
		p.acceptLoss()
	} else {
		equal(t, "the exit status of weir repair", status, 0)
	}
	lost = s.wantServiceGoesOn(c)
	if lost > 0 && len(refused) == 0 {
		t.Fatalf("%d records were given up that had all been read", lost)
	}
	p.crash()
	if output, status := p.weirRepair("--read-all"); status != 0 {
		t.Fatalf("after a restart, weir repair exited with %d:\n%s", status, output)
	}
	return lost
}

var lineToWrite = regexp.MustCompile(`write (\{.*\}) into it`)

// startAfterMending starts a server one of whose own files is damaged. A refusal must name the file or say what to do, which
// is then done. A changed operator token is no reason to refuse.
func startAfterMending(p *process, file, good string) {
	t := p.t
	t.Helper()
	if p.launch() == nil {
		return
	}
	said := strings.ReplaceAll(p.stderr.String(), `\"`, `"`)
	mended, err := os.ReadFile(filepath.Join(good, file))
	must(t, err)
	if advice := lineToWrite.FindStringSubmatch(said); advice != nil {
		mended = []byte(advice[1])
	} else if !strings.Contains(said, file) && !strings.Contains(said, "format version") {
		t.Fatalf("the refusal does not name %s:\n%s", file, said)
	}
	must(t, os.WriteFile(filepath.Join(p.data, file), mended, 0o600))
	p.start()
}
