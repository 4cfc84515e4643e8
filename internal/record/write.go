package record

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/weir/weir/internal/codec/jsonscan"
)

// Check reports what would stop a record from being written.
func (r *Record) Check() error {
	switch {
	case len(r.Body) > MaxBody:
		return fmt.Errorf("it has %d bytes, and the most is %d", len(r.Body), MaxBody)
	case len(r.Key) > MaxKey:
		return fmt.Errorf("its key has %d bytes, and the most is %d", len(r.Key), MaxKey)
	case !utf8.Valid(r.Key):
		return errors.New("its key is not UTF-8")
	case r.Kind > Binary:
		return fmt.Errorf("its kind, %d, is unknown", r.Kind)
	case r.Kind != Binary && !utf8.Valid(r.Body):
		return errors.New("it is not UTF-8, so its kind must be binary")
	case r.Kind != JSON:
		return nil
	}
	switch end, fault := jsonscan.Value(r.Body, 0, MaxDepth); {
	case fault == jsonscan.TooDeep:
		return fmt.Errorf("it is nested more than %d levels deep", MaxDepth)
	case fault != "":
		return fmt.Errorf("it is not valid JSON: expected %s at byte %d", fault, end+1)
	case end < len(r.Body) || jsonscan.IsSpace(r.Body[0]):
		return errors.New("it is not one JSON value with nothing around it")
	case bytes.IndexByte(r.Body, '\n') >= 0 || bytes.IndexByte(r.Body, '\r') >= 0:
		return errors.New("it is JSON that spans lines")
	}
	return nil
}

// EncodeWrite lays out the body of a binary write, which is uncompressed frames, and compresses it whole with zstd.
// That way the one limit on a request's decompressed size covers it.
func EncodeWrite(frames []Frame) []byte {
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	*buf = append((*buf)[:0], replyMagic...)
	for _, f := range frames {
		*buf = append(f.appendHeader(*buf), f.Data...)
	}
	return encoder().EncodeAll(*buf, make([]byte, 0, len(*buf)/8))
}

// DecodeWrite passes fn each record of a binary write that has been decompressed, until fn fails. They are unchecked.
func DecodeWrite(body []byte, fn func(*Record) error) (failure error) {
	rest, ok := bytes.CutPrefix(body, replyMagic)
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
