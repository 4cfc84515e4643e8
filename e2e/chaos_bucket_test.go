package e2e

import (
	"time"

	"github.com/weir/weir/internal/testkit/s3kit"
)

const chaosPrefix = "chaos"

// bucketFaults join the others in a run that has a bucket.
var bucketFaults = []fault{
	{"bucket hung", true, breakBucket(s3kit.Hang)},
	{"bucket failing", true, breakBucket(s3kit.Fail)},
	{"bucket's replies lost", false, breakBucket(s3kit.LoseReplies)},
	{"bucket's replies lost, and a node killed", true, killOverStrayObjects},
}

// useBucket gives a bucket to nodes that have not been started. Their caches are as small as they can be.
func (d *deployment) useBucket() {
	d.bucket = s3kit.Start(d.t)
	for _, p := range d.nodes {
		p.args = append(p.args, "--object-store", d.bucket.URL(chaosPrefix), "--cache-bytes", "8388608")
		p.env = append(p.env, d.bucket.Env()...)
	}
}

// breakBucket requires writes to go on while the bucket is away.
func breakBucket(fault s3kit.Fault) func(*actor, *faultEvent) {
	return func(a *actor, _ *faultEvent) {
		defer a.bucket.SetFault(s3kit.None)
		a.startBucketFault(fault)
		since := clock()
		a.outage()
		a.await("writes are acknowledged with the bucket away", func() bool { return a.writesSince(since) >= progressWrites })
	}
}

// killOverStrayObjects may kill the only node that knows of a put whose reply was lost.
func killOverStrayObjects(a *actor, _ *faultEvent) {
	a.startBucketFault(s3kit.LoseReplies)
	p := a.nodes[a.random.IntN(len(a.nodes))]
	p.kill()
	a.outage()
	a.bucket.SetFault(s3kit.None)
	p.start()
}

// startBucketFault returns once a put has met the fault.
func (a *actor) startBucketFault(fault s3kit.Fault) {
	a.bucket.SetFaultAtNextPut(fault)
	a.await("a put has met the bucket's fault", func() bool { return a.bucket.Fault() == fault })
}

// writesSince counts the acknowledged writes that began after a time.
func (r *round) writesSince(since time.Duration) (count int) {
	r.edit(func(h *history) {
		for _, w := range h.Writes {
			if w.Start > since {
				count++
			}
		}
	})
	return count
}
