package kafka

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/record"
)

// The layout of a record batch, version 2.
const (
	batchMagic = 2
	lengthEnd  = 12 // where its length ends, and what that counts begins
	magicAt    = 16
	crcEnd     = 21 // likewise for its checksum
	headerSize = 61

	codecMask         = 0b111
	transactionalBits = 0b11_0000 // it is part of a transaction, or ends one
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// batch is a producer's records for one partition.
type batch struct{ kmsg.RecordBatch }

// readBatch checks a batch's header and checksum.
func readBatch(data []byte) (*batch, error) {
	b := new(batch)
	switch {
	case len(data) > magicAt && data[magicAt] != batchMagic:
		return nil, refuse(kerr.UnsupportedForMessageFormat, "the records of Kafka before 0.11 are not supported; upgrade the client")
	case len(data) < headerSize || b.ReadFrom(data) != nil || int(b.Length) != len(data)-lengthEnd:
		return nil, refuse(kerr.InvalidRecord, "the records are cut short, or are more than one batch")
	case uint32(b.CRC) != crc32.Checksum(data[crcEnd:], castagnoli):
		return nil, refuse(kerr.CorruptMessage, "the batch does not match its checksum")
	case b.Attributes&transactionalBits != 0:
		return nil, errTransactions()
	case b.NumRecords < 1 || b.ProducerID >= 0 && b.FirstSequence < 0:
		return nil, refuse(kerr.InvalidRecord, "the batch has no records, or has a producer and no sequence")
	}
	return b, nil
}

func (b *batch) codec() codec { return codec(b.Attributes & codecMask) }

func (b *batch) maxBytes() int {
	if b.codec() == uncompressed {
		return len(b.Records)
	}
	return record.MaxRequest
}

func (b *batch) decompress() (body []byte, release func(), err error) {
	return b.codec().decompress(b.Records)
}

// parse is an access.Parser.
func (b *batch) parse(body []byte, emit func(*record.Record) error) error {
	reader := kbin.Reader{Src: body}
	var r record.Record
	for n := range b.NumRecords {
		one := kbin.Reader{Src: reader.Span(int(reader.Varint()))}
		headers := b.readRecord(&one, &r)
		if headers > record.MaxHeaders {
			return api.Errorf(api.TooLarge, "record %d: it has %d headers, and the most is %d", n+1, headers, record.MaxHeaders)
		}
		readHeaders(&one, headers, &r)
		if !reader.Ok() || !one.Ok() || len(one.Src) > 0 {
			return api.Errorf(api.InvalidRecord, "record %d of the batch is cut short, or has more than its fields", n+1)
		}
		if err := r.CheckAllButSyntax(); err != nil {
			return api.RefuseRecord(fmt.Sprint("record ", n+1), err)
		}
		if err := emit(&r); err != nil {
			return err
		}
	}
	if len(reader.Src) > 0 {
		return api.Errorf(api.InvalidRecord, "the batch has more than its %d records", b.NumRecords)
	}
	return nil
}

// readRecord fills in r, whose metadata it uses again, as far as its headers. It returns how many of those follow.
func (b *batch) readRecord(reader *kbin.Reader, r *record.Record) (headers int32) {
	reader.Int8() // attributes, of which there are none
	timestamp := b.FirstTimestamp + reader.Varlong()
	reader.Varint() // its place in the batch
	r.Key, r.Body, r.Meta = reader.VarintBytes(), reader.VarintBytes(), r.Meta[:0]
	r.Kind = kindOf(r.Body)
	if r.Body == nil {
		r.Meta = record.AppendNullBody(r.Meta)
	}
	if r.Key != nil && len(r.Key) == 0 {
		r.Meta = record.AppendMeta(r.Meta, record.EmptyKey, "")
	}
	if timestamp > 0 {
		r.Meta = record.AppendEventTime(r.Meta, record.Millis(timestamp))
	}
	return reader.VarintArrayLen()
}

func readHeaders(reader *kbin.Reader, headers int32, r *record.Record) {
	for ; headers > 0 && reader.Ok(); headers-- {
		h := record.MetaHeader{Name: reader.VarintBytes(), Value: reader.VarintBytes()}
		h.Null = h.Value == nil
		r.Meta = record.AppendHeader(r.Meta, h)
	}
}

// kindOf calls a value JSON only if it can be kept as that byte for byte.
func kindOf(value []byte) record.Kind {
	if value == nil || !utf8.Valid(value) {
		return record.Binary
	}
	if len(value) == 0 || jsonscan.IsSpace(value[0]) {
		return record.Text
	}
	end, fault := jsonscan.Value(value, 0, record.MaxDepth)
	if fault != "" || end < len(value) || bytes.IndexByte(value, '\n') >= 0 || bytes.IndexByte(value, '\r') >= 0 {
		return record.Text
	}
	return record.JSON
}
