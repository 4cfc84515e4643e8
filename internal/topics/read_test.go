package topics

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/testkit"
)

// history writes uneven batches to partition 1. It sets the clock, so their times are known.
func (r rig) history(rng *rand.Rand, batches int) (rows []row) {
	at := record.Now()
	for range batches {
		at += []record.Millis{0, 0, 1, 2, 5000}[rng.IntN(5)]
		r.clock.Store(int64(at))
		var bodies []string
		for range []int{0, 0, 1, 2, 5, 60}[rng.IntN(6)] {
			body := fmt.Sprint(len(rows), strings.Repeat("x", rng.IntN(60)))
			bodies = append(bodies, body)
			rows = append(rows, row{offset: record.Offset(len(rows) + 1), time: at, body: body})
		}
		r.write(WriteOptions{}, bodies...)
	}
	return rows
}

// expireBefore has retention remove the records received before cutoff, and no others.
func (r rig) expireBefore(rows []row, cutoff record.Millis) {
	r.clock.Store(int64(cutoff + 1))
	r.change(api.TopicSettings{Retention: new(api.Seconds(0.001))})
	gone := sort.Search(len(rows), func(i int) bool { return rows[i].time >= cutoff })
	testkit.Eventually(r, "retention", func() bool { return r.bounds(1).Start == record.Offset(gone+1) })
}

func TestSeeksMatchAScan(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, rng := newRig(t, 1), rand.New(rand.NewPCG(seed, 1))
			rows := r.history(rng, 200)
			for _, cutoff := range []record.Millis{1, rows[len(rows)/3].time, rows[len(rows)-1].time + 1} {
				r.expireBefore(rows, cutoff)
				for i := range 60 {
					if i%3 == 0 {
						cold := r.cold()
						cold.probe(rng, rows, cutoff)
						cold.close()
					} else {
						r.probe(rng, rows, cutoff)
					}
				}
			}
		})
	}
}

// probe checks random seeks and a random read against rows, less those before cutoff.
func (r rig) probe(rng *rand.Rand, rows []row, cutoff record.Millis) {
	ctx, key := r.Context(), r.topic.Key(1)
	since := func(t record.Millis) record.Offset {
		if i := slices.IndexFunc(rows, func(x row) bool { return x.time >= max(t, cutoff) }); i >= 0 {
			return rows[i].offset
		}
		return record.Offset(len(rows) + 1)
	}
	someTime := func() record.Millis { return rows[rng.IntN(len(rows))].time + record.Millis(rng.IntN(3)-1) }

	from, limit, end := record.Offset(rng.IntN(len(rows)+1)+1), 1+rng.IntN(1<<rng.IntN(16)), someTime()
	start := max(from, since(0))
	var want []row
	size := 0
	for _, x := range rows[start-1:] {
		if size += len(x.body); x.time >= end || len(want) > 0 && size > limit {
			break
		}
		want = append(want, x)
	}
	var gap *api.Gap
	if start > from {
		gap = &api.Gap{Topic: "logs", Partition: 1, From: from, To: start}
	}
	run, err := r.s.reader.Read(ctx, r.topic.Source(1), from, log.Selection{EndTime: end}, log.NewBudget(limit))
	check(r, err)
	what := fmt.Sprintf("%d bytes from %d until %d", limit, from, end)
	equal(r, what, r.rows(run.Chunks), want)
	equal(r, what+": next", run.Next, start+record.Offset(len(want)))
	equal(r, what+": gap", run.Gap, gap)
	readable, err := r.s.reader.Readable(ctx, key, from, log.Selection{EndTime: end}, log.Fresh)
	check(r, err)
	equal(r, what+": readable", readable, run.Next > from)

	at := someTime()
	offset, err := r.s.reader.OffsetAt(ctx, key, api.At(at))
	check(r, err)
	equal(r, fmt.Sprint("offset at ", at), offset, since(at))

	var received record.Millis
	from = record.Offset(rng.IntN(len(rows)+1) + 1)
	if i := int(max(from, since(0))) - 1; i < len(rows) {
		received = rows[i].time
	}
	at, err = r.s.reader.TimeOf(ctx, key, from)
	check(r, err)
	equal(r, fmt.Sprint("time of ", from), at, received)
}

