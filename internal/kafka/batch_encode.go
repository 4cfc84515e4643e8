package kafka

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/record"
)

// compressFrom is the size below which compression saves nothing.
const compressFrom = 512

var encodeBuffers = sync.Pool{New: func() any { return new([]byte) }}

// encodeBatch returns a partition's chunks as one batch. Offsets that were lost leave holes, as compaction does.
func encodeBatch(chunks []record.Chunk, with codec) ([]byte, error) {
	buffer := encodeBuffers.Get().(*[]byte)
	defer encodeBuffers.Put(buffer)
	e := batchEncoder{records: (*buffer)[:0], batch: kmsg.RecordBatch{
		FirstOffset: int64(chunks[0].First), PartitionLeaderEpoch: -1, Magic: batchMagic, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
	}}
	for i := range chunks {
		chunk := &chunks[i]
		times := chunk.Times()
		err := chunk.Open(func(r *record.Reader) {
			for r.Next() {
				e.add(&r.Record, chunk.First+record.Offset(r.Index), times.Next())
			}
		})
		if err != nil {
			return nil, err
		}
	}
	*buffer = e.records
	if len(e.records) < compressFrom {
		with = uncompressed
	}
	e.batch.Attributes = int16(with)
	data, err := with.compress(e.batch.AppendTo(make([]byte, 0, headerSize+len(e.records)/8)), e.records)
	if err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint32(data[lengthEnd-4:], uint32(len(data)-lengthEnd))
	binary.BigEndian.PutUint32(data[crcEnd-4:], crc32.Checksum(data[crcEnd:], castagnoli))
	return data, nil
}

type batchEncoder struct {
	batch   kmsg.RecordBatch
	records []byte
	// What comes before and after the value of the record in hand.
	before, after []byte
}

// add gives a record that has no event time its time of receipt.
func (e *batchEncoder) add(r *record.Record, offset record.Offset, received record.Millis) {
	b := &e.batch
	timestamp := int64(cmp.Or(record.EventTimeOf(r.Meta), received))
	if b.NumRecords == 0 {
		b.FirstTimestamp = timestamp
	}
	b.NumRecords++
	b.LastOffsetDelta, b.MaxTimestamp = int32(int64(offset)-b.FirstOffset), max(b.MaxTimestamp, timestamp)

	_, emptyKey := record.MetaField(r.Meta, record.EmptyKey)
	e.before = kbin.AppendVarlong(append(e.before[:0], 0), timestamp-b.FirstTimestamp)
	e.before = kbin.AppendVarint(e.before, b.LastOffsetDelta)
	e.before = append(appendLength(e.before, r.Key, len(r.Key) == 0 && !emptyKey), r.Key...)
	e.before = appendLength(e.before, r.Body, r.IsNull())
	e.after = appendHeaders(e.after[:0], r.Meta)

	e.records = kbin.AppendVarint(e.records, int32(len(e.before)+len(r.Body)+len(e.after)))
	e.records = append(append(append(e.records, e.before...), r.Body...), e.after...)
}

func appendLength(b, field []byte, null bool) []byte {
	if null {
		return kbin.AppendVarint(b, -1)
	}
	return kbin.AppendVarint(b, int32(len(field)))
}

func appendHeaders(b, meta []byte) []byte {
	var count int32
	for range record.Headers(meta) {
		count++
	}
	b = kbin.AppendVarint(b, count)
	if count == 0 {
		return b
	}
	for h := range record.Headers(meta) {
		b = append(appendLength(b, h.Name, false), h.Name...)
		b = append(appendLength(b, h.Value, h.Null), h.Value...)
	}
	return b
}
