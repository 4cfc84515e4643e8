package client

import (
	"errors"
	"fmt"
)

// defaultMaxTries is how often a record may fail before it is dead-lettered.
const defaultMaxTries = 5

// FailedAt is a handler's error for "all before this record are done, and it failed". Those before it are committed, and
// the next call starts with it. If the group has a dead-letter topic, the record goes there after MaxTries tries, with err
// as the reason.
//
// With [Stop] inside it or around it, those before the record are committed and the consumer stops.
func FailedAt(record Record, err error) error {
	if err == nil {
		err = errors.New("no reason was given")
	}
	return &recordError{at: positionOf(&record), cause: err}
}

type recordError struct {
	at    Position
	cause error
}

func (e *recordError) Error() string { return fmt.Sprintf("%s: %v", describe(e.at), e.cause) }

func (e *recordError) Unwrap() error { return e.cause }

// failureIn returns the FailedAt in a handler's error, or nil.
func failureIn(err error) *recordError {
	if failure, ok := errors.AsType[*recordError](err); ok {
		return failure
	}
	if stop, ok := errors.AsType[*stopError](err); ok {
		return failureIn(stop.cause)
	}
	return nil
}

func positionOf(r *Record) Position {
	return Position{PartitionRef: TopicPartition{Topic: r.Topic, Partition: r.Partition}, Offset: r.Offset}
}

func describe(at Position) string {
	return fmt.Sprintf("offset %d of partition %d of topic %q", at.Offset, at.Partition, at.Topic)
}
