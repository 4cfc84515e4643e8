package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

// kafkaLogin is all that a Kafka client is told.
type kafkaLogin struct{ address, user, password string }

// serveKafka starts a server whose Kafka listener keeps its address through restarts, and gives it a tenant.
func serveKafka(t *testing.T, args ...string) (*process, *client, kafkaLogin) {
	t.Helper()
	address := fixedAddress(t)
	server := serve(t, append(args, "--kafka-public", address)...)
	c := onboard(t, server)
	return server, c, c.kafkaLogin(address)
}

// newKafkaTenant is newTenant, with the way to the shared server's Kafka listener.
func newKafkaTenant(t *testing.T) (*client, kafkaLogin) {
	t.Helper()
	c := newTenant(t)
	type region struct {
		Kafka string `json:"kafka_public_endpoint"`
	}
	listed := decode[struct{ Regions []region }](c.call("GET", "/v1/regions", nil), 200)
	return c, c.kafkaLogin(listed.Regions[0].Kafka)
}

func (c *client) kafkaLogin(address string) kafkaLogin {
	user, password, _ := strings.Cut(c.token, ":")
	return kafkaLogin{address, user, password}
}

// franz returns a franz-go client that is closed with the test.
func (l kafkaLogin) franz(t *testing.T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	signIn := []kgo.Opt{kgo.SeedBrokers(l.address), kgo.SASL(plain.Auth{User: l.user, Pass: l.password}.AsMechanism())}
	client, err := kgo.NewClient(append(signIn, options...)...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// pollRecords reads until it has count records.
func pollRecords(t *testing.T, client *kgo.Client, count int) (records []*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for len(records) < count {
		fetches := client.PollFetches(ctx)
		must(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// inBackground runs a consumer until stop is called, or the test ends.
func inBackground(t *testing.T, run func(ctx context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("a consumer ended with: %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}

// deliveries counts how often each value has been handled.
type deliveries struct {
	mu    sync.Mutex
	times map[string]int
}

func (d *deliveries) add(value string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.times == nil {
		d.times = map[string]int{}
	}
	d.times[value]++
}

func (d *deliveries) count() (distinct, repeats int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, times := range d.times {
		repeats += times - 1
	}
	return len(d.times), repeats
}

// await waits until each of the values has been handled.
func (d *deliveries) await(t *testing.T, values []string) {
	t.Helper()
	eventually(t, fmt.Sprintf("%s to %s have been handled", values[0], values[len(values)-1]), func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, value := range values {
			if d.times[value] == 0 {
				return false
			}
		}
		return true
	})
}

// sharers counts the consumers that share a group's partitions. It is 0 while one of those is free or moving.
func (c *client) sharers(group string) int {
	c.t.Helper()
	owners := map[string]bool{}
	for _, p := range c.group(group).Partitions {
		if p.Owner == "" || p.MovingTo != "" {
			return 0
		}
		owners[p.Owner] = true
	}
	return len(owners)
}

func (c *client) awaitSharers(count int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("%d consumers share group g", count), func() bool { return c.sharers("g") == count })
}
