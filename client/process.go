package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

const (
	// processBytes is about how much one call of a Processor is given. Each call costs a commit.
	processBytes = 1 << 20
	// maxOutputBytes keeps a commit within a request's limit, even in base64 and if nothing compresses.
	maxOutputBytes = 11 << 20
)

// Output is a message for a topic of the consumer's logset, by name or id.
type Output struct {
	Topic   string
	Message Message
}

// Processor turns some records of one partition into any number of outputs, which may share the records' memory. It is
// called as a [Handler] is, and its errors mean the same.
//
// It may be given a record more than once, and only one call's outputs are stored, so it should have no other effects.
// Outputs that come with an error are ignored: after [FailedAt], it is called again with the records before that one.
type Processor func(ctx context.Context, records []Record) ([]Output, error)

// Process is [Consume] for a job from topics to topics. Each call's outputs are stored together with the commit of its
// records, and so exactly once, whatever crashes. The key needs the scopes consume and write.
//
// Outputs that do not fit one commit, of 11 MiB and 100 topics, are made again from half of the records at a time. Process
// returns an error if one record's do not fit, or if the service refuses them.
func Process(ctx context.Context, cfg ConsumerConfig, process Processor) error {
	if process == nil {
		return errors.New("the processor is nil")
	}
	return runConsumer(ctx, cfg, nil, process)
}

// Process is [Process] with the client's connection, in place of cfg.Config.
func (c *Client) Process(ctx context.Context, cfg ConsumerConfig, process Processor) error {
	cfg.Config = c.cfg
	return Process(ctx, cfg, process)
}

// encodeOutputs makes a batch for each topic. It fails if a commit cannot carry them.
func encodeOutputs(outputs []Output) ([]api.CommitWrite, error) {
	var writes []api.CommitWrite
	var r record.Record
	batches, size := map[string]*record.Builder{}, 0
	for i := range outputs {
		out := &outputs[i]
		if out.Topic == "" {
			return nil, api.Errorf(InvalidArgument, "an output has no topic")
		}
		if err := out.Message.fill(&r); err != nil {
			return nil, err
		}
		batch := batches[out.Topic]
		if batch == nil {
			batch = &record.Builder{Plain: true}
			batches[out.Topic] = batch
			writes = append(writes, api.CommitWrite{Topic: out.Topic})
		}
		size += r.Size() + messageOverhead
		if size > maxOutputBytes || len(writes) > api.MaxCommitWrites {
			return nil, api.Errorf(TooLarge, "one commit takes at most %d MiB, for %d topics", maxOutputBytes>>20, api.MaxCommitWrites)
		}
		batch.Add(&r)
	}
	for i := range writes {
		writes[i].Batch = record.EncodeWrite(batches[writes[i].Topic].Frames())
	}
	return writes, nil
}

// storeOutputs commits the records from first up to end with their outputs, and reports whether it did. Outputs that cannot
// go in a commit give an error, and fewer records may do better. Any other failure has ended the tenure or the session.
func (s *session) storeOutputs(p *partition, first, end Offset, outputs []Output) (stored bool, unfit error) {
	writes, err := encodeOutputs(outputs)
	if err != nil {
		return false, err
	}
	err = s.commitRange(p, first, end, api.CommitRequest{Writes: writes})
	switch {
	case err == nil || errors.Is(err, errTenureOver):
		return err == nil, nil
	case CodeOf(err) == TooLarge || CodeOf(err) == InvalidRecord:
		return false, err
	}
	s.end(fmt.Errorf("store the outputs from %s on: %w", describe(Position{PartitionRef: p.ref, Offset: first}), err))
	return false, nil
}
