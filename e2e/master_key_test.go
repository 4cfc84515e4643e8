package e2e

import (
	"slices"
	"testing"

	"github.com/weir/weir/internal/testkit/s3kit"
)

const (
	onlyOldKey    = "WEIR_MASTER_KEY=the-master-key-of-tests"
	newKey        = "WEIR_MASTER_KEY=the-next-master-key-of-tests"
	oldKeyBesides = "WEIR_OLD_MASTER_KEY=the-master-key-of-tests"
)

func rotateMasterKey(t *testing.T, p *process) (rotated bool) {
	t.Helper()
	return decode[struct{ Rotated bool }](operator(t, p).call("POST", "/v1/master-key/rotate", nil), 200).Rotated
}

func serveWithKeys(t *testing.T, keys ...string) *process {
	t.Helper()
	p := newProcess(t)
	p.env = keys
	p.start()
	return p
}

func TestTheMasterKeyIsRotatedOnAClusterUnderLoad(t *testing.T) {
	t.Parallel()
	nodes := newCluster(t).nodes
	awaitHealthy(t, nodes...)
	l := newLedger(t, 4, nodes...)
	l.fill(1)
	early, older := l.acknowledged(), archiveOf(t, nodes[0])
	operator(t, nodes[0]).call("POST", "/v1/master-key/rotate", nil).refused(409, "conflict", "WEIR_OLD_MASTER_KEY")

	// Any failure but a retryable one fails the test.
	underLoad := func(gateways []*process, step func()) (toRetry int) {
		t.Helper()
		stop := l.keepWriting(gateways...)
		step()
		before := len(l.acknowledged().acked[1])
		eventually(t, "writes go on", func() bool { return len(l.acknowledged().acked[1]) > before+1 })
		_, toRetry = stop()
		return toRetry
	}
	// The load leaves out the node that restarts, as a load balancer would. Any restart may cost the writes in flight a retry.
	restart := func(i int, keys ...string) {
		toRetry := underLoad(slices.Delete(slices.Clone(nodes), i, i+1), func() {
			nodes[i].stop()
			nodes[i].env = slices.Concat(clusterSecrets, keys)
			nodes[i].start()
			awaitHealthy(t, nodes...)
		})
		t.Logf("while %s restarted, %d calls were told to try again", nodes[i].name(), toRetry)
	}
	for i := range nodes {
		restart(i, newKey, oldKeyBesides)
	}
	toRetry := underLoad(nodes, func() {
		equal(t, "rotated", rotateMasterKey(t, nodes[0]), true)
		equal(t, "rotated again", rotateMasterKey(t, nodes[1]), false)
		onboard(t, nodes...).createTopic("logs", 1)
	})
	equal(t, "calls that were told to try again during the rotation", toRetry, 0)
	restart(0, newKey)
	l.verify(nodes[0])
	newer := archiveOf(t, nodes[0])

	nodes[2].stop()
	nodes[2].env = clusterSecrets
	requireSaid(t, nodes[2].refusesToStart(), "the master key is not the one")
	withOld, withNew := serveWithKeys(t, onlyOldKey), serveWithKeys(t, newKey)
	operator(t, withOld).call("POST", "/v1/restore", newer).refused(409, "conflict", "another master key")
	operator(t, withNew).call("POST", "/v1/restore", older).refused(409, "conflict", "another master key")
	operator(t, withNew).call("POST", "/v1/restore", newer).is(200)
	l.verify(withNew)
	operator(t, withOld).call("POST", "/v1/restore", older).is(200)
	early.verify(withOld)

	// With both keys, what is restored comes under the new one.
	withBoth := serveWithKeys(t, newKey, oldKeyBesides)
	operator(t, withBoth).call("POST", "/v1/restore", older).is(200)
	withBoth.stop()
	withBoth.env = []string{newKey}
	withBoth.start()
	early.verify(withBoth)
}

func TestAfterARotationTheOldKeyRestoresNothingFromTheBucket(t *testing.T) {
	t.Parallel()
	s3 := s3kit.Start(t)
	start := func(prefix string, keys ...string) *process {
		p := bucketNode(t, s3, bucketArgs(s3, prefix)...)
		p.env = append(p.env, keys...)
		p.start()
		return p
	}
	source := start("source")
	l := newLedger(t, 1, source)
	l.fill(1)
	awaitManifest(t, source)
	source.stop()
	source.env = append(source.env, newKey, oldKeyBesides)
	source.start()
	equal(t, "rotated", rotateMasterKey(t, source), true)
	source.kill()

	said, _ := restoreFrom(t, start("old"), s3.URL("source")) // What it says shows that it failed.
	requireSaid(t, said, "another master key")
	target := start("new", newKey)
	mustRestoreFrom(t, target, s3.URL("source"))
	l.verify(target)
}
