// Package bucket keeps objects under a prefix of an S3-compatible bucket. docs/bucket-stores.md says what it needs of one.
//
// A call is one or more tries, and a try is one request, or one for each page of a listing. A try is given up when nothing
// has moved for too long. A call whose tries all fail opens the breaker: the bucket is then away, and calls fail at once
// until a probe gets an answer.
//
// ErrNotFound and ErrExists are answers about an object. Every other failure is an api.Unavailable.
package bucket

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	amazonEndpoint = "https://s3.amazonaws.com" // The client puts the region into it.
	defaultRegion  = "us-east-1"
)

// Bucket is a client for one location. Its keys are relative to the location's prefix. It is safe for concurrent use.
type Bucket struct {
	location    Location
	credentials *credentials.Credentials
	client      *minio.Core
	transport   *transport
	breaker     *breaker
	counters    counters
}

// Open makes a client, and sends no request. Credentials come from the AWS_* variables, the AWS files or a role, in that order.
func Open(location Location, log *slog.Logger) (*Bucket, error) {
	found, err := findCredentials()
	if err != nil {
		return nil, err
	}
	return open(location, found, log)
}

// OpenWithKeys is Open with fixed credentials.
func OpenWithKeys(location Location, accessKey, secretKey string, log *slog.Logger) (*Bucket, error) {
	return open(location, credentials.NewStaticV4(accessKey, secretKey, ""), log)
}

func open(location Location, keys *credentials.Credentials, log *slog.Logger) (*Bucket, error) {
	endpoint, err := parseEndpoint(cmp.Or(location.Endpoint, amazonEndpoint))
	if err != nil {
		return nil, err
	}
	b := &Bucket{location: location, credentials: keys}
	b.transport = newTransport(&b.counters)
	b.client, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds:     keys,
		Secure:    endpoint.Scheme == "https",
		Transport: b.transport,
		// With no region the client would ask the bucket for it, which takes another permission.
		Region: cmp.Or(location.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), defaultRegion),
		// Create must know of every try, so the client makes only one.
		MaxRetries: 1,
	})
	if err != nil {
		return nil, fmt.Errorf("bucket %s: %w", location, err)
	}
	b.breaker = newBreaker(b.probe, log.With("bucket", location.String()))
	return b, nil
}

// Location returns where the objects lie.
func (b *Bucket) Location() Location { return b.location }

// Close stops the probes, and closes idle connections. Calls that are under way end with their contexts.
func (b *Bucket) Close() {
	b.breaker.stop()
	b.transport.base.CloseIdleConnections()
}

// Check lists one key, to find out whether the settings are right. If they are not, its error wraps ErrRefused.
// It asks even while the bucket is away, and never opens the breaker.
func (b *Bucket) Check(ctx context.Context) error {
	// The search for a role may outlast a try, and would then pass for a bucket that does not answer.
	if _, err := b.credentials.GetWithContext(&credentials.CredContext{Context: ctx}); err != nil {
		return b.unavailable(err)
	}
	if err := b.retry(ctx, b.listFirstKey()); err != nil {
		return b.unavailable(err)
	}
	return nil
}

// probe reports whether the bucket is back.
func (b *Bucket) probe(ctx context.Context) bool {
	err := b.try(ctx, b.listFirstKey(), mostWaiting)
	return !meansAway(err)
}
