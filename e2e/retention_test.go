package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestOffsetsAreNotReusedAfterRetentionEmptiesAPartitionAndTheGatewayIsKilled(t *testing.T) {
	t.Parallel()
	server := serve(t)
	c := onboard(t, server)
	c.createTopic("logs", 1, object{"retention": 1})
	c.write("logs", "", numbered(1, 10))
	eventually(t, "the records have expired", func() bool { return c.topic("logs").Partitions[0].Start == 11 })
	empty := c.read("logs", 1, "")
	equal(t, "records left, and next_offset", []int{len(empty.Records), empty.NextOffset}, []int{0, 11})
	c.call("PATCH", "topics/logs", object{"retention": forever}).is(200)

	server.crash()

	equal(t, "where the next write goes", c.write("logs", "", numbered(11, 12)).Partitions, []span{{1, 11, 2}})
	equal(t, "the topic", bodies(c.stored("logs")), numbered(11, 12))
}

func TestReadingGoesOnAndReportsTheGapWhenRetentionPassesTheCheckpoint(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.write("logs", "", numbered(1, 3))
	a := c.join("g", "A")
	a.drain()
	c.write("logs", "", numbered(4, 10))
	c.call("PATCH", "topics/logs", object{"retention": 1}).is(200)
	eventually(t, "the records have expired", func() bool { return c.topic("logs").Partitions[0].Start == 11 })
	c.call("PATCH", "topics/logs", object{"retention": forever}).is(200)
	c.write("logs", "", numbered(11, 15))

	equal(t, "lag", c.group("g").Lag, 5)
	f := a.fetch()
	equal(t, "gaps", f.Gaps, []gap{{place{"logs", 1}, 4, 11}})
	equal(t, "records", bodies(f.Records), numbered(11, 15))
	equal(t, "gaps in the next fetch", a.fetch().Gaps, []gap{})
	equal(t, "lag after the commit", c.group("g").Lag, 0)
}

func TestSizeRetentionBoundsTheWholeTopicAndKeepsTheNewest(t *testing.T) {
	c := newTenant(t)
	const limit, writes = 40 << 10, 12
	c.createTopic("logs", 2, object{"retention_bytes": limit})
	lines := incompressible(writes, 5<<10)
	for _, line := range lines {
		c.writeTo(1, []string{line})
		c.writeTo(2, []string{line})
	}

	var kept []partition
	eventually(t, "the topic is within its limit", func() bool {
		kept = c.topic("logs").Partitions
		return kept[0].Bytes+kept[1].Bytes <= limit
	})
	if total := kept[0].Bytes + kept[1].Bytes; total < limit/2 {
		t.Errorf("only %d bytes are left of the %d allowed", total, limit)
	}
	for _, p := range kept {
		got := c.read("logs", p.Partition, "").Records
		if len(got) == 0 || len(got) == writes || p.End != writes+1 {
			t.Fatalf("%d of %d records are left in %+v", len(got), writes, p)
		}
		equal(t, "what is left", bodies(got), lines[writes-len(got):])
	}
}

func TestSizeRetentionSparesAPartitionsNewestBatch(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1, object{"retention_bytes": 1024})
	lines := incompressible(3, 4<<10)
	for _, line := range lines {
		c.write("logs", "", []string{line})
	}

	eventually(t, "the older batches are gone", func() bool { return c.topic("logs").Partitions[0].Start >= 3 })
	equal(t, "the topic", bodies(c.stored("logs")), lines[2:])
}

// incompressible returns n records that each take at least size bytes to store.
func incompressible(n, size int) []string {
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, size)
	lines := make([]string, n)
	for i := range lines {
		_, _ = random.Read(noise) // it cannot fail
		lines[i] = fmt.Sprintf(`{"noise":"%x"}`, noise)
	}
	return lines
}
