package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/client"
)

var (
	idlePartitions = flag.Int("idle-partitions", 2000, "partitions in the memory scenario")
	backlogGB      = flag.Float64("backlog-gb", 20, "the memory scenario's backlog, in GB before compression")
)

const (
	backlogConsumers = 50 // and as many partitions, so that all of them read
	idleTopicSize    = 1000
	// idleTime is how long a server is left alone before it counts as idle.
	idleTime = 3 * time.Second
)

func memoryScenario(ctx context.Context, weirBinary, _, dir string, w *workload) ([]row, error) {
	if *idlePartitions < 1 || !(*backlogGB > 0) {
		return nil, errors.New("give -idle-partitions and -backlog-gb above 0")
	}
	var rows []row
	for _, m := range []struct {
		name   string
		limit  int64 // in MB
		weight func(context.Context, *deployment, *workload) (int64, error)
	}{
		{"memory, idle", 60, func(ctx context.Context, d *deployment, _ *workload) (int64, error) { return d.idleMemory(ctx) }},
		{fmt.Sprintf("memory, %s idle partitions after a restart", humanize.Comma(int64(*idlePartitions))), 400, idlePartitionsMemory},
		{fmt.Sprintf("memory, peak while %d consumers read %g GB after a restart", backlogConsumers, *backlogGB), 1000, backlogMemory},
	} {
		var size int64
		err := withDeployment(ctx, weirBinary, dir, func(d *deployment) (err error) {
			size, err = m.weight(ctx, d, w)
			return err
		})
		if err != nil {
			return rows, fmt.Errorf("%s: %w", m.name, err)
		}
		rows = append(rows, row{
			measure: m.name, weir: fmt.Sprintf("%.1f MB", float64(size)/1e6),
			target: fmt.Sprintf("at most %d MB", m.limit), met: size <= m.limit*1e6,
		})
	}
	return rows, nil
}

// memory reads a size, in bytes, from the kernel's account of the server.
func (d *deployment) memory(field string) (int64, error) {
	return memoryOf(d.process.cmd.Process.Pid, field)
}

func memoryOf(pid int, field string) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, fmt.Errorf("measuring memory needs Linux: %w", err)
	}
	var kibibytes int64
	_, value, _ := strings.Cut(string(status), field+":")
	if _, err := fmt.Sscan(value, &kibibytes); err != nil {
		return 0, fmt.Errorf("read the process's %s: %w", field, err)
	}
	return kibibytes << 10, nil
}

func (d *deployment) idleMemory(ctx context.Context) (int64, error) {
	select {
	case <-time.After(idleTime):
		return d.memory("VmRSS")
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func idlePartitionsMemory(ctx context.Context, d *deployment, w *workload) (int64, error) {
	n := *idlePartitions
	topicOf := func(i int) string { return fmt.Sprint("idle", i/idleTopicSize) }
	for i := 0; i < n; i += idleTopicSize {
		if err := d.createTopic(ctx, topicOf(i), min(idleTopicSize, n-i)); err != nil {
			return 0, err
		}
	}
	err := eachOf(ctx, n, func(ctx context.Context, i int) error {
		return d.writeOne(ctx, topicOf(i), 1+i%idleTopicSize, nthRecord(w, i))
	})
	if err != nil {
		return 0, err
	}
	if err := d.restart(ctx); err != nil {
		return 0, err
	}
	size, err := d.idleMemory(ctx)
	if err != nil {
		return 0, err
	}
	return size, eachOf(ctx, n, func(ctx context.Context, i int) error {
		read, err := d.sdk.Read(ctx, topicOf(i), client.PartitionID(1+i%idleTopicSize), client.ReadRequest{})
		if err == nil && (len(read.Records) != 1 || !bytes.Equal(read.Records[0].Body, nthRecord(w, i))) {
			return fmt.Errorf("partition %d of %s does not hold the record that was written", 1+i%idleTopicSize, topicOf(i))
		}
		return err
	})
}

func backlogMemory(ctx context.Context, d *deployment, w *workload) (int64, error) {
	packed, err := packRequests(w)
	if err != nil {
		return 0, err
	}
	if err := d.createTopic(ctx, "backlog", backlogConsumers); err != nil {
		return 0, err
	}
	var want tally
	requests := 0
	for ; float64(want.bytes) < *backlogGB*1e9; requests++ {
		want.merge(packed[requests%len(packed)].tally)
	}
	err = eachOf(ctx, requests, func(ctx context.Context, i int) error {
		return d.writePacked(ctx, "backlog", 1+i%backlogConsumers, packed[i%len(packed)])
	})
	if err != nil {
		return 0, err
	}
	// The restart also clears the peak, which then owes nothing to the writes.
	if err := d.restart(ctx); err != nil {
		return 0, err
	}
	if err := readBacklog(ctx, d, want); err != nil {
		return 0, err
	}
	return d.memory("VmHWM")
}

func readBacklog(ctx context.Context, d *deployment, want tally) error {
	var (
		count atomic.Int64
		reads [backlogConsumers]struct {
			sync.Mutex
			tally tally
		}
	)
	handle := func(_ context.Context, records []client.Record) error {
		p := &reads[records[0].Partition-1]
		p.Lock()
		defer p.Unlock()
		before := p.tally.count
		for i := range records {
			// A hand-over may repeat records. After a gap nothing more counts, so the read fails.
			if int(records[i].Offset) == p.tally.count+1 {
				p.tally.add(records[i].Body)
			}
		}
		count.Add(int64(p.tally.count - before))
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	consumers, ctx := errgroup.WithContext(ctx)
	for range backlogConsumers {
		consumers.Go(func() error {
			return client.Consume(ctx, client.ConsumerConfig{
				Config: d.config, ConsumerGroupName: "backlog", TopicIDs: client.TopicRefs{"backlog"},
				OffsetStartTime: client.Begin, ReuseBuffers: true,
			}, handle)
		})
	}
	var err error
	for seen := count.Load(); seen < int64(want.count) && err == nil; seen = count.Load() {
		err = pollUntil(ctx, fmt.Sprintf("more than %d records of %d", seen, want.count), func() bool { return count.Load() > seen })
	}
	stop()
	if err := errors.Join(consumers.Wait(), err); err != nil {
		return err
	}
	var got tally
	for i := range reads {
		got.merge(reads[i].tally)
	}
	if got != want {
		return fmt.Errorf("%d records arrived, but not the %d that were written", got.count, want.count)
	}
	return nil
}
