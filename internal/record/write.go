package record

import (
	"bytes"
	"fmt"
)

// EncodeWrite lays out the body of a binary write, which is uncompressed frames, and compresses it whole with zstd.
// That way the one limit on a request's decompressed size covers it.
func EncodeWrite(frames []Frame) []byte {
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	*buf = append((*buf)[:0], magicV1...)
	for _, f := range frames {
		*buf = append(f.appendHeader(*buf), f.Data...)
	}
	return encoder().EncodeAll(*buf, make([]byte, 0, len(*buf)/8))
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
