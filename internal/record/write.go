package record

import (
	"bytes"
	"fmt"
)

// EncodeWrite lays out the body of a binary write, which is uncompressed frames, and compresses all of it with zstd.
// That way the one limit on a request's decompressed size covers it. The data of each large frame is a zstd frame of its own,
// which a gateway can store as it came: see Precompressed.
func EncodeWrite(frames []Frame) []byte {
	size := 0
	for _, f := range frames {
		size += len(f.Data)
	}
	body := make([]byte, 0, size/8)
	pending := []byte(magicV1)
	for _, f := range frames {
		pending = f.appendHeader(pending)
		if len(f.Data) < reuseFrom {
			pending = append(pending, f.Data...)
			continue
		}
		body = encoder().EncodeAll(pending, body)
		body = encoder().EncodeAll(f.Data, body)
		pending = pending[:0]
	}
	if len(pending) > 0 {
		body = encoder().EncodeAll(pending, body)
	}
	return body
}

// DecodeWrite passes fn each record of a binary write that has been decompressed, until fn fails. They are unchecked.
func DecodeWrite(body []byte, fn func(*Record) error) (failure error) {
	rest, ok := bytes.CutPrefix(body, []byte(magicV1))
	for c := (cutter{rest: rest}); ok && len(c.rest) > 0 && failure == nil; {
		f := c.frame()
		ok = !c.bad && !f.Compressed && f.Open(func(r *Reader) {
			for failure == nil && r.Next() {
				failure = fn(&r.Record)
			}
		}) == nil
	}
	if !ok {
		return fmt.Errorf("%w: not uncompressed frames of type %s, version 1", ErrCorrupt, MediaType)
	}
	return failure
}
