package cls

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
)

// The dialect's codes that are given in more than one place.
const (
	signatureFailure = "AuthFailure.SignatureFailure"
	signatureExpired = "AuthFailure.SignatureExpire"
	unauthorized     = "AuthFailure.UnauthorizedOperation"
	noAuthorization  = "MissingAuthorization"
	badCompressType  = "InvalidCompressType"
	noLogset         = "ResourceNotFound.LogsetNotExist"
	noTopic          = "ResourceNotFound.TopicNotExist"
	noPartition      = "ResourceNotFound.PartitionNotExist"
	topicConflict    = "InvalidParameter.TopicConflict"
)

// namedError is an API error for which the dialect has a more exact code than the tables below would give.
type namedError struct {
	code string
	err  error
}

func (e *namedError) Error() string { return e.err.Error() }
func (e *namedError) Unwrap() error { return e.err }

func refuse(code string, native api.Code, format string, args ...any) error {
	return &namedError{code, api.Errorf(native, format, args...)}
}

// named gives err the dialect's code if it has the native one.
func named(err error, native api.Code, code string) error {
	if api.CodeOf(err) != native {
		return err
	}
	return &namedError{code, err}
}

func missing(what string) error {
	return refuse("MissingParameter", api.InvalidArgument, "%s is required", what)
}

// spelling is an error in the Cloud API, and on the upload and pull paths. Producers there retry all but 401, 404 and 413.
type spelling struct {
	cloud, plain string
	status       int
}

var (
	invalid   = spelling{"InvalidParameter", "InvalidParam", http.StatusBadRequest}
	denied    = spelling{"OperationDenied", unauthorized, http.StatusUnauthorized}
	limited   = spelling{"LimitExceeded", "SpeedQuotaExceed", http.StatusTooManyRequests}
	throttled = spelling{"RequestLimitExceeded", limited.plain, limited.status} // Cloud API clients retry this code.
	internal  = spelling{"InternalError", "InternalError", http.StatusInternalServerError}

	byNativeCode = map[api.Code]spelling{
		api.InvalidArgument: invalid, api.InvalidQuery: invalid, api.UnsupportedType: invalid, api.WrongRegion: invalid,
		api.NetworkDenied: denied, api.TenantSuspended: denied, api.TenantReadOnly: denied,
		api.RateLimited: throttled, api.QuotaExceeded: limited,
		api.InvalidRecord:   {invalid.cloud, "InvalidContent", http.StatusBadRequest},
		api.TooLarge:        {limited.cloud, "LogSizeExceed", http.StatusRequestEntityTooLarge},
		api.Unauthenticated: {signatureFailure, signatureFailure, http.StatusUnauthorized},
		api.Forbidden:       {unauthorized, unauthorized, http.StatusUnauthorized},
		api.NotFound:        {"ResourceNotFound", "TopicNotExist", http.StatusNotFound},
		api.AlreadyExists:   {"ResourceInUse", invalid.plain, invalid.status},
		api.Conflict:        {"ResourceInUse", invalid.plain, invalid.status},
	}
)

// Refusal is the reply to a request for one of Paths that failed with err, which the native API would show as public.
func Refusal(r *http.Request, id string, err error, public *api.Error) Reply {
	s := cmp.Or(byNativeCode[public.Code], internal)
	if errors.Is(err, access.ErrUnknownKey) {
		err = &namedError{"AuthFailure.SecretIdNotFound", err}
	}
	if e, ok := errors.AsType[*namedError](err); ok {
		switch {
		case e.code == noAuthorization:
			s = spelling{"AuthFailure.InvalidAuthorization", e.code, http.StatusBadRequest}
		case e.code == badCompressType:
			s.plain = e.code
		case e.code == noPartition:
			s = spelling{e.code, invalid.plain, invalid.status}
		case public.Code == api.Unauthenticated:
			s.cloud, s.plain = e.code, e.code
		default:
			s.cloud = e.code
		}
	}
	message := strings.TrimSuffix(public.Message, ", or pass force=true") // The dialect has no such parameter.
	if r.URL.Path == cloudPath {
		return cloudReply(id, fields{"Error": fields{"Code": s.cloud, "Message": message}})
	}
	return jsonReply(s.status, fields{"errorcode": s.plain, "errormessage": message})
}
