package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/s3kit"
)

var (
	chaosDuration = flag.Duration("chaos.duration", 0, "start rounds of every fault for this long (default one short round)")
	chaosSeed     = flag.Uint64("chaos.seed", 1, "picks the faults, their order and length, and the records; a multiple of 4 runs with no bucket")
)

const (
	chaosPartitions = 6 // at the start of a round
	// progressWrites is enough keyed writes to reach nearly every partition.
	progressWrites = 60
)

// tinySegments keep flushing and merging going at all times.
var tinySegments = []string{"--segment-bytes", "32768", "--flush-after", "200ms"}

// deployment is the servers, which live through all the rounds.
type deployment struct {
	*cluster
	tenant                    *client
	master, replica, sentinel *testkit.RedisProcess
	redisDirs                 map[*testkit.RedisProcess]string
	bucket                    *s3kit.Server // nil if segments stay in JetStream
	kafkaEndpoint             string        // the proxy's address
	kafkaListeners            []string      // each node's
	faults                    []fault
	seed                      uint64
	long                      bool
}

// round is one pass through the faults, on a topic and a group of its own. Each is checked and then forgotten, so a
// run of any length needs the same memory.
type round struct {
	*deployment
	recorder
	name  string // of the topic and the group
	sdk   *sdkRound
	jobs  []*jobRound
	kafka *kafkaRound

	alive, busy context.Context // busy ends with the faults; alive when all has been read, or the test has failed
	abort       context.CancelFunc
	consumers   sync.WaitGroup
	sessions    atomic.Int64
	dropPercent atomic.Int64
	steered     atomic.Bool // every step of steering has been taken
}

// TestChaos breaks a cluster under load, and checks what its clients saw. A seed fixes the choices, but not the timing.
func TestChaos(t *testing.T) {
	// Under the race detector it can use two cores by itself, and its load does not slow down to suit its neighbours.
	if !raceEnabled() {
		t.Parallel()
	}
	if isolated() || canIsolate() == nil {
		inOwnNetwork(t, func(t *testing.T) { runChaos(t, slices.Concat(serverFaults, networkFaults)) })
		return
	}
	t.Run("network cuts", skipUnlessIsolable)
	runChaos(t, serverFaults)
}

func runChaos(t *testing.T, faults []fault) {
	d := newDeployment(t)
	d.faults = faults
	if d.bucket != nil {
		d.faults = slices.Concat(faults, bucketFaults)
	}
	random, totals, begun := rand.New(rand.NewPCG(d.seed, 0)), map[string]int{}, time.Now()
	var previous *round
	for n := 1; n == 1 || time.Since(begun) < *chaosDuration; n++ {
		r := &round{deployment: d, name: fmt.Sprint("round-", n)}
		r.h.Hold = (d.seed+uint64(n))%2 == 0
		r.play(random.Uint64(), totals)
		if previous != nil {
			previous.retire()
		}
		previous = r
		t.Logf("seed %d: %d rounds sound after %s; totals:\n%s", d.seed, n, time.Since(begun).Round(time.Second), table(totals))
	}
	if d.bucket != nil {
		previous.requireBucketEmptied()
	}
}

func newDeployment(t *testing.T) *deployment {
	redis := testkit.RedisSentinel(t)
	d := &deployment{
		cluster: prepareCluster(t, redis.URL, tinySegments...), seed: *chaosSeed, long: *chaosDuration > 0,
		master: redis.Master, replica: redis.Replica, sentinel: redis.Sentinel, redisDirs: map[*testkit.RedisProcess]string{},
	}
	// The Sentinel acts only when told, so that the history knows of every rewind.
	d.command(d.sentinel, "sentinel", "set", "weir", "down-after-milliseconds", "600000")
	for _, r := range []*testkit.RedisProcess{d.master, d.replica} {
		settings, err := r.Client.ConfigGet(t.Context(), "dir").Result()
		must(t, err)
		d.redisDirs[r] = settings["dir"]
	}
	// Clients go on calling a dead node's address, which must not pass to another test's server.
	for _, p := range d.nodes {
		p.args = append(p.args, "--public", fixedAddress(t))
	}
	d.offerKafka()
	if d.seed%4 != 0 {
		d.useBucket()
	}
	d.start()
	d.tenant = onboard(t, d.nodes...)
	return d
}

func (r *round) newActor(seed uint64) *actor {
	return &actor{round: r, random: rand.New(&sharedSource{source: rand.NewPCG(seed, 0)}), turn: int(seed % 1024)}
}

// fail ends the round from any goroutine.
func (r *round) fail(format string, args ...any) {
	r.t.Errorf(format, args...)
	r.abort()
}

func (r *round) inflict(e faultEvent, apply func(*faultEvent)) {
	e.Start = clock()
	defer func() {
		e.End = clock()
		r.edit(func(h *history) { h.Faults = append(h.Faults, e) })
	}()
	apply(&e)
}

