package bucket

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"

	"github.com/minio/minio-go/v7"

	"github.com/weir/weir/internal/api"
)

var (
	// ErrNotFound is the bucket's own word that an object, or the range that was asked for, does not exist.
	ErrNotFound = errors.New("no such object in the bucket")
	// ErrExists says that another Create, or a Put, came first.
	ErrExists = errors.New("the object exists already")
	// ErrRefused marks a failure that waiting will not cure, such as wrong credentials.
	ErrRefused = errors.New("refused")

	errNoCredentials = errors.New("found no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give this process a profile or a role")
	errNotS3         = errors.New("the reply is not an S3 server's; check the endpoint, and any proxy before it")
)

// isAnswer reports whether the bucket did its part, whatever it said of the object.
func isAnswer(err error) bool {
	return err == nil || errors.Is(err, ErrNotFound) || errors.Is(err, ErrExists)
}

// replyOf returns the bucket's error reply, or a zero one if the failure was of another kind.
func replyOf(err error) minio.ErrorResponse {
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	return reply
}

// wrongSetting names the setting that makes every request fail, if the error shows one.
func wrongSetting(err error) string {
	if errors.Is(err, errNoCredentials) {
		return "no request was sent"
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "the endpoint's certificate is not trusted; name its authority in SSL_CERT_FILE"
	}
	reply := replyOf(err)
	switch reply.Code {
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken":
		return "the credentials are wrong or have expired; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	case "NoSuchBucket":
		return "the bucket does not exist; create it first"
	case "RequestTimeTooSkewed":
		return "this machine's clock is too far from the store's"
	case "AuthorizationHeaderMalformed", "InvalidRegion", "PermanentRedirect", "IllegalLocationConstraintException":
		if reply.Region != "" {
			return "the region is wrong; give region=" + reply.Region
		}
		return "the region is wrong; give the bucket's in region="
	}
	return ""
}

// isRefusal reports whether another try would fail in the same way.
func isRefusal(err error) bool {
	if wrongSetting(err) != "" {
		return true
	}
	reply := replyOf(err)
	switch reply.Code {
	case "RequestTimeout", "BadDigest", "IncompleteBody": // The body was held up or altered on its way.
		return false
	case "AccessDenied": // In a batch delete, a key's error has no status.
		return true
	}
	switch reply.StatusCode {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests, http.StatusTemporaryRedirect:
		return false
	case http.StatusNotImplemented:
		return true
	}
	return reply.StatusCode >= 300 && reply.StatusCode < 500
}

// meansAway reports whether a failure bodes ill for other calls. One missing permission does not, nor a race for one key.
func meansAway(err error) bool {
	if isAnswer(err) || replyOf(err).StatusCode == http.StatusConflict {
		return false
	}
	return wrongSetting(err) != "" || !isRefusal(err)
}

// explain adds the reply's code to a failure, and to a refusal what to do about it.
func explain(err error) error {
	reply := replyOf(err)
	if reply.Code != "" {
		err = fmt.Errorf("%s: %w", reply.Code, err)
	}
	switch {
	case wrongSetting(err) != "":
		return fmt.Errorf("%w: %s: %w", ErrRefused, wrongSetting(err), err)
	case reply.Code == "AccessDenied":
		return fmt.Errorf("%w: the credentials are wrong, or lack a permission on this prefix: %w", ErrRefused, err)
	case isRefusal(err):
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return err
}

// unavailable keeps the bucket's name and address in the cause, which tenants are not shown.
func (b *Bucket) unavailable(err error) error {
	cause := fmt.Errorf("bucket %s: %w", b.location, explain(err))
	return api.Errorf(api.Unavailable, "the store of older records is not available; try again shortly").Because(cause)
}
