package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

const (
	kafkaPartitions = 6
	// kafkaTimeout is how long a client waits for a reply before it asks again on another connection.
	kafkaTimeout = 5 * time.Second
)

// kafkaRound is franz-go's part of a round: idempotent producers and a group's consumers, on a topic of their own.
type kafkaRound struct {
	*round
	topic   string // and group
	proxy   kafkaProxy
	tool    *kgo.Client // is no member; it reads the checkpoints, and sends the stale commits
	running sync.WaitGroup
	members sync.WaitGroup

	lock    sync.Mutex
	seen    kafkaHistory
	givenUp map[int32]kafkaTenure // each partition's last, until the next begins
}

func (r *round) newKafkaRound() *kafkaRound {
	k := &kafkaRound{round: r, topic: r.name + "-kafka", proxy: kafkaProxy{round: r}, givenUp: map[int32]kafkaTenure{}}
	k.seen.Events = map[string]int{}
	r.tenant.createTopic(k.topic, kafkaPartitions)
	r.tenant.call("POST", "groups", object{"name": k.topic, "topic_ids": k.topic, "offset_start_time": "begin"}).is(201)
	return k
}

func (k *kafkaRound) note(change func(*kafkaHistory)) {
	k.lock.Lock()
	defer k.lock.Unlock()
	change(&k.seen)
}

func (k *kafkaRound) tally(event string) { k.note(func(h *kafkaHistory) { h.Events[event]++ }) }

// connect returns a client that knows only the proxy, and is quick to try again.
func (k *kafkaRound) connect(ctx context.Context, options ...kgo.Opt) (*kgo.Client, error) {
	const pause = 100 * time.Millisecond
	login := k.tenant.kafkaLogin(k.kafkaEndpoint)
	return kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.WithContext(ctx), kgo.SeedBrokers(login.address), kgo.SASL(plain.Auth{User: login.user, Pass: login.password}.AsMechanism()),
		kgo.RetryBackoffFn(func(int) time.Duration { return pause }), kgo.MetadataMinAge(pause), kgo.RequestTimeoutOverhead(kafkaTimeout),
	}, options)...)
}

// start runs the clients until the faults are over and all is handled.
func (k *kafkaRound) start(seed uint64) {
	a := k.newActor(seed)
	var err error
	k.tool, err = k.connect(k.alive)
	must(k.t, err)
	stopProxy := k.proxy.start()
	k.running.Go(func() {
		defer stopProxy()
		defer k.tool.Close()
		var producers, watcher sync.WaitGroup
		for id := range 2 {
			writer := a.newActor(a.random.Uint64())
			producers.Go(func() { k.produce(writer, id) })
		}
		watching, stopWatching := context.WithCancel(k.alive)
		watcher.Go(func() {
			for rest(watching, 200*time.Millisecond) {
				k.readCheckpoints()
				k.removeSilent()
			}
		})
		members := k.changeGroup(a)
		producers.Wait()
		poll(func() (done bool) { // The checker reports what is missing.
			k.note(func(h *kafkaHistory) { done = h.allHandled() })
			return done || k.alive.Err() != nil
		})
		for _, m := range members {
			m.crash() // If they left, they would hand partitions to each other.
		}
		k.members.Wait()
		stopWatching()
		watcher.Wait()
	})
}

// produce does not wait for one record before it sends the next, so that several batches are in doubt in a fault.
func (k *kafkaRound) produce(a *actor, id int) {
	producer, err := k.connect(k.alive, kgo.DefaultProduceTopic(k.topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		k.fail("%v", err)
		return
	}
	defer producer.Close()
	for n := 0; rest(k.busy, a.between(10, 50)); n++ {
		sent := &kgo.Record{Partition: int32(n % kafkaPartitions), Value: fmt.Appendf(nil, `{"producer":%d,"n":%d}`, id, n)}
		producer.Produce(k.alive, sent, func(r *kgo.Record, err error) {
			if err == nil {
				k.note(func(h *kafkaHistory) { h.Acked = append(h.Acked, kafkaAck{id, n, kafkaRecordOf(r)}) })
			} else if k.alive.Err() == nil {
				k.fail("Kafka producer %d gave up on record %d: %v", id, n, err)
			}
		})
	}
	ctx, cancel := context.WithTimeout(k.alive, patience)
	defer cancel()
	if err := producer.Flush(ctx); err != nil && k.alive.Err() == nil {
		k.fail("Kafka producer %d could not flush: %v", id, err)
	}
}

func kafkaRecordOf(r *kgo.Record) kafkaRecord {
	return kafkaRecord{Partition: int(r.Partition) + 1, Offset: int(r.Offset), Body: string(r.Value)}
}

// readCheckpoints records nothing if a fault is in its way.
func (k *kafkaRound) readCheckpoints() {
	reading := kafkaReading{interval: interval{Start: clock()}, Offsets: map[int]int{}}
	offsets, err := kadm.NewClient(k.tool).FetchOffsets(k.alive, k.topic)
	if err != nil || offsets.Error() != nil {
		return
	}
	reading.End = clock()
	offsets.Each(func(o kadm.OffsetResponse) { reading.Offsets[int(o.Partition)+1] = int(o.At) })
	k.note(func(h *kafkaHistory) { h.Readings = append(h.Readings, reading) })
}

// removeSilent does as an operator would, since under KIP-848 a dead member's session lasts longer than a round.
func (k *kafkaRound) removeSilent() {
	var group groupPage
	asked := time.Now()
	r := k.tenant.try(k.alive, "GET", "groups/"+k.topic, nil)
	if r.status != http.StatusOK || json.Unmarshal(r.body, &group) != nil {
		return
	}
	for _, c := range group.Consumers {
		if asked.Sub(time.UnixMilli(c.LastSeen)) > chaosLease {
			leave := kmsg.LeaveGroupRequest{Group: k.topic, Members: []kmsg.LeaveGroupRequestMember{{MemberID: c.Name}}}
			if _, err := leave.RequestWith(k.alive, k.tool); err == nil {
				k.tally("removals of silent members")
			}
		}
	}
}

// judge checks the history once the clients have stopped.
func (k *kafkaRound) judge(totals map[string]int) {
	h := &k.seen
	h.Faults = k.h.Faults
	h.Log, h.Ends = k.readBack(k.topic)
	found := checkKafka(h)
	for _, v := range found.Violations[:min(len(found.Violations), 20)] {
		k.t.Errorf("Kafka: %s: %s", v.Rule, v.Detail)
	}
	if len(h.Acked) == 0 || found.Stale == 0 {
		k.t.Errorf("Kafka: %d records were acknowledged and %d stale commits answered; want some of each", len(h.Acked), found.Stale)
	}
	for event, n := range h.Events {
		totals["Kafka: "+event] += n
	}
	totals["Kafka: records acknowledged"] += len(h.Acked)
	totals["Kafka: records handled again"] += len(h.Handled) - len(h.Acked)
	totals["Kafka: stale commits answered"] += found.Stale
	totals["Kafka: connections"] += int(k.proxy.connections.Load())
	totals["Kafka: replies lost"] += int(k.proxy.lostReplies.Load())
}
