// Package api holds the wire types of the HTTP API, the rules for the names and times in them, and the one table of
// errors. The services, the gateway and the SDK share it.
package api

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/record"
)

// Code is the machine-readable name of an error.
type Code string

// The error codes.
const (
	InvalidArgument    Code = "invalid_argument"
	InvalidRecord      Code = "invalid_record"
	InvalidQuery       Code = "invalid_query"
	InvalidCursor      Code = "invalid_cursor"
	Unauthenticated    Code = "unauthenticated"
	Forbidden          Code = "forbidden"
	NetworkDenied      Code = "network_denied"
	TenantSuspended    Code = "tenant_suspended"
	TenantReadOnly     Code = "tenant_read_only"
	QuotaExceeded      Code = "quota_exceeded"
	NotFound           Code = "not_found"
	MethodNotAllowed   Code = "method_not_allowed"
	AlreadyExists      Code = "already_exists"
	Conflict           Code = "conflict"
	ConsumerReplaced   Code = "consumer_replaced"
	PartitionTaken     Code = "partition_taken"
	StaleCommit        Code = "stale_commit"
	OutOfSequence      Code = "out_of_sequence"
	LeaseExpired       Code = "lease_expired"
	PreconditionFailed Code = "precondition_failed"
	TooLarge           Code = "too_large"
	UnsupportedType    Code = "unsupported_type"
	WrongRegion        Code = "wrong_region"
	RateLimited        Code = "rate_limited"
	Internal           Code = "internal"
	Unavailable        Code = "unavailable"
)

var statuses = map[Code]int{
	InvalidArgument: 400, InvalidRecord: 400, InvalidQuery: 400, InvalidCursor: 400,
	Unauthenticated: 401,
	Forbidden:       403, NetworkDenied: 403, TenantSuspended: 403, TenantReadOnly: 403, QuotaExceeded: 403,
	NotFound:         404,
	MethodNotAllowed: 405,
	AlreadyExists:    409, Conflict: 409, ConsumerReplaced: 409, PartitionTaken: 409, StaleCommit: 409, OutOfSequence: 409,
	LeaseExpired:       410,
	PreconditionFailed: 412,
	TooLarge:           413,
	UnsupportedType:    415,
	WrongRegion:        421,
	RateLimited:        429,
	Internal:           500,
	Unavailable:        503,
}

// Status is the HTTP status that goes with the code.
func (c Code) Status() int { return statuses[c] }

// Error is a failure as a caller sees it.
type Error struct {
	Code      Code   `json:"code"`
	Message   string `json:"message"`
	Retryable bool   `json:"retryable"`
	RequestID string `json:"request_id"`

	Endpoint   string     `json:"endpoint,omitempty"`   // with wrong_region
	Owner      string     `json:"owner,omitempty"`      // with partition_taken
	Partitions []Position `json:"partitions,omitempty"` // with stale_commit: where each checkpoint now stands
	Expected   uint64     `json:"expected,omitempty"`   // with out_of_sequence: the producer's next sequence
	// With already_exists for a consumer: the registration that has the name, and how long its lease outlasts silence.
	Registration string  `json:"registration,omitempty"`
	LeaseTimeout Seconds `json:"lease_timeout,omitempty"`

	// RetryAfter becomes the Retry-After header of a retryable error. Zero means one second.
	RetryAfter time.Duration `json:"-"`
	// Cause is for the operator's log. It may name backends, so callers never see it.
	Cause error `json:"-"`
}

// ErrorReply is the body of every failed call.
type ErrorReply struct {
	Error *Error `json:"error"`
}

// Errorf makes an error. The message should name the field, line or resource, and say what to do.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Retryable: code == RateLimited || code == Unavailable}
}

// Replaced is the error for a consumer whose name another process has taken.
func Replaced(consumer string) *Error {
	return Errorf(ConsumerReplaced, "another process has registered as consumer %q; stop this one, or give each its own name", Clip(consumer))
}

// RefuseRecord is the error for a record that failed its check. The message starts with the subject.
func RefuseRecord(subject string, failure error) *Error {
	if _, large := errors.AsType[*record.TooLargeError](failure); large {
		return Errorf(TooLarge, "%s: %v", subject, failure)
	}
	return Errorf(InvalidRecord, "%s: %v", subject, failure)
}

// Within says where in a request the cause of a refusal lies. Any other error passes unchanged.
func Within(place string, err error) error {
	if e, ok := errors.AsType[*Error](err); ok && (e.Code.Status() == 400 || e.Code == TooLarge) {
		return Errorf(e.Code, "%s: %s", place, e.Message).Because(e.Cause)
	}
	return err
}

// Because records the cause, and returns e.
func (e *Error) Because(cause error) *Error {
	e.Cause = cause
	return e
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("%s: %s (%v)", e.Code, e.Message, e.Cause)
	}
	return fmt.Sprintf("%s: %s", e.Code, e.Message)
}

func (e *Error) Unwrap() error { return e.Cause }

// CodeOf returns the code of the Error in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}
