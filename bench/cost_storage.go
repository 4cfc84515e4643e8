package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/journal"
)

const (
	unwrittenTopics = 500

	historyWrites = 2000
	historyBatch  = 20 // records
	historyOthers = 10 // writes of the same size, for each of the slow partition's
	historyReads  = 5

	freeingTopics   = 20
	freeingRequests = 8000
	freeingTime     = 5 * time.Minute
)

// unwrittenScenario compares resident memory after restarts, so that the garbage of making the topics is not counted.
func unwrittenScenario(ctx context.Context, weirBinary, _, dir string, _ *workload) (rows []row, err error) {
	err = withDeployment(ctx, weirBinary, dir, func(d *deployment) error {
		topics := scaled(unwrittenTopics, 1)
		var memory [2]int64
		for i, count := range []int{0, topics} {
			err := eachOf(ctx, count, func(ctx context.Context, n int) error { return d.createTopic(ctx, fmt.Sprint("t", n), wideTopic) })
			if err == nil {
				err = d.restart(ctx)
			}
			if err == nil {
				memory[i], err = d.idleMemory(ctx)
			}
			if err != nil {
				return err
			}
		}
		each := float64(memory[1]-memory[0]) / float64(topics*wideTopic)
		rows = []row{{
			measure: fmt.Sprintf("memory of a partition that was never written, among %d", topics*wideTopic),
			weir:    fmt.Sprintf("%.0f bytes", each), target: "at most 100 bytes", met: each <= 100,
		}}
		return nil
	})
	return rows, err
}

func historyScenario(ctx context.Context, weirBinary, _, dir string, w *workload) ([]row, error) {
	var took [2]timings
	for i, others := range []int{0, historyOthers} {
		err := withDeployment(ctx, weirBinary, dir, func(d *deployment) error {
			want, err := writeHistory(ctx, d, w, others)
			for n := 0; n < scaled(historyReads, 1) && err == nil; n++ {
				var one time.Duration
				one, err = readHistory(ctx, d, want)
				took[i] = append(took[i], one)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	measure := fmt.Sprintf("a slow partition's history after a restart, with %d times as much around it, against none", historyOthers)
	return []row{growthRow(measure, took[0], took[1])}, nil
}

// writeHistory puts others' writes between those of partition 1 of topic slow: half in that topic, and half in another.
func writeHistory(ctx context.Context, d *deployment, w *workload, others int) (want tally, err error) {
	topics := []string{"slow", "other"}
	for _, name := range topics {
		if err := d.createTopic(ctx, name, 1+historyOthers); err != nil {
			return want, err
		}
	}
	batch := func(i int) *request {
		records := make([][]byte, historyBatch)
		for n := range records {
			records[n] = w.nth(i*historyBatch + n)
		}
		return newRequest(records)
	}
	writes := scaled(historyWrites, 1) * (1 + others)
	for i := 0; i < writes; i += 1 + others {
		want.merge(batch(i).tally)
	}
	header := http.Header{"Content-Type": {"application/x-ndjson"}}
	err = eachOf(ctx, writes, func(ctx context.Context, i int) error {
		turn := i % (1 + others)
		return d.write(ctx, topics[turn%2], 1+turn, header, batch(i).lines, historyBatch)
	})
	if err != nil {
		return want, err
	}
	return want, d.settle(ctx)
}

func readHistory(ctx context.Context, d *deployment, want tally) (time.Duration, error) {
	if err := d.restart(ctx); err != nil {
		return 0, err
	}
	return race(ctx, []worker{func(ctx context.Context, t *tally) error {
		for next := client.Offset(1); t.count < want.count; {
			read, err := d.sdk.Read(ctx, "slow", 1, client.ReadRequest{Offset: next})
			if err != nil || len(read.Records) == 0 {
				return err
			}
			for _, r := range read.Records {
				t.add(r.Body)
			}
			next = read.NextOffset
		}
		return nil
	}}, want)
}

// freeingScenario deletes a quarter of the topics, and lets another quarter expire. All were written in turn, with the same
// retention, so every segment has some of each.
func freeingScenario(ctx context.Context, weirBinary, _, dir string, w *workload) (rows []row, err error) {
	packed, err := packRequests(w)
	if err != nil {
		return nil, err
	}
	topic := func(i int) string { return fmt.Sprint("t", i%freeingTopics) }
	err = withDeployment(ctx, weirBinary, dir, func(d *deployment) error {
		err := eachOf(ctx, freeingTopics, func(ctx context.Context, i int) error { return d.createTopic(ctx, topic(i), 1) })
		if err != nil {
			return err
		}
		err = eachOf(ctx, scaled(freeingRequests, freeingTopics), func(ctx context.Context, i int) error {
			return d.writePacked(ctx, topic(i), 1, packed[i%len(packed)])
		})
		if err != nil {
			return err
		}
		if err := d.settle(ctx); err != nil {
			return err
		}
		before, err := d.metrics(ctx)
		for i := 0; i < freeingTopics && err == nil; i += 4 {
			_, err = d.send(ctx, http.MethodDelete, d.config.Endpoint+defaultLogset+"/topics/"+topic(i), nil, nil)
			if err == nil {
				_, err = d.call(ctx, http.MethodPatch, "/topics/"+topic(i+2), nil, api.TopicSettings{Retention: new(api.Seconds(1))})
			}
		}
		if err != nil {
			return err
		}
		freed, err := awaitFreeing(ctx, d, before["weir_journal_live_bytes"])
		if err == nil {
			rows = []row{freed}
		}
		return err
	})
	return rows, err
}

// awaitFreeing ends as soon as the target is met. One logset uses one journal, and so has one window.
func awaitFreeing(ctx context.Context, d *deployment, liveBefore float64) (row, error) {
	const window = journal.DefaultSegmentBytes
	for start := time.Now(); ; {
		m, err := d.metrics(ctx)
		if err != nil {
			return row{}, err
		}
		disk, err := folderSize(d.data)
		if err != nil {
			return row{}, err
		}
		// What has yet to expire is not live, whatever Weir says.
		live := m["weir_journal_live_bytes"]
		expired := live < 0.55*liveBefore
		bound := 1.5*min(live, liveBefore/2) + window
		met := expired && float64(disk) <= bound
		if met || time.Since(start) > freeingTime {
			return row{
				measure: fmt.Sprintf("disk once half of %.0f MB has expired or been deleted", liveBefore/1e6),
				weir:    fmt.Sprintf("%.0f MB for %.0f MB live, after %.0f s", float64(disk)/1e6, live/1e6, time.Since(start).Seconds()),
				target:  fmt.Sprintf("1.5× and a window, %.0f MB, in 5 min", bound/1e6), met: met,
			}, nil
		}
		if err := receiveFrom(ctx, time.After(metricsPoll)); err != nil {
			return row{}, err
		}
	}
}
