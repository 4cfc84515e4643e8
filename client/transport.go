package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/plaintext"
)

const (
	defaultTimeout = time.Minute
	// retryTimeout is how long a call that is not part of a consumer or a producer goes on being retried.
	retryTimeout = 15 * time.Second
	// maxPresized keeps a wrong Content-Length from being allocated.
	maxPresized = 64 << 20
)

// maxDecompressed is well above the largest reply.
const maxDecompressed = 256 << 20

var replyDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxDecompressed))
})

func newTransport(caFile string) (*http.Transport, error) {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
		ReadBufferSize:      32 << 10,
	}
	if caFile == "" {
		return transport, nil
	}
	pem, err := plaintext.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("tls_ca or WEIR_TLS_CA: %w", err)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("tls_ca or WEIR_TLS_CA: %s holds no certificate", caFile)
	}
	return transport, nil
}

// request is one call of the API.
type request struct {
	method string
	// path is below the region's own if regional is set, and otherwise the whole path.
	path     string
	regional bool
	query    url.Values
	header   http.Header
	body     any // JSON, or a []byte to send as it is
	reply    any // what to decode the JSON into, or a *[]byte for the body as it is; may be nil
	// idempotent says that the call may be repeated. A GET always may.
	idempotent bool
	timeout    time.Duration // of one attempt
}

// do makes a call, and retries it for a short while if that is safe.
func (c *Client) do(ctx context.Context, r *request) error {
	giveUp := time.Now().Add(retryTimeout)
	return c.retryWhile(ctx, r, func(e *Error, pause time.Duration) bool {
		// Someone who has the address wrong should hear so at once.
		if dial, ok := errors.AsType[*net.OpError](e); ok && dial.Op == "dial" {
			return false
		}
		return (r.idempotent || r.method == http.MethodGet || e.Code == RateLimited) && time.Now().Add(pause).Before(giveUp)
	})
}

// retry makes an idempotent call, and retries it until it is answered or ctx ends.
func (c *Client) retry(ctx context.Context, r *request) error {
	var warned time.Time
	return c.retryWhile(ctx, r, func(e *Error, _ time.Duration) bool {
		if time.Since(warned) > 30*time.Second {
			warned = time.Now()
			c.cfg.Logger.Warn("weir: retrying", "call", r.method+" "+r.path, "error", e)
		}
		return true
	})
}

func (c *Client) retryWhile(ctx context.Context, r *request, again func(e *Error, pause time.Duration) bool) error {
	pauses := backoff{first: 50 * time.Millisecond, most: time.Second}
	for {
		err := c.once(ctx, r)
		e, ok := errors.AsType[*Error](err)
		if !ok || !e.Retryable {
			return err
		}
		pause := max(pauses.next(), e.RetryAfter)
		if !again(e, pause) {
			return err
		}
		if !sleep(ctx, pause) {
			return fmt.Errorf("%w, after %w", ctx.Err(), err)
		}
	}
}

// once makes one attempt, following the service to the region's own endpoint if it says so.
func (c *Client) once(ctx context.Context, r *request) error {
	if !r.regional {
		return c.exchange(ctx, c.cfg.Endpoint, r)
	}
	h, err := c.findHome(ctx)
	for hops := 0; err == nil; hops++ {
		err = c.exchange(ctx, h.endpoint+pathOf("v1", "regions", h.region), r)
		e, ok := errors.AsType[*Error](err)
		if !ok || e.Code != WrongRegion || hops == 2 {
			break
		}
		h, err = c.moveHome(h, e.Endpoint)
	}
	return err
}