func (r *round) play(seed uint64, totals map[string]int) {
	defer r.keepEvidence()
	r.h.Lease, r.h.Drain = chaosLease, chaosDrain
	r.tenant.createTopic(r.name, chaosPartitions)
	r.tenant.call("POST", "groups", object{
		"name": r.name, "topic_ids": r.name, "offset_start_time": "begin", "drain_timeout": chaosDrain.Seconds(),
		"canary_fallback": map[bool]string{true: "hold", false: "default"}[r.h.Hold],
	}).is(201)
	r.sdk, r.jobs = r.newSDKRound("sdk"), r.newJobRounds()
	r.kafka = r.newKafkaRound()
	r.endure(r.newActor(seed))
	r.sdk.judge(totals)
	r.kafka.judge(totals)
	for _, j := range r.jobs {
		j.judge(totals)
	}
	r.h.Log, r.h.Ends = r.readBack(r.name)

	found := check(&r.h)
	for _, v := range found.Violations[:min(len(found.Violations), 20)] {
		r.t.Errorf("%s: %s", v.Rule, v.Detail)
	}
	for _, p := range r.nodes {
		must(r.t, p.faults())
	}
	if r.t.Failed() {
		r.t.Fatalf("%s of seed %d failed, with %d violations", r.name, r.seed, len(found.Violations))
	}
	r.count(found, totals)
	for _, p := range r.nodes {
		p.stderr.forget()
	}
}

// endure runs the workloads through the faults, and returns when the group has committed all that was written.
func (r *round) endure(a *actor) {
	var load sync.WaitGroup
	var calm context.CancelFunc
	r.alive, r.abort = context.WithCancel(r.t.Context())
	r.busy, calm = context.WithCancel(r.alive)
	defer func() {
		r.abort()
		load.Wait()
		r.consumers.Wait()
		r.awaitSDK()
		r.kafka.running.Wait()
	}()
	defer calm()
	r.dropPercent.Store(usualDrops)
	for _, w := range workloads {
		for id := range w.copies {
			worker := r.newActor(a.random.Uint64())
			load.Go(func() { w.run(worker, id) })
		}
	}
	r.sdk.start(a.random.Uint64())
	for _, j := range r.jobs {
		j.start(a.random.Uint64())
	}
	r.kafka.start(a.random.Uint64())
	r.awaitProgress("at the start")
	r.await("the SDK's goroutines can be recognised", func() bool { return strings.Contains(r.sdk.goroutines(), "weir/client.") })
	for _, i := range a.random.Perm(len(r.faults)) {
		if fault := r.faults[i]; r.long || !fault.long {
			begun := time.Now()
			r.inflict(faultEvent{Name: fault.name}, func(e *faultEvent) { fault.inject(a, e) })
			mended := time.Now()
			r.awaitProgress("after " + fault.name)
			r.t.Logf("%s: %s for %.1f s, going again %.1f s later", r.name, fault.name, mended.Sub(begun).Seconds(), time.Since(mended).Seconds())
		}
	}
	r.await("every change of routing has been made", r.steered.Load)
	calm()
	overdue := time.AfterFunc(patience, func() { r.fail("the last calls of %s were never answered", r.name) })
	load.Wait()
	overdue.Stop()
	r.dropPercent.Store(0)
	ends := map[int]int{}
	for _, p := range decode[topic](r.patiently("GET", "topics/"+r.name), 200).Partitions {
		ends[p.Partition] = p.End
	}
	r.await("the group has committed all", func() bool {
		checkpoints := a.describe().Checkpoints
		return !slices.ContainsFunc(slices.Collect(maps.Keys(ends)), func(p int) bool { return checkpoints[p] < ends[p] })
	})
	// A client may spend its patience on its last writes, on its last reads, and on leaving.
	stuck := time.AfterFunc(3*patience, func() { r.fail("the SDK's or Kafka's clients of %s did not finish", r.name) })
	defer stuck.Stop()
	read := time.Now()
	r.awaitSDK()
	r.t.Logf("%s: the SDK finished %.1f s after the rest", r.name, time.Since(read).Seconds())
	read = time.Now()
	r.kafka.running.Wait()
	r.t.Logf("%s: Kafka's clients finished %.1f s after the SDK", r.name, time.Since(read).Seconds())
}

func (r *round) awaitSDK() {
	r.sdk.running.Wait()
	for _, j := range r.jobs {
		j.running.Wait()
	}
}

func (r *round) await(what string, condition func() bool) {
	eventually(r.t, what, func() bool { return r.alive.Err() != nil || condition() })
	if r.alive.Err() != nil {
		r.t.FailNow()
	}
}

