package client

import (
	"math/big"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// FuzzRefusal: any error reply gives a code. Its pause is the seconds in Retry-After, or none if those are not a number or could overflow.
func FuzzRefusal(f *testing.F) {
	f.Add(http.StatusTooManyRequests, "2", []byte(`{"error":{"code":"rate_limited","message":"slow down","retryable":true}}`))
	f.Add(http.StatusServiceUnavailable, "Fri, 01 Jan 2027 00:00:00 GMT", []byte("<html>"))
	f.Add(http.StatusBadGateway, "-1", []byte(`{"error":null}`))
	f.Add(http.StatusNotFound, "2147483647", []byte(`{"error":{"RetryAfter":5}}`))
	f.Add(http.StatusGatewayTimeout, "9223372037", []byte(`{"error":{"code":"unavailable","RetryAfter":-5}}`))
	request := &http.Request{URL: &url.URL{Host: "localhost"}}
	f.Fuzz(func(t *testing.T, status int, retryAfter string, body []byte) {
		e := refusal(&http.Response{StatusCode: status, Header: http.Header{"Retry-After": {retryAfter}}, Request: request}, body)
		var want time.Duration
		seconds, isNumber := new(big.Int).SetString(retryAfter, 10)
		if isNumber && !strings.ContainsAny(retryAfter, "+-") && seconds.BitLen() <= 31 {
			want = time.Duration(seconds.Int64()) * time.Second
		}
		if e.Code == "" || e.RetryAfter != want {
			t.Fatalf("got the code %q and a pause of %v; want a pause of %v", e.Code, e.RetryAfter, want)
		}
	})
}
