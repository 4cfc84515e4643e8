package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/weir/weir/internal/codec/jsonscan"
)

// TooLargeError is the failure of a check that a smaller record would pass.
type TooLargeError struct{ reason string }

func (e *TooLargeError) Error() string { return e.reason }

func tooLarge(format string, args ...any) error {
	return &TooLargeError{reason: fmt.Sprintf(format, args...)}
}

var errUnpairedTag = errors.New("its metadata has a tag's name or value without the other")

// Check reports what would stop a record from being written.
func (r *Record) Check() error {
	if err := r.CheckAllButSyntax(); err != nil {
		return err
	}
	if r.Kind != Binary && !utf8.Valid(r.Body) {
		return errors.New("it is not UTF-8, so its kind must be binary")
	}
	if r.Kind != JSON {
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

// CheckAllButSyntax is Check for a record whose body is known to be what its kind says.
func (r *Record) CheckAllButSyntax() error {
	switch {
	case len(r.Body) > MaxBody:
		return tooLarge("it has %d bytes, and the most is %d", len(r.Body), MaxBody)
	case len(r.Key) > MaxKey:
		return fmt.Errorf("its key has %d bytes, and the most is %d", len(r.Key), MaxKey)
	case r.Kind > Binary:
		return fmt.Errorf("its kind, %d, is unknown", r.Kind)
	case len(r.Meta) > MaxMeta:
		return tooLarge("its headers and other metadata have %d bytes, and the most is %d", len(r.Meta), MaxMeta)
	case len(r.Meta) > 0:
		return r.checkMeta()
	}
	return nil
}

// checkMeta allows only the fields that replies show, since readers trust what is stored.
func (r *Record) checkMeta() error {
	var seen [256]bool
	var previous MetaTag
	for c := (cutter{rest: r.Meta}); len(c.rest) > 0; {
		tag := MetaTag(c.rest[0])
		c.rest = c.rest[1:]
		field := c.sized()
		repeatable := tag == ValueHeader || tag == NullHeader || tag == TagName || tag == TagValue
		switch {
		case c.bad:
			return errors.New("its metadata is cut short")
		case seen[tag] && !repeatable:
			return fmt.Errorf("its metadata has the field %q twice", tag)
		case (previous == TagName) != (tag == TagValue):
			return errUnpairedTag
		}
		if err := r.checkField(tag, field); err != nil {
			return err
		}
		seen[tag], previous = true, tag
	}
	if previous == TagName {
		return errUnpairedTag
	}
	if seen[ValueHeader] || seen[NullHeader] {
		return checkHeaders(r.Meta)
	}
	return nil
}

func (r *Record) checkField(tag MetaTag, field []byte) error {
	switch tag {
	case ValueHeader, NullHeader:
		h, whole := headerOf(tag, field)
		if !whole || !utf8.Valid(h.Name) {
			return errors.New("the name of a header is cut short, or is not UTF-8")
		}
	case EventTime:
		t, length := binary.Uvarint(field)
		if length != len(field) || t == 0 || t > uint64(LastMillis) {
			return errors.New("its event time is not after the start of 1970 and before the year 10000")
		}
	case NullBody:
		if len(field) > 0 || len(r.Body) > 0 || r.Kind != Binary {
			return errors.New("it is null, so its body must be empty and binary")
		}
	case LogTime:
		// Replies copy these digits into JSON, which has no plus sign or leading zero.
		n, err := strconv.ParseInt(string(field), 10, 64)
		if err != nil || strconv.FormatInt(n, 10) != string(field) {
			return errors.New("its log_time is not a whole number of 64 bits")
		}
	case Source, Filename, TagName, TagValue, EmptyKey:
	default:
		return fmt.Errorf("its metadata has the field %q, which a writer may not set", tag)
	}
	return nil
}

func checkHeaders(meta []byte) error {
	count, size := 0, 0
	for h := range Headers(meta) {
		count++
		size += len(h.Name) + len(h.Value)
	}
	switch {
	case count > MaxHeaders:
		return tooLarge("it has %d headers, and the most is %d", count, MaxHeaders)
	case size > MaxHeaderBytes:
		return tooLarge("its headers have %d bytes, and the most is %d", size, MaxHeaderBytes)
	}
	return nil
}