func (c *Client) exchange(parent context.Context, base string, r *request) error {
	ctx, cancel := context.WithTimeout(parent, cmp.Or(r.timeout, defaultTimeout))
	defer cancel()
	out, err := c.newRequest(ctx, base, r)
	if err != nil {
		return err
	}
	response, body, err := c.send(out) //nolint:bodyclose // send has read and closed it.
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return err
	}
	switch {
	case err != nil && parent.Err() != nil:
		return parent.Err()
	case err != nil:
		// The URL may hold a lease, so only what lies beneath it is kept.
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return api.Errorf(Unavailable, "no answer from %s", out.URL.Host).Because(err)
	case response.StatusCode >= http.StatusMultipleChoices:
		return refusal(response, body)
	}
	if raw, ok := r.reply.(*[]byte); ok {
		*raw = body
	} else if r.reply != nil && json.Unmarshal(body, r.reply) != nil {
		return fmt.Errorf("the reply from %s is not Weir's; check the endpoint", out.URL.Host)
	}
	return nil
}

// stream makes one attempt at a call whose reply has no end in sight. The caller closes the body.
func (c *Client) stream(ctx context.Context, base string, r *request) (io.ReadCloser, error) {
	out, err := c.newRequest(ctx, base, r)
	if err != nil {
		return nil, err
	}
	response, err := c.cfg.HTTPClient.Do(out)
	if withURL, ok := errors.AsType[*url.Error](err); ok && ctx.Err() == nil {
		return nil, api.Errorf(Unavailable, "no answer from %s", out.URL.Host).Because(withURL.Err)
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxPresized)) // The status says enough by itself.
	return nil, refusal(response, body)
}

func (c *Client) newRequest(ctx context.Context, base string, r *request) (*http.Request, error) {
	// Such a part would make the path that of the resource above.
	for part := range strings.SplitSeq(r.path[1:], "/") {
		if strings.Trim(part, ".") == "" {
			return nil, api.Errorf(InvalidArgument, "%q is not a name; it needs a letter or a digit", part)
		}
	}
	body, raw := r.body.([]byte)
	if !raw && r.body != nil {
		var err error
		body, err = json.Marshal(r.body)
		if err != nil {
			return nil, err
		}
	}
	out, err := http.NewRequestWithContext(ctx, r.method, base+r.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	out.URL.RawQuery = r.query.Encode()
	out.Header.Set("Authorization", "Bearer "+c.cfg.Key)
	out.Header.Set("Content-Type", "application/json")
	maps.Copy(out.Header, r.header)
	return out, nil
}

func (c *Client) send(out *http.Request) (*http.Response, []byte, error) {
	response, err := c.cfg.HTTPClient.Do(out)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }() // It has been read, or has failed already.
	body := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), maxPresized)+bytes.MinRead))
	_, err = io.Copy(body, response.Body)
	if err != nil || response.Header.Get("Content-Encoding") != "zstd" {
		return response, body.Bytes(), err
	}
	decoder, err := replyDecoder()
	if err != nil {
		return nil, nil, err
	}
	plain, err := decoder.DecodeAll(body.Bytes(), nil)
	return response, plain, err
}

// CodeOf returns the code of the [Error] in err's chain, or "" if there is none. A gateway that could not be reached is
// [Unavailable].
func CodeOf(err error) Code { return api.CodeOf(err) }

// refusal reads an error reply, which may be a load balancer's own.
func refusal(response *http.Response, body []byte) *Error {
	var reply api.ErrorReply
	if json.Unmarshal(body, &reply) != nil || reply.Error == nil || reply.Error.Code == "" {
		code := Internal
		switch response.StatusCode {
		case http.StatusTooManyRequests:
			code = RateLimited
		case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
			code = Unavailable
		}
		reply.Error = api.Errorf(code, "%s answered with status %d, and not as Weir does", response.Request.URL.Host, response.StatusCode)
	}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31); err == nil {
		reply.Error.RetryAfter = time.Duration(seconds) * time.Second
	}
	return reply.Error
}

// backoff doubles its pauses, with jitter so that clients which failed together do not return together.
type backoff struct{ first, most, last time.Duration }

func (b *backoff) next() time.Duration {
	b.last = min(max(2*b.last, b.first), b.most)
	return b.last/2 + rand.N(b.last/2+1)
}

// sleep reports whether it slept for all of d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
