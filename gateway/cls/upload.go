package cls

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/pierrec/lz4/v4"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

func structuredLog(c *call) (Reply, error) {
	header := c.request.Header
	err := c.upload("topic_id", c.request.URL.Query().Get("topic_id"), header.Get("X-Cls-Compress-Type"))
	return Reply{Status: http.StatusOK, ContentType: "text/plain"}, err
}

func uploadLog(c *call) (Reply, error) {
	header := c.request.Header
	err := c.upload("the header X-CLS-TopicId", header.Get("X-Cls-Topicid"), header.Get("X-Cls-Compresstype"))
	return cloudReply(c.access.ID, fields{}), err
}

func (c *call) upload(topicField, topicRef, compression string) error {
	expand, known := expanders[strings.ToLower(compression)]
	if !known {
		return refuse(badCompressType, api.InvalidArgument, "compression %q is unknown; use lz4, zstd, deflate or none", api.Clip(compression))
	}
	options := topics.WriteOptions{KeepInvalid: true}
	if text := c.request.Header.Get("X-Cls-Hashkey"); text != "" {
		options.Hash = new(topics.Hash)
		if options.Hash.UnmarshalText([]byte(text)) != nil {
			return api.Errorf(api.InvalidArgument, "the hash key is %q; give 32 hex digits", api.Clip(text))
		}
	}
	topic, err := c.topic(topicField, topicRef)
	if err != nil {
		return err
	}
	load := func() ([]byte, func(), error) {
		if err := c.receive(); err != nil || len(c.body) == 0 {
			return nil, func() {}, err
		}
		body, release, err := expand(c.body)
		if err != nil && api.CodeOf(err) != api.TooLarge && api.CodeOf(err) != api.Internal {
			err = api.Errorf(api.InvalidRecord, "the body is damaged, or is not compressed with %s", compression).Because(err)
		}
		return body, release, err
	}
	// Tags are copied to each log, so even a small body may come to the most that a request can be.
	reply, err := topic.Write(options, access.Body{Wire: c.wire, MaxBytes: record.MaxRequest, Load: load, Parse: parseLogGroupList})
	c.invalid = reply.Invalid
	return named(err, api.QuotaExceeded, throttled.cloud) // Room may be made, so the upload is worth repeating.
}

// expanders undo each compression, and stop at record.MaxRequest.
var expanders = map[string]func([]byte) (body []byte, release func(), err error){
	"":    func(b []byte) ([]byte, func(), error) { return b, func() {}, nil },
	"lz4": expandLZ4,
	"zstd": func(b []byte) ([]byte, func(), error) {
		return ingest.ReadBody(bytes.NewReader(b), "zstd", int64(len(b)))
	},
	"deflate": func(b []byte) ([]byte, func(), error) {
		return ingest.ReadBody(flate.NewReader(bytes.NewReader(b)), "", 0)
	},
}

func expandLZ4(block []byte) ([]byte, func(), error) {
	size, whole := lz4Size(block)
	switch {
	case !whole:
		return nil, nil, lz4.ErrInvalidSourceShortBuffer
	case size > record.MaxRequest:
		return nil, nil, api.Errorf(api.TooLarge, "the body is over %d MiB, counted uncompressed; split it into several requests",
			record.MaxRequest>>20)
	case size == 0:
		return nil, func() {}, nil
	}
	body := make([]byte, size)
	n, err := lz4.UncompressBlock(block, body)
	return body[:max(n, 0)], func() {}, err
}

// lz4Size adds up the lengths in a block, which does not state its size. So a bomb is refused before it takes memory.
func lz4Size(block []byte) (size int64, whole bool) {
	const minMatch, more = 4, 15
	at := int64(0)
	length := func(nibble byte) int64 {
		n := int64(nibble)
		for goesOn := nibble == more; goesOn; at++ {
			goesOn = at < int64(len(block))
			if goesOn {
				n += int64(block[at])
				goesOn = block[at] == 0xff
			}
		}
		return n
	}
	for at < int64(len(block)) {
		token := block[at]
		at++
		literals := length(token >> 4)
		size, at = size+literals, at+literals
		if at >= int64(len(block)) {
			break
		}
		at += 2 // the match's distance
		size += minMatch + length(token&more)
	}
	return size, at == int64(len(block))
}
