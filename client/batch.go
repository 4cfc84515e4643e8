package client

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/record"
)

// Batch is the messages of one write. It is for programs that keep their own place in a source, and must know after a
// crash whether a write was stored. Others should use a [Producer]. The zero value is an empty batch.
type Batch struct {
	builder     record.Builder
	frames      []record.Frame
	meta        []byte // used again for each message
	count, size int
}

// Add copies a message into the batch. It refuses one that the service would, with InvalidRecord or TooLarge.
func (b *Batch) Add(m Message) error {
	var r record.Record
	if err := m.fillUsing(&r, b.meta); err != nil {
		return err
	}
	b.meta, b.builder.Plain = r.Meta, true
	b.builder.Add(&r)
	b.count++
	b.size += r.Size() + messageOverhead
	return nil
}

// Len counts the messages.
func (b *Batch) Len() int { return b.count }

// Size is about the bytes in the batch before compression. A write may have 16 MiB.
func (b *Batch) Size() int { return b.size }

// BatchID names a write, so that it is stored once however often it is sent.
type BatchID struct {
	// Producer is a name that no other writer uses.
	Producer string `json:"producer"`
	// Sequence rises by one with each of the producer's writes to a topic.
	Sequence uint64 `json:"sequence"`
}

// BatchRoute says where a batch's messages go. Its fields mean what they do in [ProducerConfig].
type BatchRoute struct {
	KeyField    string
	Partition   PartitionID
	Lane        Lane
	KeepInvalid bool
}

// WriteBatch stores all of a batch or none, and retries what can pass until ctx ends. OutOfSequence means that the batch
// is not stored, and needs a new producer's name.
func (c *Client) WriteBatch(ctx context.Context, topic string, id BatchID, route BatchRoute, b *Batch) error {
	if id.Producer == "" {
		return errNoProducer
	}
	b.frames = append(b.frames, b.builder.Frames()...)
	cfg := ProducerConfig{KeyField: route.KeyField, Partition: route.Partition, Lane: route.Lane, KeepInvalid: route.KeepInvalid}
	s := sequence{client: c, cfg: &cfg, topic: topic, name: id.Producer, next: id.Sequence}
	return s.send(ctx, encodeBatch(b.frames))
}

// SettleBatch reports whether a producer's last write, whose answer was lost, is stored. If it is not, it never will be.
// The service forgets a producer a day after its last write, and then the answer is always false.
func (c *Client) SettleBatch(ctx context.Context, topic string, id BatchID) (stored bool, err error) {
	if id.Producer == "" {
		return false, errNoProducer
	}
	s := sequence{client: c, topic: topic, name: id.Producer, next: id.Sequence}
	return s.withdraw(ctx)
}

var errNoProducer = errors.New("the BatchID has no Producer; give a name that no other writer uses")
