package bucket

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	idleConnections = 64
	// mostDocumentBytes is several times a page of 1,000 keys of the greatest length.
	mostDocumentBytes = 16 << 20
)

// transport counts requests, reports their progress, and rejects replies that the client would misread.
type transport struct {
	base     *http.Transport
	counters *counters
}

func newTransport(counters *counters) *transport {
	return &transport{counters: counters, base: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     time.Minute,
		TLSHandshakeTimeout: 10 * time.Second, // A handshake outlives the request that began it.
		DisableCompression:  true,
		// With HTTP/2 all requests would share a connection, and a new try would meet the same dead one.
		Protocols: onlyHTTP1(),
	}}
}

func onlyHTTP1() *http.Protocols {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &protocols
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	try, ok := request.Context().Value(attemptKey{}).(attempt)
	if !ok {
		return t.base.RoundTrip(request)
	}
	t.counters.requests[try.operation].Add(1)
	if request.Body != nil {
		request = request.Clone(request.Context())
		request.Body = watchedBody{ReadCloser: request.Body, progress: try.progress}
	}
	reply, err := t.base.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	try.progress()
	reply.Body = watchedBody{ReadCloser: reply.Body, progress: try.progress}
	if err := checkReply(reply, try.document); err != nil {
		reply.Body.Close()
		return nil, err
	}
	return reply, nil
}

// checkReply is needed because the client takes any 404 for a missing key, and any XML or HTML for an empty listing.
func checkReply(reply *http.Response, document string) error {
	switch {
	case reply.StatusCode == http.StatusNotFound:
		return requireDocument(reply, "Error")
	case reply.StatusCode != http.StatusOK:
		return nil
	case document != "":
		return requireDocument(reply, document)
	case reply.Request.Method == http.MethodGet && reply.ContentLength < 0 && len(reply.TransferEncoding) == 0:
		return fmt.Errorf("an object came with no length, so it may be cut off: %w", errNotS3)
	case reply.Request.Method == http.MethodPut && reply.Header.Get("ETag") == "":
		return fmt.Errorf("a put was answered with no ETag: %w", errNotS3)
	}
	return nil
}

// requireDocument checks the root element of a reply, and leaves the body to be read again.
func requireDocument(reply *http.Response, root string) error {
	body, err := io.ReadAll(io.LimitReader(reply.Body, mostDocumentBytes))
	if err != nil {
		return err
	}
	reply.Body.Close()
	reply.Body = io.NopCloser(bytes.NewReader(body))
	var document struct{ XMLName xml.Name }
	if xml.Unmarshal(body, &document) != nil || document.XMLName.Local != root {
		return fmt.Errorf("status %d with no %s document: %w", reply.StatusCode, root, errNotS3)
	}
	return nil
}

// watchedBody reports each read that moved bytes.
type watchedBody struct {
	io.ReadCloser
	progress func()
}

func (w watchedBody) Read(into []byte) (int, error) {
	n, err := w.ReadCloser.Read(into)
	if n > 0 {
		w.progress()
	}
	return n, err
}
