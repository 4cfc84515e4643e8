package kafka

import (
	"fmt"
	mathrand "math/rand/v2"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/internal/topics"
)

// initProducerID gives a random id, so that gateways need not agree on a counter. A producer that asks for a new epoch gets a new id.
func initProducerID(r *request, request *kmsg.InitProducerIDRequest, reply *kmsg.InitProducerIDResponse) {
	err := r.use(access.Write, access.LeaseClass, func(access.Logset) error {
		if request.TransactionalID != nil && *request.TransactionalID != "" {
			return errTransactions()
		}
		return nil
	})
	reply.ErrorCode = groupCodes.with(codes{api.Forbidden: kerr.ClusterAuthorizationFailed}).of(err)
	if err == nil {
		reply.ProducerID, reply.ProducerEpoch = mathrand.Int64(), 0
	}
}

// produce stores each partition's batch by itself, and all of them at once, so that they share a sync.
func produce(r *request, request *kmsg.ProduceRequest, reply *kmsg.ProduceResponse) {
	type part struct {
		topic   string
		records []byte
		reply   *kmsg.ProduceResponseTopicPartition
	}
	var parts []part
	reply.Topics = make([]kmsg.ProduceResponseTopic, len(request.Topics))
	for i, t := range request.Topics {
		reply.Topics[i] = kmsg.ProduceResponseTopic{Topic: t.Topic, Partitions: make([]kmsg.ProduceResponseTopicPartition, len(t.Partitions))}
		for j, p := range t.Partitions {
			answer := &reply.Topics[i].Partitions[j]
			*answer = kmsg.NewProduceResponseTopicPartition()
			answer.Partition, answer.BaseOffset = p.Partition, -1
			parts = append(parts, part{t.Topic, p.Records, answer})
		}
	}
	panicked := task.Each(parts, func(_ int, p part) error {
		p.reply.ErrorCode = kerr.UnknownServerError.Code
		first, err := r.storeBatch(request, p.topic, partitionID(p.reply.Partition), p.records)
		p.reply.ErrorCode, p.reply.ErrorMessage = produceCodes.of(r.note(err)), messageOf(err)
		if err == nil {
			p.reply.BaseOffset = int64(first)
		}
		return nil
	})
	// With no reply, closing the connection is the only way to tell of a failure.
	r.silent = request.Acks == 0
	if r.note(panicked) != nil || r.silent && r.failure != nil {
		r.conn.closing.Store(true)
	}
}

func (r *request) storeBatch(request *kmsg.ProduceRequest, topic string, partition record.PartitionID, data []byte) (record.Offset, error) {
	if request.Version < 3 {
		return 0, refuse(kerr.UnsupportedVersion, "the records of Kafka before 0.11 are not supported; upgrade the client")
	}
	b, err := readBatch(data)
	if err != nil {
		return 0, err
	}
	options := topics.WriteOptions{Partition: partition, StandIn: true}
	if b.ProducerID >= 0 {
		// Kafka's sequences count records from 0, and wrap. Weir's next must not be 0, so they are all one higher.
		options.Producer = fmt.Sprintf("kafka:%d:%d:%d", b.ProducerID, b.ProducerEpoch, partition)
		options.Sequence = uint64(b.FirstSequence) + 1
		options.NextSequence = (uint64(b.FirstSequence)+uint64(b.NumRecords))%(1<<31) + 1
	}
	lane := batchLane{topic, options.Producer}
	if err := r.conn.failed.before(lane, b.FirstSequence); err != nil {
		return 0, err
	}
	var written api.WriteReply
	err = r.use(access.Write, access.WriteClass, func(l access.Logset) error {
		t, err := l.Topic(topic)
		if err == nil && partition == 0 {
			err = t.CheckPartition(partition)
		}
		if err != nil {
			return err
		}
		written, err = t.Write(options, access.Body{Wire: wire(len(data)), MaxBytes: b.maxBytes(), Load: b.decompress, Parse: b.parse})
		return err
	})
	r.conn.failed.note(lane, b.FirstSequence, err)
	if err != nil || len(written.Partitions) == 0 {
		return 0, err
	}
	return written.Partitions[0].FirstOffset, nil
}

// wire is the bytes of a batch that has been read already.
type wire int64

func (w wire) Declared() int64 { return int64(w) }
func (w wire) Received() int64 { return int64(w) }
func (wire) Discard()          {}

// failedBatches makes the batches that a producer has sent behind a failed one fail too. The journal would do so, but for a
// producer that it does not know yet, which may start anywhere.
type failedBatches struct {
	mu     sync.Mutex
	byLane map[batchLane]failedBatch
}

type batchLane struct{ topic, producer string }

type failedBatch struct {
	sequence int32
	err      error
}

// before fails if an earlier batch of the lane has, and has not come again.
func (f *failedBatches) before(lane batchLane, sequence int32) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if failed, has := f.byLane[lane]; has && sequence > failed.sequence {
		return failed.err
	}
	return nil
}

// note keeps only failures that a client tries again, with the same sequence.
func (f *failedBatches) note(lane batchLane, sequence int32, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.byLane, lane)
	if lane.producer == "" || !kerr.IsRetriable(kerr.ErrorForCode(produceCodes.of(err))) {
		return
	}
	if f.byLane == nil || len(f.byLane) >= maxListed {
		f.byLane = map[batchLane]failedBatch{}
	}
	f.byLane[lane] = failedBatch{sequence, err}
}
