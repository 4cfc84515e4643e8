package kafka

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// fetch has no sessions, so each request names all of its partitions. It answers as soon as there is one record, whatever
// the client's min_bytes.
func fetch(r *request, request *kmsg.FetchRequest, reply *kmsg.FetchResponse) {
	reply.Topics = make([]kmsg.FetchResponseTopic, len(request.Topics))
	for i, t := range request.Topics {
		reply.Topics[i].Topic = t.Topic
		for _, p := range t.Partitions {
			answer := kmsg.NewFetchResponseTopicPartition()
			answer.Partition, answer.HighWatermark, answer.RecordBatches = p.Partition, -1, []byte{}
			reply.Topics[i].Partitions = append(reply.Topics[i].Partitions, answer)
		}
	}
	var sent access.Sent
	err := r.useCall(access.Consume, access.ReadClass, func(_ *access.Call, l access.Logset) (err error) {
		sent.Bytes, err = r.readPartitions(l, request, reply)
		return err
	}, &sent)
	if err == nil {
		return
	}
	// A fetch that a quota has held back for long enough is only empty.
	for _, t := range reply.Topics {
		for i := range t.Partitions {
			t.Partitions[i].RecordBatches = []byte{}
			if api.CodeOf(err) != api.RateLimited || t.Partitions[i].HighWatermark < 0 {
				t.Partitions[i].ErrorCode = topicCodes.of(err)
			}
		}
	}
}

// readPartitions returns the bytes of the batches that it has put in the reply.
func (r *request) readPartitions(l access.Logset, request *kmsg.FetchRequest, reply *kmsg.FetchResponse) (bytes int64, err error) {
	var reads []*access.PartitionRead
	var answers []*kmsg.FetchResponseTopicPartition
	wait := time.Duration(request.MaxWaitMillis) * time.Millisecond
	for i, t := range request.Topics {
		topic, missing := l.Topic(t.Topic)
		for j, p := range t.Partitions {
			answer := &reply.Topics[i].Partitions[j]
			var read *access.PartitionRead
			err := missing
			if err == nil {
				read, err = topic.ReadOf(partitionID(p.Partition), record.Offset(max(p.FetchOffset, 0)), int(p.PartitionMaxBytes))
			}
			if err != nil {
				answer.ErrorCode, wait = topicCodes.of(r.note(err)), 0
				continue
			}
			reads, answers = append(reads, read), append(answers, answer)
		}
	}
	err = l.ReadMany(reads, min(max(int(request.MaxBytes), 1), api.MaxFetchBytes), wait)
	for i, read := range reads {
		describeRead(read, answers[i])
	}
	if err != nil {
		return 0, err
	}
	with := r.conn.replyCodec(request.Version)
	for i, read := range reads {
		_ = r.note(read.Err) // It is in the partition's answer.
		if len(read.Chunks) == 0 {
			continue
		}
		answers[i].RecordBatches, err = encodeBatch(read.Chunks, with)
		if err != nil {
			return 0, err
		}
		bytes += int64(len(answers[i].RecordBatches))
	}
	return bytes, nil
}

func describeRead(read *access.PartitionRead, answer *kmsg.FetchResponseTopicPartition) {
	answer.ErrorCode = topicCodes.of(read.Err)
	if read.OutOfRange {
		answer.ErrorCode = kerr.OffsetOutOfRange.Code
	}
	if read.Bounds.End > 0 {
		answer.HighWatermark, answer.LastStableOffset, answer.LogStartOffset = int64(read.Bounds.End), int64(read.Bounds.End), int64(read.Bounds.Start)
	}
}

// The times by which ListOffsets asks for a place.
const (
	latestOffset   = -1
	earliestOffset = -2
	newestRecord   = -3
)

func listOffsets(r *request, request *kmsg.ListOffsetsRequest, reply *kmsg.ListOffsetsResponse) {
	for _, asked := range request.Topics {
		answer := kmsg.ListOffsetsResponseTopic{Topic: asked.Topic, Partitions: make([]kmsg.ListOffsetsResponseTopicPartition, len(asked.Partitions))}
		err := r.use(access.AnyKey, access.LeaseClass, func(l access.Logset) error {
			t, err := l.Topic(asked.Topic)
			if err != nil {
				return err
			}
			described, err := t.Describe()
			for i := 0; i < len(asked.Partitions) && err == nil; i++ {
				answer.Partitions[i] = findOffset(t, described, asked.Partitions[i])
			}
			return err
		})
		for i := 0; i < len(asked.Partitions) && err != nil; i++ {
			answer.Partitions[i] = noOffset(asked.Partitions[i].Partition, err)
		}
		reply.Topics = append(reply.Topics, answer)
	}
}

func noOffset(partition int32, err error) kmsg.ListOffsetsResponseTopicPartition {
	return kmsg.ListOffsetsResponseTopicPartition{Partition: partition, ErrorCode: topicCodes.of(err), Timestamp: -1, Offset: -1, LeaderEpoch: -1}
}

// findOffset goes by the time of receipt, and gives back the time that it was asked for.
func findOffset(t access.Topic, described api.Topic, asked kmsg.ListOffsetsRequestTopicPartition) kmsg.ListOffsetsResponseTopicPartition {
	id := partitionID(asked.Partition)
	if err := t.CheckPartition(id); err != nil {
		return noOffset(asked.Partition, err)
	}
	p, answer := described.Partitions[id-1], noOffset(asked.Partition, nil)
	switch {
	case asked.Timestamp == latestOffset:
		answer.Offset = int64(p.End)
	case asked.Timestamp == earliestOffset:
		answer.Offset = int64(p.Start)
	case asked.Timestamp == newestRecord && p.Start < p.End:
		answer.Offset = int64(p.End - 1)
	case asked.Timestamp >= 0:
		offset, err := t.OffsetAt(id, api.At(min(record.Millis(asked.Timestamp), record.LastMillis)))
		answer.ErrorCode = topicCodes.of(err)
		if err == nil && offset < p.End {
			answer.Offset, answer.Timestamp = int64(offset), asked.Timestamp
		}
	}
	return answer
}
