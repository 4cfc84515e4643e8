package client

import "github.com/weir/weir/internal/api"

// Error is a refusal or a failure that the service reported. Find it with errors.As, or use [CodeOf].
type Error = api.Error

// Code is the machine-readable name of an [Error].
type Code = api.Code

// The codes.
const (
	InvalidArgument  = api.InvalidArgument
	InvalidRecord    = api.InvalidRecord
	InvalidQuery     = api.InvalidQuery
	InvalidCursor    = api.InvalidCursor
	Unauthenticated  = api.Unauthenticated
	Forbidden        = api.Forbidden
	NetworkDenied    = api.NetworkDenied
	TenantSuspended  = api.TenantSuspended
	QuotaExceeded    = api.QuotaExceeded
	NotFound         = api.NotFound
	AlreadyExists    = api.AlreadyExists
	Conflict         = api.Conflict
	ConsumerReplaced = api.ConsumerReplaced
	PartitionTaken   = api.PartitionTaken
	StaleCommit      = api.StaleCommit
	LeaseExpired     = api.LeaseExpired
	TooLarge         = api.TooLarge
	UnsupportedType  = api.UnsupportedType
	WrongRegion      = api.WrongRegion
	RateLimited      = api.RateLimited
	Internal         = api.Internal
	// Unavailable also stands for a gateway that could not be reached.
	Unavailable = api.Unavailable
)

// CodeOf returns the code of the [Error] in err's chain, or "" if there is none.
func CodeOf(err error) Code { return api.CodeOf(err) }
