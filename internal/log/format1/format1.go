// Package format1 reads the storage of format 1, in which each partition was a JetStream stream of batches.
//
// A batch with no records is a marker. Once a stream has been sealed, its last message is one that no format-1 program can read.
package format1

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// Partition is one partition's stream.
type Partition struct{ stream broker.Stream }

// Open returns a partition, whose stream need not exist.
func Open(conn *broker.Conn, region string, key record.PartitionKey) Partition {
	return Partition{conn.Log(StreamName(region, key))}
}

// StreamName is that of a partition's stream.
func StreamName(region string, key record.PartitionKey) string {
	return fmt.Sprintf("%s_%s_%d", region, key.Topic, key.Partition)
}

// sealMessage begins with a version that no format-1 program knows.
var sealMessage = []byte("\x02 This partition has moved to format 2, and takes no more batches.")

// placed is a batch, with its place in the stream.
type placed struct {
	record.Batch
	seq broker.Seq
	id  string
}

// bounds returns the first and last messages that are batches. The last is below the first if there are none.
func (p Partition) bounds(ctx context.Context) (first, last broker.Seq, sealed bool, err error) {
	first, last, err = p.stream.Range(ctx)
	if err != nil || last == 0 {
		return 1, 0, false, err
	}
	messages, err := p.stream.Read(ctx, last, 1, 1)
	if err != nil {
		return 0, 0, false, err
	}
	if bytes.Equal(messages[0].Data, sealMessage) {
		return first, last - 1, true, nil
	}
	return first, last, false, nil
}

// Seal ends the stream for good. A format-1 gateway appends only on condition that the last message is one that it has read.
func (p Partition) Seal(ctx context.Context) error {
	return broker.OnConflict(ctx, func(bool) error {
		_, last, sealed, err := p.bounds(ctx)
		if err != nil || sealed {
			return err
		}
		_, _, err = p.stream.Append(ctx, last, "", "", sealMessage)
		return err
	})
}

// SealIfEmpty seals a stream that never had a message, and reports whether the stream is sealed.
func (p Partition) SealIfEmpty(ctx context.Context) (bool, error) {
	_, last, sealed, err := p.bounds(ctx)
	if err != nil || sealed || last > 0 {
		return sealed, err
	}
	_, _, err = p.stream.Append(ctx, 0, "", "", sealMessage)
	return err == nil, err
}

// Delete removes the stream, if it exists.
func (p Partition) Delete(ctx context.Context) error { return p.stream.Delete(ctx) }

// Extent is the ends of a partition.
type Extent struct {
	// First and Last are its oldest and newest batches of records. If it has none, both are its last marker.
	First, Last record.Header
	Routing     uint32 // the newest version that it has seen
}

// Extent returns the ends of a stream that has been sealed. It is not found if the stream never had a batch.
func (p Partition) Extent(ctx context.Context) (e Extent, found bool, err error) {
	first, last, _, err := p.bounds(ctx)
	if err != nil || last < first {
		return e, false, err
	}
	oldest, err := p.get(ctx, first)
	if err != nil {
		return e, false, err
	}
	newest, err := p.get(ctx, last)
	if err != nil {
		return e, false, err
	}
	e = Extent{First: newest.Header, Last: newest.Header, Routing: newest.Routing}
	if oldest.First == newest.End() {
		return e, true, nil
	}
	if oldest.Count == 0 {
		oldest, _, err = p.search(ctx, first, last, func(h record.Header) bool { return h.End() > oldest.First })
	}
	if end := newest.End(); err == nil && newest.Count == 0 {
		newest, _, err = p.search(ctx, first, last, func(h record.Header) bool { return h.End() >= end })
	}
	e.First, e.Last = oldest.Header, newest.Header
	return e, true, err
}

func (p Partition) get(ctx context.Context, seq broker.Seq) (placed, error) {
	batches, err := p.read(ctx, seq, 1, 1)
	if err != nil {
		return placed{}, err
	}
	return batches[0], nil
}

func (p Partition) read(ctx context.Context, from broker.Seq, count, maxBytes int) ([]placed, error) {
	messages, err := p.stream.Read(ctx, from, count, maxBytes)
	if err != nil {
		return nil, err
	}
	if messages[0].Seq != from {
		return nil, broker.ErrNoMessage
	}
	batches := make([]placed, len(messages))
	for i, m := range messages {
		batches[i].seq, batches[i].id = m.Seq, m.ID
		batches[i].Batch, err = record.DecodeBatch(m.Data)
		if err != nil {
			return nil, fmt.Errorf("message %d of a format-1 stream: %w", m.Seq, err)
		}
	}
	return batches, nil
}

// search returns the first batch or marker from low to high that meets a goal, which all later ones meet too.
func (p Partition) search(ctx context.Context, low, high broker.Seq, meets func(record.Header) bool) (best placed, found bool, err error) {
	for low <= high {
		b, err := p.get(ctx, low+(high-low)/2)
		if err != nil {
			return best, false, err
		}
		if meets(b.Header) {
			best, found, high = b, true, b.seq-1
		} else {
			low = b.seq + 1
		}
	}
	return best, found, nil
}

// Seek returns the header of the first batch of records that meets a goal, which all later ones meet too.
func (p Partition) Seek(ctx context.Context, meets func(record.Header) bool) (record.Header, bool, error) {
	first, last, _, err := p.bounds(ctx)
	if err != nil {
		return record.Header{}, false, err
	}
	b, found, err := p.search(ctx, first, last, meets)
	if marker := b; found && marker.Count == 0 {
		b, found, err = p.search(ctx, marker.seq, last, func(h record.Header) bool { return h.End() > marker.First })
	}
	return b.Header, found, err
}

// Read returns batches of records, from the one that holds an offset on: one at least, and more up to about maxBytes.
func (p Partition) Read(ctx context.Context, offset record.Offset, maxBytes int) ([]record.Batch, error) {
	first, last, _, err := p.bounds(ctx)
	if err != nil {
		return nil, err
	}
	start, found, err := p.search(ctx, first, last, func(h record.Header) bool { return h.End() > offset })
	if err != nil || !found {
		return nil, cmp.Or(err, broker.ErrNoMessage)
	}
	read, err := p.read(ctx, start.seq, int(min(last-start.seq+1, broker.MaxGet)), max(maxBytes, 1))
	var batches []record.Batch
	for _, b := range read {
		if b.Count > 0 {
			batches = append(batches, b.Batch)
		}
	}
	if len(batches) == 0 {
		return nil, cmp.Or(err, broker.ErrNoMessage)
	}
	return batches, nil
}
