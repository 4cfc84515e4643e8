package topics

import (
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
	testkit.Eventually(t, "retention", func() bool {
		b := r.bounds(1)
		return b.Start == 3 && b.End == 3 && b.Bytes == 0
	})
	r.change(api.TopicSettings{Retention: new(api.Seconds(3600))})

	r = r.cold()
	gaps := []api.Gap{{Topic: "logs", Partition: 1, From: 2, To: 3}}
	equal(t, "read", r.read(1, api.ReadRequest{Offset: 2}), api.ReadReply{NextOffset: 3, Gaps: gaps})
	equal(t, "a repeat of expired records", r.write(once, "a", "b"), []api.Written{{Partition: 1, FirstOffset: 1, Count: 2}})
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
	for _, step := range [][2]uint64{{11*batch - 1, 9}, {5 * batch, 4}, {1, 1}} {
		r.change(api.TopicSettings{RetentionBytes: new(int64(step[0]))})
		testkit.Eventually(t, "retention", func() bool { return r.bounds(1).Bytes <= step[1]*batch })
		cold := r.cold()
		equal(t, "busy partition", []uint64{uint64(len(cold.all(1))), cold.bounds(1).Bytes}, []uint64{step[1], step[1] * batch})
		equal(t, "quiet partition", len(cold.all(2)), 1)
		cold.close()
	}
	reply := r.read(1, api.ReadRequest{Offset: 4})
	equal(t, "gaps", reply.Gaps, []api.Gap{{Topic: "logs", Partition: 1, From: 4, To: 10}})
	equal(t, "records after the gap", r.rows(reply.Chunks), r.all(1))
}
