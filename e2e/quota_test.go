package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func (c *client) limit(quotas object) {
	c.t.Helper()
	// A change to a tenant reaches a gateway at the latest when it is asked for that tenant.
	operator(c.t, c.gateways...).call("PATCH", "/v1/tenants/"+c.tenant, object{"quotas": quotas}).is(200)
	for _, p := range c.gateways {
		operator(c.t, p).call("GET", "/v1/tenants/"+c.tenant, nil).is(200)
	}
}

func ratesHoldWithinAFifth(t *testing.T, gateways []*process) {
	// The first second spends the burst, and is not measured.
	const warmUp, span, callsPerSecond = time.Second, 4 * time.Second, 25
	body := strings.Join(numbered(1, 20), "\n")
	write := func(c *client) reply { return c.call("POST", "topics/logs/records", body, ndjson) }
	read := func(c *client) reply {
		return c.call("GET", "topics/logs/partitions/1/records", nil, "Accept-Encoding: identity")
	}
	rates := []*struct {
		quota    string
		call     func(*client) reply
		cost     func(reply) int
		client   *client
		limit    int
		admitted atomic.Int64
		refused  atomic.Int64
	}{
		{quota: "requests_per_second", call: read, cost: func(reply) int { return 1 }},
		{quota: "write_bytes_per_second", call: write, cost: func(reply) int { return len(body) }},
		{quota: "read_bytes_per_second", call: read, cost: func(r reply) int { return len(r.body) }},
	}
	for _, rate := range rates {
		rate.client = onboard(t, gateways...)
		rate.client.createTopic("logs", 1)
		write(rate.client).is(200)
		rate.limit = callsPerSecond * rate.cost(rate.call(rate.client))
		rate.client.limit(object{rate.quota: rate.limit})
	}

	var callers sync.WaitGroup
	from := time.Now().Add(warmUp)
	for _, rate := range rates {
		for i := range 2 * len(gateways) {
			callers.Go(func() {
				for c := rate.client.via(i % len(gateways)); time.Since(from) < span; time.Sleep(pollEvery) {
					sent := time.Now()
					switch r := rate.call(c); {
					case r.status == http.StatusOK && sent.After(from):
						rate.admitted.Add(int64(rate.cost(r)))
					case r.status == http.StatusOK:
					case r.status != http.StatusTooManyRequests || r.header.Get("Retry-After") == "" || !strings.Contains(string(r.body), rate.quota):
						t.Errorf("%s\nwant 429 that names %s, with a Retry-After", r, rate.quota)
						return
					case sent.After(from):
						rate.refused.Add(1)
					}
				}
			})
		}
	}
	callers.Wait()
	for _, rate := range rates {
		got := float64(rate.admitted.Load()) / span.Seconds()
		t.Logf("%s of %d: measured %.1f, with %d calls refused", rate.quota, rate.limit, got, rate.refused.Load())
		// A machine that is too busy to offer the rate falls short of it with hardly a refusal.
		pressed := float64(rate.refused.Load()) > callsPerSecond*span.Seconds()
		if ratio := got / float64(rate.limit); ratio < 0.8 && pressed || ratio > 1.2 {
			t.Errorf("%s is not held within 20%%", rate.quota)
		}
	}
}

// The flooder has no quotas, and shares one gateway with its neighbour.
func aFloodLeavesANeighbourServed(t *testing.T, gateways []*process) {
	const heartbeat = 1500 * time.Millisecond
	flooder, neighbour := onboard(t, gateways[0]), onboard(t, gateways[0])
	flooder.createTopic("logs", 1)
	neighbour.createTopic("logs", 1)
	body := strings.Repeat(`{"text":"`+strings.Repeat("ab", 100)+`"}`+"\n", 2000)
	flooder.call("POST", "topics/logs/records", body, ndjson).is(200)
	var scanners []*consumer
	for i := range 8 {
		scanners = append(scanners, flooder.join(fmt.Sprint("g", i), "a", object{"query": `regex_match(v("text"), regex="([ab]*a[ab]{9})+[cd]")`}))
	}
	settings := object{"heartbeat_interval": heartbeat.Seconds()}
	plain := neighbour.join("plain", "a", settings)
	filtered := neighbour.join("filtered", "a", settings, object{"query": `regex_match(v("n"), regex="[0-9]+")`})

	flooding, stop := context.WithCancel(t.Context())
	var flood sync.WaitGroup
	defer flood.Wait()
	defer stop()
	for _, m := range []*consumer{plain, filtered} {
		flood.Go(func() {
			for ; flooding.Err() == nil; time.Sleep(heartbeat / 10) {
				if r := neighbour.call("POST", m.path("/heartbeat"), object{"lease": m.Lease}); r.status != http.StatusOK {
					t.Errorf("%s\nwant the lease to hold", r)
					return
				}
			}
		})
	}
	var writes, scans atomic.Int64
	keepCalling := func(served *atomic.Int64, path string, body any, headers ...string) {
		flood.Go(func() {
			for flooding.Err() == nil {
				if flooder.try(flooding, "POST", path, body, headers...).status == http.StatusOK {
					served.Add(1)
				}
			}
		})
	}
	for _, m := range scanners {
		keepCalling(&writes, "topics/logs/records", body, ndjson)
		keepCalling(&scans, m.path("/fetch"), m.fetchBody())
	}

	// The flood outlasts a lease, and every call fails the test if its lease has gone.
	var slowest time.Duration
	rounds := 0
	for began := time.Now(); time.Since(began) < 2*heartbeat+time.Second/2 || writes.Load() == 0 || scans.Load() == 0; {
		if rounds++; time.Since(began) > patience {
			t.Fatal("the flood was never served")
		}
		neighbour.writeTo(1, numbered(rounds, rounds))
		for _, m := range []*consumer{plain, filtered} {
			asked := time.Now()
			equal(t, "the neighbour's records", bodies(m.fetch(object{"wait": forever}).Records), numbered(rounds, rounds))
			slowest = max(slowest, time.Since(asked))
		}
	}
	t.Logf("beside %d writes and %d scans, %d fetches were served, the slowest in %v", writes.Load(), scans.Load(), 2*rounds, slowest)
}