func TestPagesOfALargeBatch(t *testing.T) {
	r := newRig(t, 1)
	var bodies []string
	for i := range 9000 {
		bodies = append(bodies, fmt.Sprintf("%0100d", i))
	}
	bodies[10], bodies[4000] = "", strings.Repeat("x", record.MaxBody)
	r.write(WriteOptions{}, bodies...)
	for _, limit := range []int{70_000, 700_000, api.MaxFetchBytes} {
		var got []string
		for reader := r.cold(); len(got) < len(bodies); {
			reply := reader.read(1, api.ReadRequest{Offset: record.Offset(len(got) + 1), MaxBytes: limit})
			rows, size := r.rows(reply.Chunks), 0
			for _, x := range rows {
				got, size = append(got, x.body), size+len(x.body)
				equal(t, "offset", int(x.offset), len(got))
			}
			if len(rows) == 0 || len(rows) > 1 && size > limit {
				t.Fatalf("a page of %d records and %d bytes, with a cap of %d", len(rows), size, limit)
			}
		}
		equal(t, "bodies", got, bodies)
	}
}

func TestEndTimeIsFinal(t *testing.T) {
	r := newRig(t, 2)
	r.write(WriteOptions{Partition: 1}, "before")
	end := r.all(1)[0].time + 1
	testkit.Eventually(t, "the end time", func() bool { return record.Now() >= end })
	request := api.ReadRequest{EndTime: api.At(end), Wait: 60}
	reply := r.read(1, request)
	equal(t, "chunks and done", []any{len(reply.Chunks), reply.Done}, []any{1, false})
	request.Offset = reply.NextOffset
	equal(t, "at the end", r.read(1, request), api.ReadReply{NextOffset: 2, Gaps: []api.Gap{}, Done: true})
	r.write(WriteOptions{Partition: 1}, "after")
	equal(t, "after a later write", r.cold().read(1, request), api.ReadReply{NextOffset: 2, Gaps: []api.Gap{}, Done: true})

	// A reader whose clock is far ahead is refused, and cannot stamp later records with its time.
	ahead := record.Now() + 60_000
	_, err := r.s.reader.Closing(t.Context(), r.topic.Key(2), ahead)
	equal(t, "closing far ahead", api.CodeOf(err), api.Unavailable)
	// One that is a little ahead waits. No record can then be stamped before that time.
	soon := record.Now() + 50
	closing, err := r.s.reader.Closing(t.Context(), r.topic.Key(2), soon)
	check(t, err)
	equal(t, "closing", closing, 1)
	r.clock.Store(int64(soon - 1000))
	r.write(WriteOptions{Partition: 2}, "late")
	if at := r.all(2)[0].time; at < soon || at >= ahead {
		t.Errorf("a later record was stamped %d; want %d or soon after", at, soon)
	}
}

func TestWaitingReadsEnd(t *testing.T) {
	for name, c := range map[string]struct {
		event  func(rig)
		chunks int
		code   api.Code
	}{
		"at a write": {func(r rig) { r.write(WriteOptions{}, "x") }, 1, ""},
		"at a stop":  {func(r rig) { r.s.EndWaits() }, 0, ""},
		"at a deletion": {func(r rig) {
			check(r, r.s.DeleteTopic(r.Context(), r.topic, func() error { return nil }))
		}, 0, api.NotFound},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			var reply api.ReadReply
			answered := make(chan error, 1)
			go func() {
				var err error
				reply, err = r.s.ReadPartition(t.Context(), r.topic, 1, api.ReadRequest{Offset: 1, Wait: 60}, nil)
				answered <- err
			}()
			equal(t, "a short wait", len(r.read(1, api.ReadRequest{Wait: 0.02}).Chunks), 0)
			c.event(r)
			testkit.Eventually(t, "the answer", func() bool { return len(answered) > 0 })
			equal(t, "error", api.CodeOf(<-answered), c.code)
			equal(t, "chunks", len(reply.Chunks), c.chunks)
		})
	}
}

func TestBadReadsNameTheField(t *testing.T) {
	r := newRig(t, 1)
	for field, request := range map[string]api.ReadRequest{
		"offset": {Offset: 1, StartTime: api.End}, "max_bytes": {MaxBytes: api.MaxFetchBytes + 1}, "wait": {Wait: -1},
		"start_time": {StartTime: "soon"}, "end_time": {EndTime: "soon"},
	} {
		_, err := r.s.ReadPartition(t.Context(), r.topic, 1, request, nil)
		if api.CodeOf(err) != api.InvalidArgument || !strings.Contains(err.Error(), field) {
			t.Errorf("%s: got %v", field, err)
		}
	}
	equal(t, "partition 2", api.CodeOf(errOf(r.s.ReadPartition(t.Context(), r.topic, 2, api.ReadRequest{}, nil))), api.NotFound)
}
