package topics

import (
	"math"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/testkit"
)

func (r rig) change(settings api.TopicSettings) *Topic {
	r.Helper()
	t, err := r.s.ChangeTopic(r.Context(), r.topic, settings)
	check(r, err)
	return t
}

func TestOffsetsOutliveRetentionByAge(t *testing.T) {
	r := newRig(t, 1)
	once := WriteOptions{IdempotencyKey: "once"}
	r.write(once, "a", "b")
	r.change(api.TopicSettings{Retention: new(api.Seconds(0.01))})
	testkit.Eventually(t, "the janitor", func() bool {
		b := r.bounds(1)
		return b.Start == 3 && b.End == 3 && b.Bytes == 0
	})
	r.change(api.TopicSettings{Retention: new(api.Seconds(3600))})

	r = r.cold()
	gaps := []api.Gap{{Topic: "logs", Partition: 1, From: 2, To: 3}}
	equal(t, "read", r.read(1, api.ReadRequest{Offset: 2}), api.ReadReply{NextOffset: 3, Gaps: gaps})
	equal(t, "a repeat of expired records", r.write(once, "a", "b"), []api.Written{{Partition: 1, Count: 2}})
	equal(t, "next offset", r.write(WriteOptions{}, "c")[0].FirstOffset, 3)
}

func TestRetentionBySize(t *testing.T) {
	r := newRig(t, 2)
	body := strings.Repeat("x", 100)
	r.write(WriteOptions{Partition: 2}, body)
	for range 10 {
		r.write(WriteOptions{Partition: 1}, body)
	}
	batch := r.bounds(2).Bytes
	stale := r.cold()
	stale.bounds(1)
	stale.s.Close() // Its janitor stops, so its view of the partition stays as it is.
	for _, step := range [][2]uint64{{11 * batch, 10}, {11*batch - 1, 9}, {5 * batch, 4}, {1, 1}} {
		outdated := *r.topic
		outdated.RetentionBytes = 2 // Settings that are not the catalog's remove nothing.
		check(t, r.s.applyRetention(t.Context(), &outdated))
		limited := r.change(api.TopicSettings{RetentionBytes: new(int64(step[0]))})
		check(t, r.s.applyRetention(t.Context(), limited))
		cold := r.cold()
		equal(t, "busy partition", []uint64{uint64(len(cold.all(1))), cold.bounds(1).Bytes}, []uint64{step[1], step[1] * batch})
		equal(t, "quiet partition", len(cold.all(2)), 1)
	}
	reply := stale.read(1, api.ReadRequest{Offset: 4})
	equal(t, "gaps by a stale view", reply.Gaps, []api.Gap{{Topic: "logs", Partition: 1, From: 4, To: 10}})
	equal(t, "records by a stale view", r.rows(reply.Chunks), r.all(1))
}

func TestSizeLimit(t *testing.T) {
	sizes := []uint64{100, 0, 10, 50}
	for total, want := range map[uint64]uint64{0: math.MaxUint64, 160: math.MaxUint64, 159: 99, 70: 30, 15: 5} {
		equal(t, "limit", sizeLimit(sizes, total), want)
	}
}
