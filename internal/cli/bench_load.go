package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/sample"
)

const (
	// benchPool records are made beforehand and repeated. They are more than a batch, so repeats do not help compression.
	benchPool = 20_000
	// benchSamples bounds the latencies that are kept.
	benchSamples = 100_000
	// benchStamp begins each record, before the microseconds from the job's epoch to its sending.
	benchStamp = `{"sent":`
)

// benchJob is one run of 'weir bench'.
type benchJob struct {
	duration                             time.Duration
	rate, partitions, writers, consumers int

	config client.Config
	client *client.Client
	name   string // of the topic, and of the group that reads along
	epoch  time.Time
}

func (j *benchJob) backlogGroup() string { return j.name + "-backlog" }

func (j *benchJob) run(ctx context.Context) (r benchReport, err error) {
	r.Partitions, r.Writers, r.Consumers = j.partitions, j.writers, j.consumers
	pool := bytes.Split(bytes.TrimSpace(sample.New(1).Lines(benchPool)), []byte("\n"))
	j.epoch = time.Now()

	live := j.startReading(ctx, j.name)
	var began time.Time
	if err = live.await(benchGrace, func() bool { return live.joined >= j.consumers }); err != nil {
		err = fmt.Errorf("join the group: %w", err)
	} else {
		began = time.Now()
		r.Write, err = j.write(live.ctx, pool)
	}
	if err == nil {
		// Consumers that fall behind are a finding, so they get time to catch up.
		if err = live.await(j.duration+benchGrace, func() bool { return live.records >= r.Write.Records }); err != nil {
			err = fmt.Errorf("not all of the %d records were read back; try more --consumers, or a --rate: %w", r.Write.Records, err)
		}
	}
	if err := cmp.Or(live.stop(), err); err != nil {
		return r, err
	}
	if live.records != r.Write.Records || live.bytes != r.Write.Bytes {
		return r, fmt.Errorf("%d records of %d bytes were written, but %d of %d were read", r.Write.Records, r.Write.Bytes, live.records, live.bytes)
	}
	r.Read, r.Latency = newBenchRate(live.records, live.bytes, live.last.Sub(began)), live.latency()
	r.Backlog, err = j.readBacklog(ctx, r.Write.Records)
	if err != nil {
		return r, err
	}
	topic, err := j.client.Topic(ctx, j.name)
	for _, p := range topic.Partitions {
		r.StoredBytes += p.Bytes
	}
	return r, err
}

// write sends at least one record, and stops the clock once all that it sent is stored.
func (j *benchJob) write(ctx context.Context, pool [][]byte) (benchRate, error) {
	ctx, cancel := context.WithTimeout(ctx, j.duration+benchGrace)
	defer cancel()
	producer, err := j.client.Producer(j.name, client.ProducerConfig{Connections: j.writers})
	if err != nil {
		return benchRate{}, err
	}
	var sent, size int64
	var body []byte
	began := time.Now()
	for now := began; err == nil && now.Sub(began) < j.duration; now = time.Now() {
		due := int64(64) // Reading the clock for each record would slow the writer.
		if j.rate > 0 {
			due = int64(min(float64(due), now.Sub(began).Seconds()*float64(j.rate)+1-float64(sent)))
		}
		if due < 1 {
			time.Sleep(time.Millisecond)
		}
		for err = ctx.Err(); due > 0 && err == nil; due-- {
			body = strconv.AppendInt(append(body[:0], benchStamp...), now.Sub(j.epoch).Microseconds(), 10)
			body = append(append(body, ','), pool[sent%int64(len(pool))][1:]...)
			err = producer.Send(ctx, client.Message{Body: body})
			sent, size = sent+1, size+int64(len(body))
		}
	}
	if err := cmp.Or(err, producer.Close(ctx)); err != nil {
		return benchRate{}, fmt.Errorf("write: %w", err)
	}
	return newBenchRate(sent, size, time.Since(began)), nil
}