// awaitProgress waits until a run of writes that began after now has been acknowledged and delivered, and there has been a
// flush and a merge. A writer goes no further than a partition that refuses it.
func (r *round) awaitProgress(when string) {
	since, writes, calls, counted := clock(), 0, 0, 0
	flushes, merges := r.upkeepDone()
	awaited, delivered := map[string]bool{}, map[string]bool{}
	r.await("records are written and read "+when, func() bool {
		r.edit(func(h *history) {
			for ; writes < len(h.Writes) && counted < progressWrites; writes++ {
				if w := h.Writes[writes]; w.Start > since {
					awaited[w.Bodies[0]] = true
					counted++
				}
			}
			for ; calls < len(h.Calls); calls++ {
				for _, records := range h.Calls[calls].Records {
					for _, got := range records {
						delivered[got.Body] = true
					}
				}
			}
		})
		maps.DeleteFunc(awaited, func(body string, _ bool) bool { return delivered[body] })
		return counted == progressWrites && len(awaited) == 0
	})
	r.await("records are flushed and merged "+when, func() bool {
		nowFlushes, nowMerges := r.upkeepDone()
		return nowFlushes > flushes && nowMerges > merges
	})
}

// upkeepDone adds up the nodes' counters, each of which starts again with its node.
func (r *round) upkeepDone() (flushes, merges float64) {
	for _, p := range r.nodes {
		flushes += sumOfSamples(r.t, p, "weir_journal_flushes_total{")
		merges += sumOfSamples(r.t, p, "weir_journal_merges_total{")
	}
	return flushes, merges
}

// readBack reads a whole topic through the gateways in turn.
func (r *round) readBack(name string) (log map[int][]storedRecord, ends map[int]int) {
	log, ends = map[int][]storedRecord{}, map[int]int{}
	for _, p := range decode[topic](r.patiently("GET", "topics/"+name), 200).Partitions {
		ends[p.Partition] = p.End
		for next := 1; next < p.End; {
			page := decode[partitionRead](r.patiently("GET", fmt.Sprintf("topics/%s/partitions/%d/records?offset=%d", name, p.Partition, next)), 200)
			for _, got := range page.Records {
				log[p.Partition] = append(log[p.Partition], storedRecord{got.Offset, got.Time, string(got.Body)})
			}
			if page.NextOffset <= next {
				break // The checker reports the records that are missing.
			}
			next = page.NextOffset
		}
	}
	return log, ends
}

func (r *round) patiently(method, path string) (got reply) {
	poll(func() bool {
		got = r.tenant.call(method, path, nil)
		return !got.retryable()
	})
	return got
}

// remove deletes a topic or a group. An attempt whose outcome is unknown may leave nothing for the next to find.
func (r *round) remove(path string) {
	got := r.tenant.call("DELETE", path+"?force=true", nil)
	if got.retryable() {
		got = r.patiently("DELETE", path+"?force=true")
		if got.status == http.StatusNotFound {
			return
		}
	}
	got.is(204)
}

// retire requires a round's log to have come through the next round's faults unchanged, and then deletes it.
func (r *round) retire() {
	defer r.keepEvidence()
	r.h.Log, r.h.Ends = r.readBack(r.name)
	if broken := check(&r.h).Violations; len(broken) > 0 {
		r.t.Fatalf("a round later, %s has %d violations, such as %v", r.name, len(broken), broken[0])
	}
	for _, name := range []string{r.name, r.sdk.topic, r.kafka.topic} {
		r.remove("groups/" + name)
		r.remove("topics/" + name)
	}
	for _, j := range r.jobs {
		r.remove("groups/" + j.topic)
		for _, name := range j.topics() {
			r.remove("topics/" + name)
		}
	}
}

// keepEvidence saves the history and the nodes' logs of a round that failed.
func (r *round) keepEvidence() {
	if !r.t.Failed() {
		return
	}
	dir, err := os.MkdirTemp("", "weir-chaos-") //nolint:usetesting // It must outlive the test.
	must(r.t, err)
	text, err := json.Marshal(&r.h)
	must(r.t, err)
	must(r.t, os.WriteFile(filepath.Join(dir, "history.json"), text, 0o600))
	if r.sdk != nil {
		text, err = json.Marshal(&r.sdk.seen)
		must(r.t, err)
		must(r.t, os.WriteFile(filepath.Join(dir, "sdk-history.json"), text, 0o600))
	}
	if r.kafka != nil {
		text, err = json.Marshal(&r.kafka.seen)
		must(r.t, err)
		must(r.t, os.WriteFile(filepath.Join(dir, "kafka-history.json"), text, 0o600))
	}
	for _, j := range r.jobs {
		text, err = json.Marshal(&j.seen)
		must(r.t, err)
		must(r.t, os.WriteFile(filepath.Join(dir, j.topic+"-history.json"), text, 0o600))
	}
	for i, p := range r.nodes {
		must(r.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("node-%d.log", i+1)), []byte(p.stderr.String()), 0o600))
	}
	r.t.Logf("the history and logs of %s (seed %d) are in %s", r.name, r.seed, dir)
}

func (s *transcript) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text.Reset()
}
