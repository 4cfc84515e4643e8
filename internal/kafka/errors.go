package kafka

import (
	"context"
	"errors"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
)

// codes says which of Kafka's errors stands for each of Weir's, in calls about one kind of thing.
type codes map[api.Code]*kerr.Error

var (
	topicCodes = codes{
		api.Forbidden: kerr.TopicAuthorizationFailed, api.NotFound: kerr.UnknownTopicOrPartition, api.Unavailable: kerr.NotLeaderForPartition,
		api.AlreadyExists: kerr.TopicAlreadyExists, api.InvalidArgument: kerr.InvalidRequest, api.Conflict: kerr.PolicyViolation,
	}
	// A write that is unavailable may have been stored, which only a time-out tells a client. A full quota may pass.
	produceCodes = topicCodes.with(codes{
		api.Unavailable: kerr.RequestTimedOut, api.OutOfSequence: kerr.OutOfOrderSequenceNumber, api.TooLarge: kerr.MessageTooLarge,
		api.InvalidRecord: kerr.InvalidRecord, api.QuotaExceeded: kerr.KafkaStorageError,
	})
	adminCodes = topicCodes.with(codes{api.Unavailable: kerr.RequestTimedOut})
	groupCodes = codes{
		api.Forbidden: kerr.GroupAuthorizationFailed, api.NotFound: kerr.GroupIDNotFound, api.Unavailable: kerr.CoordinatorNotAvailable,
		api.InvalidArgument: kerr.InvalidGroupID, api.Conflict: kerr.NonEmptyGroup,
	}
	memberCodes = groupCodes.with(codes{
		api.NotFound: kerr.UnknownMemberID, api.LeaseExpired: kerr.UnknownMemberID, api.Conflict: kerr.InconsistentGroupProtocol,
	})
	joinCodes = memberCodes.with(codes{api.NotFound: kerr.UnknownTopicOrPartition, api.QuotaExceeded: kerr.GroupMaxSizeReached})
)

func (c codes) with(more codes) codes {
	all := maps.Clone(c)
	maps.Copy(all, more)
	return all
}

// of returns zero for no error.
func (c codes) of(err error) int16 {
	if own, is := errors.AsType[*kerr.Error](err); is {
		return own.Code
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, groupstate.ErrRejoin):
		return kerr.RebalanceInProgress.Code
	case errors.Is(err, groupstate.ErrOldGeneration):
		return kerr.IllegalGeneration.Code
	}
	code := publicError(err).Code
	switch code { //nolint:exhaustive // The others are in the table, or have no counterpart.
	case api.Unauthenticated, api.TenantSuspended, api.NetworkDenied, api.WrongRegion:
		code = api.Forbidden
	case api.RateLimited:
		code = api.Unavailable
	}
	if known := c[code]; known != nil {
		return known.Code
	}
	if code == api.QuotaExceeded || code == api.TenantReadOnly {
		return kerr.PolicyViolation.Code
	}
	return kerr.UnknownServerError.Code
}

// refuse is an error of Kafka's own, with a message.
func refuse(code *kerr.Error, format string, args ...any) error {
	return api.Errorf(api.InvalidArgument, format, args...).Because(code)
}

// publicError keeps the text of an error that is not the API's own from the client, since it may name backends.
func publicError(err error) *api.Error {
	if e, is := errors.AsType[*api.Error](err); is {
		return e
	}
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return api.Errorf(api.Unavailable, "the call did not finish in time; try again")
	case errors.Is(err, groupstate.ErrOldGeneration), errors.Is(err, groupstate.ErrRejoin):
		return api.Errorf(api.Conflict, "%v", err)
	}
	return api.Errorf(api.Internal, "the gateway failed; its log says why")
}

func messageOf(err error) *string {
	if err == nil {
		return nil
	}
	return &publicError(err).Message
}
