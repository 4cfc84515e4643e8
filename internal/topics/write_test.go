package topics

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

func TestRivalSequencersKeepTheLogWhole(t *testing.T) {
	r := newRig(t, 1)
	gateways := []rig{r, r.cold()}
	var acknowledged sync.Map
	var writers sync.WaitGroup
	for w := range 8 {
		writers.Go(func() {
			for i := range 15 {
				var options WriteOptions
				name := fmt.Sprint(w, "-", i)
				if i%5 == 0 {
					options.IdempotencyKey = name
				}
				reply, err := gateways[w%2].try(options, name+"a", name+"b")
				if err != nil {
					t.Error(err)
					return
				}
				acknowledged.Store(reply.Partitions[0].FirstOffset, name+"a")
				acknowledged.Store(reply.Partitions[0].FirstOffset+1, name+"b")
			}
		})
	}
	writers.Wait()
	rows := r.cold().all(1)
	equal(t, "records", len(rows), 8*15*2)
	for _, got := range rows {
		want, _ := acknowledged.Load(got.offset)
		equal[any](t, "body", got.body, want)
	}
}

func TestIdempotencyKey(t *testing.T) {
	r := newRig(t, 3)
	keyed := []string{`{"u":1}`, `{"u":2}`, `{"u":3}`, `{"u":4}`, `{"u":5}`, `{}`}
	for _, options := range []WriteOptions{{IdempotencyKey: "é\r\n x"}, {IdempotencyKey: "2", KeyField: "u"}} {
		first := r.write(options, keyed...)
		r.write(WriteOptions{Partition: first[0].Partition}, "between")
		equal(t, "repeat", r.write(options, keyed...), first)
		equal(t, "repeat elsewhere", r.cold().write(options, keyed...), first)
	}
	r.write(WriteOptions{IdempotencyKey: "é\r\n x"}, "other records under a used key are kept")
	r = r.cold()
	equal(t, "records", len(r.all(1))+len(r.all(2))+len(r.all(3)), 2*(len(keyed)+1)+1)
}

func TestPlacement(t *testing.T) {
	r := newRig(t, 3)
	for turn := range 6 {
		want := api.Written{Partition: record.PartitionID(turn%3 + 1), FirstOffset: record.Offset(turn/3*2 + 1), Count: 2}
		equal(t, "unkeyed", r.write(WriteOptions{}, "a", "b"), []api.Written{want})
	}
	equal(t, "an empty write", r.write(WriteOptions{}), []api.Written{})
	var bodies []string
	for i := range 90 {
		bodies = append(bodies, fmt.Sprintf(`{"user":"u%d","n":%d}`, i%30, i))
	}
	equal(t, "partitions used", len(r.write(WriteOptions{KeyField: "user"}, bodies...)), 3)
	for p := record.PartitionID(1); p <= 3; p++ {
		byKey := map[string][]string{}
		for _, got := range r.all(p)[4:] {
			byKey[got.key] = append(byKey[got.key], got.body)
		}
		for i := range 30 {
			if key := fmt.Sprint("u", i); byKey[key] != nil {
				equal(t, key, byKey[key], []string{bodies[i], bodies[i+30], bodies[i+60]})
				equal(t, "home of "+key, r.write(WriteOptions{Key: key}, "x")[0].Partition, p)
			}
		}
		equal(t, "chosen", r.write(WriteOptions{Key: "u0", Partition: p}, "x")[0].Partition, p)
	}
}

func TestKeyField(t *testing.T) {
	for _, c := range [][3]string{
		{"u", `{"u":"a\u00e9\n"}`, "aé\n"},
		{"u", `{"u":1.50}`, "1.50"},
		{"u", `{"u":false}`, "false"},
		{"u", `{"u":null}`, ""},
		{"u", `{"v":{"u":1}}`, ""},
		{"0", `[1]`, ""},
		{"a.b", `{"a":{"b":1}}`, "1"},
		{"a.b", `{"a":{"b":1},"a.b":2}`, "2"},
		{"u*", `{"us":1}`, ""},
		{"@this", `{"@this":1}`, "1"},
		{"a|b #?", `{"a|b #?":1}`, "1"},
		{"é", `{"\u00e9":1}`, "1"},
	} {
		equal(t, c[0]+" of "+c[1], string(newKeyField(c[0]).of([]byte(c[1]))), c[2])
	}
}

func TestRefusedWritesStoreNothing(t *testing.T) {
	r := newRig(t, 1)
	long := strings.Repeat("k", record.MaxKey+1)
	for name, c := range map[string]struct {
		options WriteOptions
		body    string
		want    api.Code
	}{
		"two keys":          {WriteOptions{Key: "k", KeyField: "f"}, "{}", api.InvalidArgument},
		"a long key":        {WriteOptions{Key: long}, "{}", api.InvalidArgument},
		"a key not UTF-8":   {WriteOptions{Key: "\xff"}, "{}", api.InvalidArgument},
		"no such partition": {WriteOptions{Partition: 2}, "{}", api.NotFound},
		"a long key field":  {WriteOptions{KeyField: "f"}, `{"f":"` + long + `"}`, api.InvalidRecord},
		"a large record":    {WriteOptions{}, strings.Repeat("1", record.MaxBody+1), api.TooLarge},
	} {
		equal(t, name, api.CodeOf(errOf(r.try(c.options, "{}", c.body))), c.want)
	}
	broken := errors.New("the body broke off")
	_, err := NewWriter(r.s).Write(t.Context(), r.topic, WriteOptions{}, func(emit func(*record.Record) error) error {
		return errors.Join(source("{}")(emit), broken)
	})
	equal(t, "the source's error", errors.Is(err, broken), true)
	equal(t, "bounds", r.cold().bounds(1), log.Bounds{Start: 1, End: 1})
}

func TestARepeatIsStoredOnceAcrossChangesOfRouting(t *testing.T) {
	keyed := []string{`{"u":1}`, `{"u":2}`, `{"u":3}`, `{"u":4}`, `{"u":5}`, `{"u":6}`}
	for name, options := range map[string]WriteOptions{
		"keyed, by its key":                    {IdempotencyKey: "k", KeyField: "u"},
		"keyed, by its sequence":               {Producer: "p", Sequence: 7, KeyField: "u"},
		"to a partition that is now read-only": {Producer: "p", Sequence: 7, Partition: 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 2)
			stale, first := r, r.write(options, keyed...)
			check(t, errOf(r.s.Merge(t.Context(), r.topic, 1)))
			var err error
			r.topic, err = r.s.Split(t.Context(), r.topic, 1)
			check(t, err)
			equal(t, "a repeat", r.cold().write(options, keyed...), first)
			equal(t, "a repeat by the old routing", stale.write(options, keyed...), first)
			equal(t, "records", len(r.all(1))+len(r.all(2))+len(r.all(3)), len(keyed))

			options.IdempotencyKey, options.Sequence = "other", 8
			_, err = stale.try(options, keyed...)
			equal(t, "a new write is refused", api.CodeOf(err) == api.Conflict, options.Partition != 0)
		})
	}
}
