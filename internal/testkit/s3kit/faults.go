package s3kit

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"
)

// Fault is what a server does wrong with each request.
type Fault int

const (
	// None serves requests.
	None Fault = iota
	// Hang holds a request until the fault is changed, and then drops its connection with the work not done.
	Hang
	// Fail answers 503.
	Fail
	// LoseReplies does the work, and then drops the connection.
	LoseReplies
)

// SetFault applies to the requests that arrive from now on.
func (s *Server) SetFault(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setFault(fault)
}

// SetFaultAtNextPut begins a fault with the next put, so that a put is sure to meet it. A client that met it in another
// request might send only probes.
func (s *Server) SetFaultAtNextPut(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faultAtPut = fault
}

// Fault returns the fault that requests meet now.
func (s *Server) Fault() Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fault
}

// setFault needs the lock.
func (s *Server) setFault(fault Fault) {
	s.fault = fault
	s.faultAtPut = None
	close(s.changed)
	s.changed = make(chan struct{})
}

// SetDelay holds each request for a time before it is served.
func (s *Server) SetDelay(delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delay = delay
}

// Requests counts all that have arrived, served or not.
func (s *Server) Requests() int {
	total := 0
	for _, count := range s.RequestsByMethod() {
		total += count
	}
	return total
}

// RequestsByMethod counts them by HTTP method. A listing counts as "LIST" and not as a GET, and a batch delete is a POST.
func (s *Server) RequestsByMethod() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.requests)
}

// BytesSent counts the bodies of all replies that were served.
func (s *Server) BytesSent() int64 { return s.sent.Load() }

type countingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countingWriter) Write(data []byte) (int, error) {
	w.sent.Add(int64(len(data)))
	return w.ResponseWriter.Write(data)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	method := r.Method
	if r.URL.Query().Has("list-type") {
		method = "LIST"
	}
	s.mu.Lock()
	s.requests[method]++
	if method == http.MethodPut && s.faultAtPut != None {
		s.setFault(s.faultAtPut)
	}
	delay, fault, changed := s.delay, s.fault, s.changed
	s.mu.Unlock()

	select {
	case <-time.After(delay):
	case <-r.Context().Done():
		dropConnection()
	}
	switch fault {
	case None:
		s.serveSigned(countingWriter{ResponseWriter: w, sent: &s.sent}, r)
	case Hang:
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		dropConnection()
	case Fail:
		WriteError(w, http.StatusServiceUnavailable, "SlowDown")
	case LoseReplies:
		s.serveSigned(httptest.NewRecorder(), r)
		dropConnection()
	}
}

// dropConnection ends a handler in the way that net/http provides.
func dropConnection() { panic(http.ErrAbortHandler) }

func (s *Server) serveSigned(w http.ResponseWriter, r *http.Request) {
	authorization := r.Header.Get("Authorization")
	switch {
	case !strings.Contains(authorization, "Credential="+AccessKey+"/"):
		WriteError(w, http.StatusForbidden, "InvalidAccessKeyId")
	case !strings.Contains(authorization, "/"+Region+"/s3/"):
		w.Header().Set("X-Amz-Bucket-Region", Region)
		WriteError(w, http.StatusBadRequest, "AuthorizationHeaderMalformed")
	default:
		s.s3.ServeHTTP(w, r)
	}
}

// WriteError sends an error reply in S3's form.
func WriteError(w http.ResponseWriter, status int, code string) {
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, http.StatusText(status))
}
