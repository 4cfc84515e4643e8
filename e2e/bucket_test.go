package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/s3kit"
)

const bucketFlushAfter = time.Second

func bucketArgs(s3 *s3kit.Server, prefix string) []string {
	return []string{"--object-store", s3.URL(prefix), "--flush-after", bucketFlushAfter.String(), "--segment-bytes", "1048576"}
}

// bucketNode prepares a single node that has the bucket's credentials, and the secrets of clusters.
func bucketNode(t *testing.T, s3 *s3kit.Server, args ...string) *process {
	t.Helper()
	p := newProcess(t, args...)
	p.env = slices.Concat(clusterSecrets[1:], s3.Env())
	return p
}

// bucketGauge is the largest value of a series of the bucket that the gateways give, or -1.
func bucketGauge(t *testing.T, name string, gateways ...*process) float64 {
	t.Helper()
	value := -1.0
	for _, p := range gateways {
		for line := range strings.Lines(string(operator(t, p).call("GET", "/metrics", nil).body)) {
			if strings.HasPrefix(line, "weir_bucket_"+name+"{") {
				found, err := strconv.ParseFloat(strings.Fields(line)[1], 64)
				must(t, err)
				value = max(value, found)
			}
		}
	}
	return value
}

// awaitManifest waits until a restore would bring all that has been acknowledged.
func awaitManifest(t *testing.T, gateways ...*process) {
	t.Helper()
	since := time.Now()
	eventually(t, "a manifest has been stored", func() bool {
		elapsed := time.Since(since).Seconds()
		age := bucketGauge(t, "manifest_age_seconds", gateways...)
		return age >= 0 && age < elapsed
	})
}

// restoreFrom runs weir restore --from against a gateway, and returns what it said.
func restoreFrom(t *testing.T, p *process, url string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, "restore", "--from", url, "--endpoint", p.urls.Load().Internal)
	cmd.Env = append([]string{"GORACE=atexit_sleep_ms=0"}, clusterSecrets...)
	said, err := cmd.CombinedOutput()
	return string(said), err
}

func mustRestoreFrom(t *testing.T, p *process, url string) string {
	t.Helper()
	said, err := restoreFrom(t, p, url)
	if err != nil {
		t.Fatalf("weir restore --from: %v: %s", err, said)
	}
	return said
}

func requireSaid(t *testing.T, said, mention string) {
	t.Helper()
	if !strings.Contains(said, mention) {
		t.Fatalf("want a mention of %q, got: %s", mention, said)
	}
}

// acknowledged returns a ledger of what has been acknowledged so far.
func (l *ledger) acknowledged() *ledger {
	l.mu.Lock()
	defer l.mu.Unlock()
	sofar := &ledger{client: new(*l.client), partitions: l.partitions, acked: map[int]map[int]uint32{}}
	for partition, acked := range l.acked {
		sofar.acked[partition] = maps.Clone(acked)
	}
	return sofar
}

