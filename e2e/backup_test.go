package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// administer runs weir backup or weir restore against a server, and returns what it said.
func administer(t *testing.T, server *process, command, file string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, command, file, "--endpoint", server.urls.Load().Internal, "--data", server.data)
	cmd.Env = append([]string{"GORACE=atexit_sleep_ms=0"}, server.env...)
	said, err := cmd.CombinedOutput()
	return string(said), err
}

func mustAdminister(t *testing.T, server *process, command, file string) {
	t.Helper()
	if said, err := administer(t, server, command, file); err != nil {
		t.Fatalf("weir %s: %v: %s", command, err, said)
	}
}

func refusesRestore(t *testing.T, server *process, file, mention string) {
	t.Helper()
	if said, err := administer(t, server, "restore", file); err == nil || !strings.Contains(said, mention) {
		t.Fatalf("want a refusal that mentions %q, got %v: %s", mention, err, said)
	}
}

// serveWithClusterKey starts a single node with the master key that clusters have.
func serveWithClusterKey(t *testing.T, args ...string) *process {
	t.Helper()
	p := newProcess(t, args...)
	p.env = slices.DeleteFunc(slices.Clone(clusterSecrets), func(v string) bool { return !strings.HasPrefix(v, "WEIR_MASTER_KEY=") })
	p.start()
	return p
}

func TestBackupUnderLoadRestoresIntoACluster(t *testing.T) {
	t.Parallel()
	source := serveWithClusterKey(t)
	c := onboard(t, source)
	c.createTopic("logs", 3)
	c.write("logs", "key_field=n", numbered(1, 3000))
	reader := c.join("g", "a")
	reader.drain()
	c.call("POST", "groups", object{"name": "idle", "topic_ids": []string{"logs"}, "offset_start_time": "begin"}).is(201)

	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer func() { stop(); load.Wait() }()
	var read atomic.Int64
	load.Go(func() {
		for n := 3001; ctx.Err() == nil; n += 10 {
			c.try(ctx, "POST", "topics/logs/records?key_field=n", strings.Join(numbered(n, n+9), "\n"), ndjson)
		}
	})
	load.Go(func() { _ = reader.run(ctx, func(records []record) { read.Add(int64(len(records))) }) })
	eventually(t, "the load is running", func() bool { return read.Load() > 100 })
	before := c.group("g").Partitions
	file := filepath.Join(t.TempDir(), "weir.backup")
	mustAdminister(t, source, "backup", file)
	stop()
	load.Wait()

	c.write("logs", "key_field=n", numbered(900001, 900100))
	reader.drain()
	latecomer := c.join("idle", "a")
	latecomer.fetch()
	original := c.stored("logs")
	source.stop()

	nodes := newCluster(t).nodes
	mustAdminister(t, nodes[0], "restore", file)
	c.gateways = nodes

	var unread []string
	for i, p := range c.group("g").Partitions {
		if p.Committed < before[i].Committed || p.End < before[i].End || p.Committed > p.End {
			t.Fatalf("partition %d was %+v before the backup, and is restored as %+v", p.Partition, before[i], p)
		}
		held := bodies(slices.DeleteFunc(slices.Clone(original), func(r record) bool { return r.Partition != p.Partition }))
		restored := bodies(slices.DeleteFunc(c.stored("logs"), func(r record) bool { return r.Partition != p.Partition }))
		equal(t, fmt.Sprint("partition ", p.Partition), restored, held[:p.End-1])
		unread = append(unread, held[p.Committed-1:p.End-1]...)
	}
	successor := c.join("g", "a")
	c.join("idle", "a").fetch()
	reader.commit().refused(409, "stale_commit")
	latecomer.commit().refused(409, "stale_commit")

	c.write("logs", "key_field=n", numbered(800001, 800030))
	var got []record
	eventually(t, "the group has caught up", func() bool {
		got = append(got, successor.drain()...)
		return c.group("g").Lag == 0
	})
	equal(t, "what the group read", sorted(bodies(got)), sorted(append(unread, numbered(800001, 800030)...)))
}

