package kafka

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/record"
)

// codec is a batch's compression, by Kafka's number for it.
type codec int16

const (
	uncompressed codec = iota
	gzipCodec
	snappyCodec
	lz4Codec
	zstdCodec
)

var (
	gzipWriters = sync.Pool{New: func() any {
		w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // It fails only on its level.
		return w
	}}
	zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(512<<10))
	})
	// xerialMagic begins snappy as Java frames it.
	xerialMagic = []byte("\x82SNAPPY\x00")
)

// takesZstd has the starts of the names that clients with zstd give in ApiVersions. KafkaJS asks for a version that allows it, and
// reads only gzip; so any other client gets that.
var takesZstd = []string{"apache-kafka-java", "kgo", "sarama", "librdkafka", "confluent-kafka"}

// replyCodec picks the compression of a fetch's records, which are billed as they are sent.
func (c *conn) replyCodec(fetchVersion int16) codec {
	const zstdFrom = 10
	if fetchVersion >= zstdFrom && slices.ContainsFunc(takesZstd, func(name string) bool { return strings.HasPrefix(c.software, name) }) {
		return zstdCodec
	}
	return gzipCodec
}

// compress appends to dst. It is for the codecs that replies use.
func (c codec) compress(dst, data []byte) ([]byte, error) {
	switch c { //nolint:exhaustive // No reply uses the others.
	case zstdCodec:
		encoder, err := zstdEncoder()
		if err != nil {
			return nil, err
		}
		return encoder.EncodeAll(data, dst), nil
	case gzipCodec:
		out, w := bytes.NewBuffer(dst), gzipWriters.Get().(*gzip.Writer)
		defer gzipWriters.Put(w)
		w.Reset(out)
		_, err := w.Write(data)
		err = cmp.Or(err, w.Close())
		return out.Bytes(), err
	}
	return append(dst, data...), nil
}

// decompress stops at the size of a write. The records are valid until release.
func (c codec) decompress(data []byte) (records []byte, release func(), err error) {
	release = func() {}
	switch c {
	case uncompressed:
		records = data
	case gzipCodec:
		records, release, err = ingest.ReadBody(bytes.NewReader(data), "gzip", int64(len(data)))
	case zstdCodec:
		records, release, err = ingest.ReadBody(bytes.NewReader(data), "zstd", int64(len(data)))
	case lz4Codec:
		records, release, err = ingest.ReadBody(lz4.NewReader(bytes.NewReader(data)), "", 0)
	case snappyCodec:
		records, err = unsnappy(data)
	default:
		return nil, release, refuse(kerr.UnsupportedCompressionType, "the batch's compression, %d, is unknown", c)
	}
	if err != nil && api.CodeOf(err) != api.TooLarge {
		err = api.Errorf(api.InvalidRecord, "the batch's records cannot be decompressed")
	}
	return records, release, err
}

// unsnappy takes one block, or Java's run of blocks, each after its length.
func unsnappy(data []byte) (records []byte, err error) {
	const xerialHeader = 16
	if !bytes.HasPrefix(data, xerialMagic) {
		return appendSnappyBlock(nil, data)
	}
	reader := kbin.Reader{Src: data}
	reader.Span(xerialHeader)
	for len(reader.Src) > 0 && err == nil {
		records, err = appendSnappyBlock(records, reader.Bytes())
	}
	return records, cmp.Or(err, reader.Complete())
}

func appendSnappyBlock(records, block []byte) ([]byte, error) {
	size, err := s2.DecodedLen(block)
	if err != nil {
		return nil, err
	}
	start := len(records)
	if size > record.MaxRequest-start {
		return nil, api.Errorf(api.TooLarge, "the batch is over %d MiB, counted uncompressed; make batches smaller", record.MaxRequest>>20)
	}
	records = slices.Grow(records, size)[:start+size]
	_, err = s2.Decode(records[start:], block)
	return records, err
}