func TestAClusterThatLosesAllItsDisksIsRestoredFromItsBucket(t *testing.T) {
	t.Parallel()
	s3 := s3kit.Start(t)
	startCluster := func(prefix string) []*process {
		c := prepareCluster(t, "redis://"+testkit.RedisServer(t).Client.Options().Addr, bucketArgs(s3, prefix)...)
		for _, p := range c.nodes {
			p.env = append(p.env, s3.Env()...)
		}
		c.start()
		return c.nodes
	}
	old := startCluster("old")
	l := newLedger(t, 3, old...)
	l.fill(6)
	// A gateway that was the keeper while the others started may store a part after its successor has listed the bucket.
	awaitManifest(t, old...)
	s3.PutObject("old/local/tables/audit-late", nil)
	reader := l.join("g", "a")
	eventually(t, "the group has caught up", func() bool {
		reader.drain()
		return l.group("g").Lag == 0
	})
	committed := l.group("g").Partitions
	usage := func(c *client) int64 {
		type totals struct {
			WriteBytes int64 `json:"write_bytes"`
		}
		return decode[struct{ Totals totals }](c.call("GET", "/v1/usage", nil), 200).Totals.WriteBytes
	}
	eventually(t, "the writes are in the usage", func() bool { return usage(l.client) > 0 })
	eventually(t, "the late part has been deleted", func() bool { return len(s3.Objects("old/local/tables/")) == 0 })
	stop := l.keepWriting(old...)
	eventually(t, "the load is running", func() bool { return l.group("g").Lag > 100 })
	reader.fetch()
	safe := l.acknowledged()
	awaitManifest(t, old...)
	for _, p := range old {
		p.kill()
		p.emptyDisk()
	}
	stop()

	source := s3.Objects("old")
	nodes := startCluster("new")
	requireSaid(t, mustRestoreFrom(t, nodes[1], s3.URL("old")), "Restored local as of")
	if !maps.EqualFunc(source, s3.Objects("old"), bytes.Equal) {
		t.Error("the restore changed its source")
	}
	for key := range source {
		s3.DeleteObject(key)
	}
	safe.gateways, l.gateways = nodes, nodes
	safe.verify(nodes...)
	if usage(safe.client) == 0 {
		t.Error("the usage is lost")
	}
	unread := 0
	for i, p := range safe.group("g").Partitions {
		equal(t, "a checkpoint", p.Committed, committed[i].Committed)
		unread += p.End - p.Committed
	}
	reader.commit().refused(409, "stale_commit")
	successor := safe.join("g", "a")
	safe.writeTo(1, numbered(1, 5))
	read := 0
	eventually(t, "the group has caught up", func() bool {
		read += len(successor.drain())
		return safe.group("g").Lag == 0
	})
	equal(t, "the records that the group read", read, unread+5)
}

func TestADrillLeavesALiveDeploymentUntouched(t *testing.T) {
	t.Parallel()
	s3 := s3kit.Start(t)
	live := bucketNode(t, s3, bucketArgs(s3, "live")...)
	live.start()
	l := newLedger(t, 2, live)
	operator(t, live).call("PATCH", "/v1/tenants/"+l.tenant, object{"regions": []string{"local"}}).is(200)
	l.fill(3)
	stop := l.keepWriting(live)
	safe := l.acknowledged()
	awaitManifest(t, live)

	requireSaid(t, bucketNode(t, s3, bucketArgs(s3, "live")...).refusesToStart(), "another deployment's")
	drill := bucketNode(t, s3, append(bucketArgs(s3, "drill"), "--regions", "west")...)
	drill.start()
	for url, mention := range map[string]string{s3.URL("nothing"): "has no manifest", "https://example": "s3://"} {
		said, _ := restoreFrom(t, drill, url)
		requireSaid(t, said, mention)
	}
	requireSaid(t, mustRestoreFrom(t, drill, s3.URL("live")), "Restored west")
	safe.logset = strings.Replace(safe.logset, "/local/", "/west/", 1)
	safe.verify(drill)
	said, _ := restoreFrom(t, drill, s3.URL("live"))
	requireSaid(t, said, "has tenants")

	// What the drill deletes is its own.
	operator(t, drill).call("DELETE", "/v1/tenants/"+l.tenant+"?force=true", nil).is(204)
	eventually(t, "the drill's segments are deleted", func() bool { return len(s3.Sizes("drill/west/journal-")) == 0 })
	if _, refused := stop(); refused > 0 {
		t.Errorf("the live deployment refused %d writes", refused)
	}
	awaitManifest(t, live)
	live.stop()

	bare := bucketNode(t, s3)
	bare.start()
	mustRestoreFrom(t, bare, s3.URL("live/local"))
	l.verify(bare)
	live.start()
	l.verify(live)
}