// readBacklog reads until it has everything, or the duration is over.
func (j *benchJob) readBacklog(ctx context.Context, records int64) (benchRate, error) {
	began := time.Now()
	backlog := j.startReading(ctx, j.backlogGroup())
	err := backlog.await(j.duration+benchGrace, func() bool {
		return backlog.records >= records || backlog.last.Sub(began) >= j.duration
	})
	if err := cmp.Or(backlog.stop(), err); err != nil {
		return benchRate{}, fmt.Errorf("read the backlog: %w", err)
	}
	return newBenchRate(backlog.records, backlog.bytes, backlog.last.Sub(began)), nil
}

// benchGroup is a running group, and what it has read.
type benchGroup struct {
	ctx     context.Context // ends if a consumer fails
	stop    func() error
	epoch   time.Time
	changed chan struct{}

	mu             sync.Mutex
	joined         int
	records, bytes int64
	last           time.Time
	read           map[client.PartitionID]client.Offset // the last offset of each
	samples        []time.Duration                      // an even sample of the records' latencies
	slowest        time.Duration
}

func (j *benchJob) startReading(ctx context.Context, group string) *benchGroup {
	ctx, cancel := context.WithCancel(ctx)
	consumers, ctx := errgroup.WithContext(ctx)
	g := &benchGroup{ctx: ctx, epoch: j.epoch, changed: make(chan struct{}, 1), read: map[client.PartitionID]client.Offset{}}
	g.stop = func() error { cancel(); return consumers.Wait() }
	cfg := client.ConsumerConfig{
		Config: j.config, ConsumerGroupName: group, TopicIDs: client.TopicRefs{j.name}, OffsetStartTime: client.Begin, ReuseBuffers: true,
		OnRegister: func(client.Registration) {
			g.mu.Lock()
			defer g.unlockAndTell()
			g.joined++
		},
	}
	for range j.consumers {
		consumers.Go(func() error { return client.Consume(ctx, cfg, g.handle) })
	}
	return g
}

func (g *benchGroup) unlockAndTell() {
	g.mu.Unlock()
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

func (g *benchGroup) handle(_ context.Context, records []client.Record) error {
	g.mu.Lock()
	defer g.unlockAndTell()
	g.last = time.Now()
	now, partition := g.last.Sub(g.epoch), records[0].Partition
	read := g.read[partition]
	for i := range records {
		r := &records[i]
		if r.Offset <= read { // A hand-over may repeat records.
			continue
		}
		stamp, _, _ := bytes.Cut(bytes.TrimPrefix(r.Body, []byte(benchStamp)), []byte(","))
		sent, err := strconv.ParseInt(string(stamp), 10, 64)
		if err != nil || r.Offset != read+1 {
			return client.Stop(fmt.Errorf("the record at offset %d of partition %d is missing, or is not one that was written", read+1, partition))
		}
		read, g.records, g.bytes = r.Offset, g.records+1, g.bytes+int64(len(r.Body))
		took := now - time.Duration(sent)*time.Microsecond
		g.slowest = max(g.slowest, took)
		if len(g.samples) < benchSamples {
			g.samples = append(g.samples, took)
		} else if slot := rand.Int64N(g.records); slot < benchSamples {
			g.samples[slot] = took
		}
	}
	g.read[partition] = read
	return nil
}

// await calls done, with the lock held, after each change.
func (g *benchGroup) await(limit time.Duration, done func() bool) error {
	for timeout := time.After(limit); ; {
		g.mu.Lock()
		finished := done()
		g.mu.Unlock()
		if finished {
			return nil
		}
		select {
		case <-g.changed:
		case <-timeout:
			return errors.New("gave up after " + durationText(limit))
		case <-g.ctx.Done():
			return g.ctx.Err()
		}
	}
}

// latency is for a group that has stopped, and read at least one record.
func (g *benchGroup) latency() benchLatency {
	slices.Sort(g.samples)
	ms := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
	n := len(g.samples)
	return benchLatency{P50: ms(g.samples[n/2]), P99: ms(g.samples[n*99/100]), Max: ms(g.slowest)}
}
