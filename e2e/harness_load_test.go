package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// ledger knows what each partition of the topic "logs" has acknowledged, by a checksum of each record.
type ledger struct {
	*client
	partitions int

	mu    sync.Mutex
	acked map[int]map[int]uint32 // by partition, then by offset
}

// newLedger makes a tenant, and its topic.
func newLedger(t *testing.T, partitions int, gateways ...*process) *ledger {
	t.Helper()
	l := &ledger{client: onboard(t, gateways...), partitions: partitions, acked: map[int]map[int]uint32{}}
	// A call that got 503 may have made the topic, so that its repeat is refused.
	untilServed(t, func() reply { return l.call("POST", "topics", object{"name": "logs", "partitions": partitions}) })
	untilServed(t, func() reply { return l.call("GET", "topics/logs", nil) }).is(200)
	for p := 1; p <= partitions; p++ {
		l.acked[p] = map[int]uint32{}
	}
	return l
}

// send makes one try at storing a record, and notes it if it was acknowledged. Any goroutine may use it.
func (l *ledger) send(ctx context.Context, through *client, partition int, body []byte) reply {
	r := through.try(ctx, "POST", fmt.Sprint("topics/logs/records?partition=", partition), body, "Content-Type: application/octet-stream")
	if r.err != nil || r.status != http.StatusOK {
		return r
	}
	var w written
	if err := json.Unmarshal(r.body, &w); err != nil || len(w.Partitions) != 1 {
		l.t.Errorf("%s: want one partition, got %v", r, err)
		return r
	}
	offset := w.Partitions[0].FirstOffset
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, used := l.acked[partition][offset]; used {
		l.t.Errorf("partition %d gave out offset %d twice", partition, offset)
	}
	l.acked[partition][offset] = crc32.ChecksumIEEE(body)
	return r
}

// fill stores that many MiB that do not compress, spread over the partitions.
func (l *ledger) fill(mebibytes int) {
	l.t.Helper()
	for n := range 2 * mebibytes {
		body := fmt.Append(noise(n), n)
		untilServed(l.t, func() reply { return l.send(l.t.Context(), l.client, 1+n%l.partitions, body) }).is(200)
	}
}

// keepWriting stores small records through those gateways until stop, which returns how many calls were served and refused.
func (l *ledger) keepWriting(gateways ...*process) (stop func() (served, refused int)) {
	ctx, cancel := context.WithCancel(l.t.Context())
	var served, refused atomic.Int64
	var writers sync.WaitGroup
	for partition := 1; partition <= l.partitions; partition++ {
		writers.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				r := l.send(ctx, l.through(gateways...), partition, fmt.Append(nil, partition, n))
				switch {
				case ctx.Err() != nil:
				case r.status == http.StatusOK:
					served.Add(1)
				case r.retryable():
					refused.Add(1)
				default:
					l.t.Error(r)
					return
				}
				rest(ctx, 100*time.Millisecond)
			}
		})
	}
	l.t.Cleanup(writers.Wait)
	return func() (int, int) {
		cancel()
		writers.Wait()
		return int(served.Load()), int(refused.Load())
	}
}

// verify reads every partition from its first offset through those gateways, and requires each acknowledged record at its
// offset. It returns how many there are.
func (l *ledger) verify(gateways ...*process) (count int) {
	l.t.Helper()
	c := l.through(gateways...)
	for partition, acked := range l.acked {
		stored := map[int]uint32{}
		for next, more := 1, true; more; {
			path := fmt.Sprintf("topics/logs/partitions/%d/records?offset=%d", partition, next)
			page := decode[partitionRead](untilServed(l.t, func() reply { return c.call("GET", path, nil) }), 200)
			for _, r := range page.Records {
				stored[r.Offset] = crc32.ChecksumIEEE(r.Base64)
			}
			next, more = page.NextOffset, page.NextOffset > next
		}
		for offset, sum := range acked {
			if got, found := stored[offset]; !found || got != sum {
				l.t.Fatalf("partition %d acknowledged a record at offset %d that is lost; it has %d records", partition, offset, len(stored))
			}
		}
		count += len(acked)
	}
	return count
}