func TestADeploymentGetsABucketAndOutlastsItsOutage(t *testing.T) {
	t.Parallel()
	s3 := s3kit.Start(t)
	p := bucketNode(t, s3, "--segment-bytes", "1048576")
	p.start()
	l := newLedger(t, 1, p)
	l.fill(24)
	size := func() int { return l.topic("logs").Partitions[0].Bytes }
	before := size()
	p.stop()

	refuses := func(mention string, args []string, env ...string) {
		t.Helper()
		was := p.env
		p.args, p.env = args, slices.Concat(p.env, env)
		requireSaid(t, p.refusesToStart(), mention)
		p.env = was
	}
	refuses("credentials", bucketArgs(s3, "p"), "AWS_ACCESS_KEY_ID=another")
	missing := s3.Location("p")
	missing.Bucket = "missing"
	refuses("does not exist", []string{"--object-store", missing.String()})

	p.args = bucketArgs(s3, "p")
	p.start()
	local := func() (size int64) {
		_ = filepath.WalkDir(p.data, func(_ string, entry fs.DirEntry, _ error) error {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
			return nil
		})
		return size
	}
	moved := func() bool { return bucketGauge(t, "pending_bytes", p) == 0 && local() < 12<<20 } // NATS keeps each stream's last block.
	eventually(t, "the segments have moved", moved)
	equal(t, "the topic's bytes", []any{size(), before > 24<<20}, []any{before, true})
	l.verify(p)
	p.stop()
	refuses("give the --object-store that it had", nil)
	refuses("segments are in", bucketArgs(s3, "another"))

	s3.SetFault(s3kit.Fail)
	p.args = bucketArgs(s3, "p")
	p.start()
	recent := l.topic("logs").Partitions[0].End
	l.join("g", "a")
	l.fill(20) // More than may wait in the journal.
	l.call("GET", "topics/logs/partitions/1/records?offset=1", nil).refused(503, "unavailable")
	if got := l.read("logs", 1, fmt.Sprint("offset=", recent)); len(got.Records) == 0 || l.group("g").Lag == 0 {
		t.Errorf("during the outage a read of recent records gave %d, and the lag is %d", len(got.Records), l.group("g").Lag)
	}
	if bucketGauge(t, "up", p) != 0 || bucketGauge(t, "pending_bytes", p) < 8<<20 {
		t.Error("the metrics do not show the outage")
	}
	equal(t, "healthy during the outage", decode[clusterStatus](operator(t, p).call("GET", "/v1/cluster", nil), 200).Healthy, true)

	s3.SetFault(s3kit.None)
	eventually(t, "the segments have moved", moved)
	l.verify(p)
}

func TestARestoreFromADamagedBucketSaysSo(t *testing.T) {
	t.Parallel()
	s3 := s3kit.Start(t)
	old := bucketNode(t, s3, bucketArgs(s3, "old")...)
	old.start()
	l := newLedger(t, 1, old)
	l.fill(4)
	eventually(t, "the segments are in the bucket", func() bool { return bucketGauge(t, "stored_bytes", old) > 4<<20 })
	awaitManifest(t, old)
	l.createTopic("later", 1)
	awaitManifest(t, old)
	old.kill()
	s3.DeleteObject(slices.Min(slices.Collect(maps.Keys(s3.Sizes("old/local/journal-")))))
	manifests := slices.Sorted(maps.Keys(s3.Sizes("old/local/manifests/")))
	s3.PutObject(manifests[len(manifests)-1], []byte("WEIRBACK and then nothing"))

	p := bucketNode(t, s3, bucketArgs(s3, "new")...)
	p.start()
	said := mustRestoreFrom(t, p, s3.URL("old"))
	requireSaid(t, said, "an older manifest was used")
	requireSaid(t, said, "run weir repair")
	repair := decode[struct{ Losses []struct{ From, To int } }](operator(t, p).call("POST", "/v1/repair", object{"accept_loss": true}), 200)
	for _, loss := range repair.Losses {
		maps.DeleteFunc(l.acked[1], func(offset int, _ uint32) bool { return offset >= loss.From && offset < loss.To })
	}
	if left := l.verify(p); left == 0 || left == 8 {
		t.Errorf("%d of 8 records are left after the repair %v", left, repair)
	}
}
