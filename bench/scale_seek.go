package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/client"
)

var seekRecords = flag.Int("seek-records", 500_000, "records in the smaller partition of the seek scenario; the larger has ten times as many")

// seekRounds is how many seeks of each kind are timed. Each has a restart of its own: a second seek would find a small
// partition in the cache, and a large one not.
const seekRounds = 15

// seekTopic is one partition that holds the packed requests in order, again and again.
type seekTopic struct {
	name     string
	packed   []packedRequest
	requests int
	took     [2]timings // by offset, and by time
}

func seekScenario(ctx context.Context, weirBinary, _, dir string, w *workload) ([]row, error) {
	if *seekRecords < 1 {
		return nil, errors.New("give -seek-records of 1 or more")
	}
	packed, err := packRequests(w)
	if err != nil {
		return nil, err
	}
	requests := max(1, *seekRecords/len(packed[0].records))
	// A seek in warmUp bears what any first call costs, which would otherwise draw the ratio towards 1.
	warmUp := &seekTopic{name: "warm-up", packed: packed, requests: 1}
	small := &seekTopic{name: "small", packed: packed, requests: requests}
	large := &seekTopic{name: "large", packed: packed, requests: 10 * requests}
	err = withDeployment(ctx, weirBinary, dir, func(d *deployment) error {
		topics := []*seekTopic{warmUp, small, large}
		if err := eachOf(ctx, len(topics), func(ctx context.Context, i int) error { return topics[i].fill(ctx, d) }); err != nil {
			return err
		}
		random := rand.New(rand.NewPCG(1, 1))
		for range seekRounds {
			for kind := range small.took {
				if err := seekCold(ctx, d, topics, kind, random); err != nil {
					return err
				}
			}
			topics[1], topics[2] = topics[2], topics[1]
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	sizes := fmt.Sprintf(" after a restart, %s records against %s", humanize.Comma(large.records()), humanize.Comma(small.records()))
	return []row{
		growthRow("seek by offset"+sizes, small.took[0], large.took[0]),
		growthRow("seek by time"+sizes, small.took[1], large.took[1]),
	}, nil
}

func (t *seekTopic) records() int64 { return int64(t.requests * len(t.packed[0].records)) }

func (t *seekTopic) fill(ctx context.Context, d *deployment) error {
	err := d.createTopic(ctx, t.name, 1)
	for i := 0; i < t.requests && err == nil; i++ {
		err = d.writePacked(ctx, t.name, 1, t.packed[i%len(t.packed)])
	}
	return err
}

// seekCold picks a record in each topic, restarts the server, and times finding it again.
func seekCold(ctx context.Context, d *deployment, topics []*seekTopic, kind int, random *rand.Rand) (err error) {
	targets := make([]client.Record, len(topics))
	for i, t := range topics {
		if targets[i], err = t.first(ctx, d, client.ReadRequest{Offset: client.Offset(1 + random.Int64N(t.records()))}); err != nil {
			return err
		}
	}
	if err := d.restart(ctx); err != nil {
		return err
	}
	for i, t := range topics {
		want := targets[i]
		from := []client.ReadRequest{{Offset: want.Offset}, {StartTime: client.At(want.Time)}}[kind]
		start := time.Now()
		got, err := t.first(ctx, d, from)
		if err != nil {
			return err
		}
		t.took[kind] = append(t.took[kind], time.Since(start))
		// Many records share a millisecond, and a seek by time finds the first of them.
		if !got.Time.Equal(want.Time) || got.Offset > want.Offset {
			return fmt.Errorf("a seek in %s for offset %d, at %v, found %d, at %v", t.name, want.Offset, want.Time, got.Offset, got.Time)
		}
	}
	return nil
}

// first reads one record, and checks that it is the one that was written at its offset.
func (t *seekTopic) first(ctx context.Context, d *deployment, from client.ReadRequest) (client.Record, error) {
	from.MaxBytes = 1
	read, err := d.sdk.Read(ctx, t.name, 1, from)
	if err != nil {
		return client.Record{}, err
	}
	if len(read.Records) == 0 {
		return client.Record{}, fmt.Errorf("a read of %s from %+v found nothing", t.name, from)
	}
	got, each := read.Records[0], len(t.packed[0].records)
	n := int(got.Offset - 1)
	if from.Offset != 0 && got.Offset != from.Offset || !bytes.Equal(got.Body, t.packed[n/each%len(t.packed)].records[n%each]) {
		return got, fmt.Errorf("a read of %s from %+v found the wrong record, at offset %d", t.name, from, got.Offset)
	}
	return got, nil
}
