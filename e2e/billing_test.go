package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/testkit"
)

// The checks share three gateways. The last of them kills one.
func TestMetersAndQuotasHoldAcrossGateways(t *testing.T) {
	t.Parallel()
	broker, redis := newOutsideNATS(t, "20MB"), testkit.RedisServer(t).URL
	three := &cluster{t: t}
	for range 3 {
		three.nodes = append(three.nodes, broker.gateway("--redis", redis))
	}
	three.start()

	t.Run("rates", func(t *testing.T) { ratesHoldWithinAFifth(t, three.nodes) })
	t.Run("flood", func(t *testing.T) { aFloodLeavesANeighbourServed(t, three.nodes) })
	t.Run("meters", func(t *testing.T) { metersEqualTheWire(t, three) })
}

type traffic struct {
	Written  int `json:"write_bytes"`
	Public   int `json:"read_bytes_public"`
	Internal int `json:"read_bytes_internal"`
	Requests int
}

type meteredUsage struct {
	Totals traffic
	Rows   []struct {
		Topic      string
		Stored     int `json:"storage_byte_hours"`
		Partitions int `json:"partition_hours"`
	}
}

// metered asks from a fixed time, so that the end of a month does not matter.
func (c *client) metered() meteredUsage {
	c.t.Helper()
	return decode[meteredUsage](c.call("GET", fmt.Sprint("/v1/usage?from=", time.Now().Unix()-7200), nil), 200)
}

// makeTraffic writes and reads in every way that there is, and returns what it counted on the wire.
func makeTraffic(c *client) (wire traffic) {
	wrote := func(body []byte, r reply) {
		r.is(200)
		wire.Written, wire.Requests = wire.Written+len(body), wire.Requests+1
	}
	id := c.createTopic("logs", 3).ID
	c.createTopic("other", 1)
	lines, upload := []byte(strings.Join(numbered(1, 3000), "\n")), []byte(field(1, clsLog(1700000000, "a", "b")))
	packed, packedUpload := compressions(c.t, lines)["zstd"], compressions(c.t, upload)["lz4"]
	for partition := 1; partition <= 3; partition++ {
		path := fmt.Sprint("topics/logs/records?partition=", partition)
		wrote(lines, c.call("POST", path, lines, ndjson))
		wrote(packed, c.call("POST", path, packed, ndjson, "Content-Encoding: zstd"))
		wrote(packed, c.call("POST", "topics/other/records", packed, ndjson, "Content-Encoding: zstd"))
		wrote(packedUpload, c.signed("/structuredlog", id, packedUpload, "x-cls-compress-type: lz4"))
		c.call("POST", path, "{", ndjson).is(400)
	}

	inside := *c
	inside.internal = true
	for reader, meter := range map[*client]*int{c: &wire.Public, &inside: &wire.Internal} {
		read := func(r reply) {
			r.is(200)
			*meter, wire.Requests = *meter+len(r.body), wire.Requests+1
		}
		// A client that names an encoding gets the bytes as they came.
		for _, header := range []string{
			"Accept-Encoding: identity", "Accept-Encoding: gzip", "Accept-Encoding: zstd", "Accept: application/vnd.weir.batch",
		} {
			m := reader.join(fmt.Sprint("g", wire.Requests), "a", object{"topic_ids": "logs,other"})
			read(reader.call("POST", m.path("/fetch"), m.fetchBody(), header))
			read(reader.call("GET", "topics/logs/partitions/1/records", nil, header))
			m.holds()
		}
		read(reader.call("POST", "groups/"+reader.join("dial", "a").group+"/dial-test", nil, "Accept-Encoding: gzip"))
		read(reader.signed("/pull_log", id, object{"PartitionId": 1}))
		reader.signed("/pull_log", id, object{"PartitionId": 1, "StartTime": time.Now().Unix() + 60}).is(200)
		equal(c.t, "an idle fetch", len(reader.join("idle", "a", object{"offset_start_time": "end"}).fetch().Records), 0)
	}
	return wire
}

func metersEqualTheWire(t *testing.T, three *cluster) {
	c := onboard(t, three.nodes...)
	wire := makeTraffic(c)
	for _, p := range three.nodes {
		p.stop()
	}
	three.start()
	equal(t, "the meters after a clean restart", c.metered().Totals, wire)

	// One gateway takes writes for longer than a crash may lose. Meanwhile all three sample the storage.
	const mayLose = 5 * time.Second
	var acknowledged []time.Time
	for began := time.Now(); time.Since(began) < mayLose+time.Second/2; time.Sleep(pollEvery) {
		c.via(2).write("other", "", numbered(1, 1))
		acknowledged = append(acknowledged, time.Now())
	}
	killed := time.Now()
	three.nodes[2].kill()
	c.gateways = three.nodes[:2]
	old := 0
	for killed.Sub(acknowledged[old]) > mayLose {
		if old++; old == len(acknowledged) {
			break
		}
	}
	got := c.metered().Totals
	saved := got.Requests - wire.Requests
	t.Logf("after kill -9 the meters hold %d of %d writes", saved, len(acknowledged))
	if saved < old || saved > len(acknowledged) || got.Written != wire.Written+saved*recordSize {
		t.Fatalf("the meters went from %+v to %+v; want %d to %d more writes", wire, got, old, len(acknowledged))
	}

	stored := 0
	for _, p := range c.topic("logs").Partitions {
		stored += p.Bytes
	}
	eventually(t, "the topic's storage is sampled", func() (sampled bool) {
		for _, row := range c.metered().Rows {
			if row.Topic == "logs" && (row.Stored > stored || row.Partitions > 3) {
				t.Fatalf("an hour of 3 partitions and %d bytes is metered as %+v", stored, row)
			}
			sampled = sampled || row.Topic == "logs" && row.Stored == stored && row.Partitions == 3
		}
		return sampled
	})
}