func TestRestoreRefusesWhatItCannotServeAndChangesNothing(t *testing.T) {
	t.Parallel()
	source, target := serveWithClusterKey(t), serveWithClusterKey(t)
	c := onboard(t, source)
	c.createTopic("logs", 2)
	c.writeTo(1, generatedRecords(20000))
	file, bad := filepath.Join(t.TempDir(), "weir.backup"), filepath.Join(t.TempDir(), "bad")
	mustAdminister(t, source, "backup", file)
	whole, err := os.ReadFile(file)
	must(t, err)
	flipped := slices.Clone(whole)
	flipped[len(flipped)/2] ^= 1

	for mention, archive := range map[string][]byte{
		"cut short": whole[:len(whole)/2], "damaged": flipped, "not an archive": []byte("some other file"),
	} {
		must(t, os.WriteFile(bad, archive, 0o600))
		refusesRestore(t, target, bad, mention)
	}
	refusesRestore(t, source, file, "has tenants")
	refusesRestore(t, serve(t), file, "another master key")
	refusesRestore(t, serveWithClusterKey(t, "--regions", "east"), file, `region "local"`)

	want := c.stored("logs")
	mustAdminister(t, target, "restore", file)
	c.gateways = []*process{target}
	equal(t, "the records", c.stored("logs"), want)
	added := onboard(t, target)
	target.crash()
	equal(t, "the records after a restart", c.stored("logs"), want)
	added.createTopic("logs", 1)
}

func TestBackupsAmidFlushesAndMergesAreWhole(t *testing.T) {
	t.Parallel()
	source := serveWithClusterKey(t, "--segment-bytes", "4096", "--flush-after", "100ms")
	tenants := []*client{onboard(t, source), onboard(t, source)}
	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer func() { stop(); load.Wait() }()
	for _, c := range tenants {
		c.createTopic("logs", 3)
		load.Go(func() {
			for n := 1; ctx.Err() == nil; n += 10 {
				c.try(ctx, "POST", "topics/logs/records?key_field=n", strings.Join(numbered(n, n+9), "\n"), ndjson)
			}
		})
	}
	type taken struct {
		archive []byte
		before  []topic // by tenant
	}
	var backups []taken
	merges := func() int { return int(sumOfSamples(t, source, "weir_journal_merges_total{")) }
	for i := range 3 {
		earlier := merges()
		eventually(t, "segments have been merged", func() bool { return merges() > earlier })
		tenants[0].call("POST", fmt.Sprintf("topics/logs/partitions/%d/split", i+1), nil).is(200)
		before := []topic{tenants[0].topic("logs"), tenants[1].topic("logs")}
		backups = append(backups, taken{archiveOf(t, source), before})
	}
	stop()
	load.Wait()

	for _, backup := range backups {
		// Its logsets are on more journals than this gateway would use.
		target := serveWithClusterKey(t, "--journals", "1")
		operator(t, target).call("POST", "/v1/restore", backup.archive).is(200)
		for i, c := range tenants {
			original, restored := c.stored("logs"), c.through(target).stored("logs")
			partitions := c.through(target).topic("logs").Partitions
			equal(t, "partitions", len(partitions), len(backup.before[i].Partitions))
			for j, p := range partitions {
				equal(t, "all that came before the backup is restored", p.End >= backup.before[i].Partitions[j].End, true)
			}
			original = slices.DeleteFunc(original, func(r record) bool {
				return r.Partition > len(partitions) || r.Offset >= partitions[r.Partition-1].End
			})
			equal(t, "the records", restored, original)
			equal(t, "records of writes that are not whole", len(restored)%10, 0)
			c.through(target).write("logs", "key_field=n", numbered(1, 10))
		}
		target.stop()
	}
}

func TestAnArchiveHoldsNoRecordInClear(t *testing.T) {
	t.Parallel()
	source := serve(t)
	c := onboard(t, source)
	c.createTopic("payments", 1)
	// It is too short to be compressed.
	c.write("payments", "key_field=k", []string{`{"k":"Zq7-key","v":"Xw9-body"}`})
	archive := archiveOf(t, source)
	for text, want := range map[string]bool{"payments": true, "Zq7-key": false, "Xw9-body": false} {
		equal(t, "the archive shows "+text, bytes.Contains(archive, []byte(text)), want)
	}
}

// format1Archive returns the archive that the last release of format 1 made, and what it holds.
func format1Archive(t *testing.T) (file string, f facts) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(fixtureDir(1), fixtureFacts))
	must(t, err)
	must(t, json.Unmarshal(text, &f))
	return filepath.Join(fixtureDir(1), fixtureBackup), f
}

// The second backup races with the copying of the restored streams.
func TestAFormat1ArchiveThatIsRestoredCanBeBackedUpAtOnce(t *testing.T) {
	t.Parallel()
	file, f := format1Archive(t)
	first, second := newProcess(t), newProcess(t)
	for _, server := range []*process{first, second} {
		server.env = []string{"WEIR_MASTER_KEY=" + f.MasterKey}
		server.start()
	}
	mustAdminister(t, first, "restore", file)
	operator(t, second).call("POST", "/v1/restore", archiveOf(t, first)).is(200)
	c := f.areAllThere(t, second)
	f.groupResumes(c)
	f.keysKeepTheirPartitions(c)
}
