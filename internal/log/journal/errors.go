package journal

import (
	"errors"
	"fmt"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// maxAttempts bounds how often a read starts over because upkeep moved what it was reading.
const maxAttempts = 8

// errVanished says that an entry or an object is not where a state has it. Usually that state is out of date.
var errVanished = errors.New("it is missing")

// errEntryVanished is errVanished for an entry that holds records.
var errEntryVanished = fmt.Errorf("the journal does not have it: %w", errVanished)

// ErrDamaged is the cause when stored data is missing or altered.
var ErrDamaged = errors.New("stored data is damaged")

func damaged(cause error) error { return fmt.Errorf("%w: %w", ErrDamaged, cause) }

func isDamage(err error) bool { return errors.Is(err, ErrDamaged) || errors.Is(err, broker.ErrLost) }

func isCorrupt(err error) bool {
	return errors.Is(err, record.ErrCorrupt) || errors.Is(err, wire.ErrCorrupt)
}

func isUnreadable(err error) bool {
	return isDamage(err) || isCorrupt(err) || errors.Is(err, errVanished)
}

// topicError is a failure that has to do with one topic's records.
type topicError struct {
	topic string
	cause error
}

func (e *topicError) Error() string { return fmt.Sprintf("topic %s: %v", e.topic, e.cause) }

func (e *topicError) Unwrap() error { return e.cause }

// segmentError is a failure to read a place in a segment.
type segmentError struct {
	name   string
	offset int64
	cause  error
}

func (e *segmentError) Error() string {
	return fmt.Sprintf("segment %s at byte %d: %v", e.name, e.offset, e.cause)
}

func (e *segmentError) Unwrap() error { return e.cause }

// explain turns a failure to read into the error for a caller, once it is known that the state is current.
func (j *journal) explain(err error) error {
	if !isUnreadable(err) {
		return err
	}
	if !isDamage(err) {
		err = damaged(err)
	}
	j.checker.suspect(err)
	return j.errDamaged(err)
}

func (j *journal) errDamaged(cause error) error {
	return api.Errorf(api.Unavailable, "stored data that this call needs is missing or damaged; the operator must run weir repair").
		Because(fmt.Errorf("journal %d: %w", j.number, cause))
}

func errAbandoned() error {
	return api.Errorf(api.Unavailable, "the request waited too long, and was not stored; try again")
}

// errUnsure is for a request whose outcome is unknown.
func errUnsure(cause error) error {
	return api.Errorf(api.Unavailable, "the request was not confirmed, and may have been stored; repeat it, a write with the same "+
		"Idempotency-Key or sequence if it had one").Because(cause)
}
