// Package s3kit runs S3 servers on loopback, for tests and benchmarks: one in this process, with faults, and a real one.
package s3kit

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/weir/weir/internal/store/bucket"
)

// Every server has one bucket, and knows one pair of keys.
const (
	BucketName = "weir-test"
	Region     = "us-east-1"
	AccessKey  = "weir-test-access-key"
	SecretKey  = "weir-test-secret-key"
)

// Endpoint is a server's URL.
type Endpoint string

// Location returns a prefix of the server's bucket.
func (e Endpoint) Location(prefix string) bucket.Location {
	return bucket.Location{Bucket: BucketName, Prefix: prefix, Endpoint: string(e), Region: Region}
}

// URL returns the s3:// URL of a prefix.
func (e Endpoint) URL(prefix string) string { return e.Location(prefix).String() }

// Env returns the variables that give a process the keys, and keep it from looking for others.
func (Endpoint) Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + SecretKey,
		"AWS_SESSION_TOKEN=",
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Open returns a client for a prefix, which ends with the test. It reads no credentials from the environment.
func (e Endpoint) Open(t testing.TB, prefix string) *bucket.Bucket {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	b, err := bucket.OpenWithKeys(e.Location(prefix), AccessKey, SecretKey, log)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

// Server keeps its objects in memory. It checks a request's access key and region, but not its signature.
type Server struct {
	Endpoint
	backend *s3mem.Backend
	s3      http.Handler
	http    *http.Server
	sent    atomic.Int64

	mu         sync.Mutex
	delay      time.Duration
	fault      Fault
	faultAtPut Fault         // begins with the next put
	changed    chan struct{} // closed when the fault changes
	requests   map[string]int
}

// New starts a server, which the caller must close.
func New() (*Server, error) {
	backend := s3mem.New()
	if err := backend.CreateBucket(BucketName); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{
		Endpoint: Endpoint(fmt.Sprint("http://", listener.Addr())),
		backend:  backend,
		s3:       gofakes3.New(backend, gofakes3.WithoutVersioning()).Server(),
		changed:  make(chan struct{}),
		requests: map[string]int{},
	}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve)}
	go func() { _ = s.http.Serve(listener) }() // It returns only when the server is closed.
	return s, nil
}

// Start starts a server that ends with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Close drops all connections, and stops listening.
func (s *Server) Close() {
	s.http.Close()
	s.SetFault(None)
}
