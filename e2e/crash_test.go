package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/testkit"
)

func TestGrowingGroupGetsEachRecordOnceThoughTheGatewayIsKilledTwice(t *testing.T) {
	t.Parallel()
	server := serve(t)
	c := onboard(t, server)
	lines := sampleRecords(t)
	sent := writeAcrossSixPartitions(c, lines)
	server.crash()

	readOnceWithGrowingGroup(c, sent, server.crash)
}

func TestFlushingRedisInTheMiddleOfReadingRepeatsNothing(t *testing.T) {
	t.Parallel()
	redis := testkit.RedisServer(t)
	c := onboard(t, serve(t, "--redis", redis.URL))
	sent := writeAcrossSixPartitions(c, generatedRecords(9000))

	readOnceWithGrowingGroup(c, sent, func() {
		if redis.Client.DBSize(t.Context()).Val() == 0 {
			t.Fatal("the gateway keeps nothing in the Redis that --redis names")
		}
		must(t, redis.Client.FlushAll(t.Context()).Err())
	})
}

func TestIdempotencyKeyHoldsAcrossAKill(t *testing.T) {
	t.Parallel()
	server := serve(t)
	c := onboard(t, server)
	c.createTopic("logs", 4)
	c.write("logs", "", numbered(1, 5))
	unkeyed := c.write("logs", "", numbered(6, 10), "Idempotency-Key: first")
	keyed := c.write("logs", "key_field=n", numbered(11, 50), "Idempotency-Key: second")
	c.write("logs", "key_field=n", numbered(51, 90))
	equal(t, "a repeat", c.write("logs", "", numbered(6, 10), "Idempotency-Key: first"), unkeyed)

	server.crash()

	equal(t, "an unkeyed repeat", c.write("logs", "", numbered(6, 10), "Idempotency-Key: first"), unkeyed)
	equal(t, "a keyed repeat", c.write("logs", "key_field=n", numbered(11, 50), "Idempotency-Key: second"), keyed)
	c.write("logs", "", numbered(91, 95), "Idempotency-Key: third")
	equal(t, "the topic", sorted(bodies(c.stored("logs"))), numbered(1, 95))
}

func TestRetriesThatPileUpAtAPausedGatewayAreStoredOnce(t *testing.T) {
	t.Parallel()
	server := serve(t)
	c := onboard(t, server)
	c.createTopic("logs", 3)

	server.pause()
	var attempts []func() reply
	for range 5 {
		attempts = append(attempts, c.begin("POST", "topics/logs/records", `{"n":1}`, ndjson, "Idempotency-Key: once"))
	}
	server.resume()

	first := decode[written](attempts[0](), 200)
	for _, attempt := range attempts[1:] {
		equal(t, "another attempt's reply", decode[written](attempt(), 200), first)
	}
	equal(t, "the topic", bodies(c.stored("logs")), []string{`{"n":1}`})
}

// writeAcrossSixPartitions fills a new topic, and returns the line that was acknowledged at each position.
func writeAcrossSixPartitions(c *client, lines []string) map[position]string {
	c.t.Helper()
	c.createTopic("logs", 6)
	sent := map[position]string{}
	for request := range slices.Chunk(lines, max(1, min(1000, len(lines)/36))) {
		w := c.write("logs", "", request)
		equal(c.t, "partitions that an unkeyed request went to", len(w.Partitions), 1)
		for i, line := range request {
			sent[position{place{"logs", w.Partitions[0].Partition}, w.Partitions[0].FirstOffset + i}] = line
		}
	}
	equal(c.t, "distinct positions acknowledged", len(sent), len(lines))
	return sent
}

// readOnceWithGrowingGroup reads with A and B, adds C after a quarter, and causes the fault after a half, while
// calls are in flight. Each partition must arrive in order, whole, and with no repeat.
func readOnceWithGrowingGroup(c *client, sent map[position]string, fault func()) {
	t := c.t
	size := 0
	for _, line := range sent {
		size += len(line)
	}
	settings := object{"offset_end_time": boundary(), "max_fetch_log_group_size": max(1, size/100)}

	type delivery struct {
		to      string
		records []record
	}
	deliveries := make(chan delivery) // unbuffered, so that consumers cannot run ahead of the script below
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	consumers, ctx := errgroup.WithContext(ctx)
	defer func() {
		cancel()
		_ = consumers.Wait() // a passing test has already checked it
	}()
	add := func(name string) {
		m := c.join("readers", name, settings)
		consumers.Go(func() error {
			return m.run(ctx, func(records []record) {
				select {
				case deliveries <- delivery{name, records}:
				case <-ctx.Done():
				}
			})
		})
	}
	count, last, share := 0, map[place]int{}, map[string]int{}
	accept := func(d delivery) {
		for _, r := range d.records {
			if r.Offset != last[r.place]+1 {
				t.Fatalf("%s got %v after offset %d of that partition, %d records in", d.to, r.position, last[r.place], count)
			}
			equal(t, "a record's body", string(r.Body), sent[r.position])
			last[r.place] = r.Offset
		}
		count += len(d.records)
		share[d.to] += len(d.records)
	}
	readUpTo := func(n int) {
		for count < n {
			select {
			case d := <-deliveries:
				accept(d)
			case <-ctx.Done():
				t.Fatalf("reading stopped after %d of %d records: %v\n%+v", count, len(sent), context.Cause(ctx), c.group("readers"))
			}
		}
	}

	add("A")
	add("B")
	readUpTo(len(sent) / 4)
	add("C")
	readUpTo(len(sent) / 2)
	fault()
	readUpTo(len(sent))

	go func() {
		_ = consumers.Wait() // checked below
		close(deliveries)
	}()
	for d := range deliveries {
		accept(d)
	}
	must(t, consumers.Wait())
	equal(t, "records delivered", count, len(sent))
	equal(t, "lag once all are done", c.group("readers").Lag, 0)
	if share["A"] == 0 || share["B"] == 0 || share["C"] == 0 {
		t.Errorf("not every consumer had a share: %v", share)
	}
	t.Logf("%d records, each once: %v", count, share)
}

func sampleRecords(t *testing.T) []string {
	t.Helper()
	file := os.Getenv("WEIR_E2E_RECORDS")
	if file == "" {
		return generatedRecords(32000)
	}
	text, err := os.ReadFile(file)
	must(t, err)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

// generatedRecords are log lines with the things that re-encoding would change: key order, escapes and digits.
func generatedRecords(n int) []string {
	random := rand.New(rand.NewPCG(1, 2))
	messages := []string{`cache miss`, `said \"no\" to <b>&</b>`, `caf\u00e9 and café`, `C:\\temp\/x\n`, `磁盘已满 🚨`}
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"seq":%d,"id":%d,"took":%d.50,"message":"%s","at":{"z":null,"a":[1e3,"%s"]}}`, i, random.Uint64(),
			random.IntN(900), messages[random.IntN(len(messages))], strings.Repeat("x", random.IntN(120)))
	}
	return lines
}
