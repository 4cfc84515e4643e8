package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"
)

// settleWithin is how soon after a cut the majority must serve everything.
const settleWithin = 30 * time.Second

// cutTrial is a cluster with a consumer at each node, each in a group of its own.
type cutTrial struct {
	*cluster
	*ledger
	t         *testing.T
	consumers []*consumer
}

func newCutTrial(t *testing.T) *cutTrial {
	t.Helper()
	trial := &cutTrial{t: t, cluster: newCluster(t)}
	trial.ledger = newLedger(t, 6, trial.nodes...)
	trial.fill(3)
	for i, p := range trial.nodes {
		trial.consumers = append(trial.consumers, trial.through(p).join(fmt.Sprint("g", i), "a"))
	}
	awaitHealthy(t, trial.nodes...)
	return trial
}

// sample has each of those nodes' gateways write to every partition, fetch and commit, all at once and many times over.
// It returns the calls that failed.
func (c *cutTrial) sample(ctx context.Context, rounds int, nodes ...int) (calls int, failed []reply) {
	var mu sync.Mutex
	count := func(r reply) {
		mu.Lock()
		defer mu.Unlock()
		calls++
		if r.err != nil || r.status != http.StatusOK {
			failed = append(failed, r)
		}
	}
	var gateways sync.WaitGroup
	for _, i := range nodes {
		gateways.Go(func() {
			m := c.consumers[i]
			for range rounds {
				for partition := 1; partition <= c.partitions; partition++ {
					count(c.send(ctx, m.client, partition, []byte("a record")))
				}
				r := m.client.try(ctx, "POST", m.path("/fetch"), m.fetchBody(object{"commit": true}))
				count(r)
				var f fetched
				if r.status == http.StatusOK && json.Unmarshal(r.body, &f) == nil {
					m.cursor = f.Cursor
				}
			}
		})
	}
	gateways.Wait()
	return calls, failed
}

// wantServed requires those nodes to serve a whole round soon after a cut, and from then on 99% of calls.
func (c *cutTrial) wantServed(cutAt time.Time, nodes ...int) {
	c.t.Helper()
	eventually(c.t, "a round of calls is served", func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), 3*time.Second)
		defer cancel()
		_, failed := c.sample(ctx, 1, nodes...)
		return len(failed) == 0
	})
	settled := time.Since(cutAt)
	if settled > settleWithin {
		c.t.Errorf("a round was first served %s after the cut; want it within %s", settled, settleWithin)
	}
	// An election that a cut keeps causing comes every nine seconds at most.
	var calls int
	var failed []reply
	for began := time.Now(); time.Since(began) < 10*time.Second; rest(c.t.Context(), 100*time.Millisecond) {
		more, moreFailed := c.sample(c.t.Context(), 1, nodes...)
		calls, failed = calls+more, append(failed, moreFailed...)
	}
	c.t.Logf("nodes %v served a round %.1f s after the cut, and then %d of %d calls", nodes, settled.Seconds(), calls-len(failed), calls)
	if len(failed)*100 > calls {
		c.t.Errorf("%d of %d calls failed, such as %s", len(failed), calls, failed[0])
	}
}

func (c *cutTrial) wantMended() {
	c.t.Helper()
	c.mend()
	awaitHealthy(c.t, c.nodes...)
	for _, p := range c.nodes {
		eventually(c.t, "every node is ready", func() bool { return ready(p.urls.Load().Public) })
	}
	c.verify(c.nodes...)
}

func TestOneLinkDown(t *testing.T) {
	t.Parallel()
	inOwnNetwork(t, func(t *testing.T) {
		trial := newCutTrial(t)
		trial.cut(bothWays(0, 1)...)
		cutAt := time.Now()
		// Stopping the node between them would leave no majority.
		status := awaitStatus(t, trial.nodes[2], "the missing link shows", func(s clusterStatus) bool {
			return s.Nodes[0].Problem != "" && s.Nodes[1].Problem != "" && s.Nodes[2].Leaders == s.Streams
		})
		equal(t, "healthy", status.Healthy, false)
		trial.wantServed(cutAt, 0, 1, 2)
		trial.wantMended()
	})
}

func TestANodeThatIsCutOffServesNoRecords(t *testing.T) {
	t.Parallel()
	inOwnNetwork(t, func(t *testing.T) { wantFenced(t, (*cluster).around) })
}

func TestANodeThatHearsNothingServesNoRecords(t *testing.T) {
	t.Parallel()
	inOwnNetwork(t, func(t *testing.T) { wantFenced(t, (*cluster).towards) })
}

// wantFenced cuts flows of the node that leads the most streams, which could answer the most by itself.
func wantFenced(t *testing.T, flows func(*cluster, int) []flow) {
	trial := newCutTrial(t)
	status, lone := awaitHealthy(t, trial.nodes...), 0
	for i, node := range status.Nodes {
		if node.Leaders > status.Nodes[lone].Leaders {
			lone = i
		}
	}
	others := []int{(lone + 1) % 3, (lone + 2) % 3}
	doomed := decode[key](trial.call("POST", "/v1/keys", object{"scopes": []string{"consume"}}), 201)
	reader := trial.through(trial.nodes[lone]).as(doomed.token())
	readAll := func() (replies []reply) {
		for p := 1; p <= trial.partitions; p++ {
			replies = append(replies, reader.call("GET", fmt.Sprintf("topics/logs/partitions/%d/records?offset=1", p), nil))
		}
		return replies
	}
	for _, r := range readAll() {
		r.is(200)
	}

	trial.cut(flows(trial.cluster, lone)...)
	cutAt := time.Now()
	untilServed(t, func() reply { return trial.through(trial.nodes[others[0]]).call("DELETE", "/v1/keys/"+doomed.ID, nil) })
	staySilent(cutAt, time.Second) // A revocation may take that long to reach any gateway.
	for _, r := range readAll() {
		r.refused(503, "unavailable", "cut off")
	}
	equal(t, "the lone node is ready", ready(trial.nodes[lone].urls.Load().Public), false)
	trial.wantServed(cutAt, others...)

	trial.mend()
	untilServed(t, func() reply { return readAll()[0] }).refused(401, "unauthenticated")
	trial.wantMended()
}
