package cls

import (
	"crypto/sha1" //nolint:gosec // The protocol fixes it.
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

func bareRequest(path, query, host, contentType string) *http.Request {
	return &http.Request{
		Method: http.MethodPost, URL: &url.URL{Path: path, RawQuery: query}, Host: host,
		Header: http.Header{"Content-Type": {contentType}},
	}
}

// FuzzQSign signs as a client does. The signature holds within its time, and for no other secret, topic or host.
func FuzzQSign(f *testing.F) {
	f.Add("secret", "topic", "cls.example:80", "application/x-protobuf", int32(100), int32(400), int32(400))
	f.Add("", "a+b &=%20\n", "", "a; b", int32(301), int32(400), int32(0))
	f.Add("\xff", "\xff", "É", "", int32(-5), int32(9), int32(10))
	f.Fuzz(func(t *testing.T, secret, topic, host, contentType string, start, end, now int32) {
		window := fmt.Sprintf("%d;%d", start, end)
		text := fmt.Appendf(nil, "post\n%s\ntopic_id=%s\ncontent-type=%s&host=%s\n",
			uploadPath, url.QueryEscape(topic), url.QueryEscape(contentType), url.QueryEscape(host))
		key := fmt.Appendf(nil, "%x", mac(sha1.New, []byte(secret), window))
		signed := mac(sha1.New, key, fmt.Sprintf("sha1\n%s\n%x\n", window, sha1.Sum(text))) //nolint:gosec // As above.
		expect := func(want, secret, topic, host string) {
			t.Helper()
			r := bareRequest(uploadPath, "topic_id="+url.QueryEscape(topic), host, contentType)
			r.Header.Set("Authorization", fmt.Sprintf("q-sign-algorithm=sha1&q-ak=%s&q-sign-time=%s&q-key-time=%[2]s"+
				"&q-header-list=host;content-type&q-url-param-list=topic_id&q-signature=%x", exampleID, window, signed))
			if got := verdict(r, nil, secret, int64(now)); got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
		if int64(start)-int64(now) > 300 || now > end {
			expect(signatureExpired, secret, topic, host)
			return
		}
		expect("", secret, topic, host)
		expect(signatureFailure, secret+"x", topic, host)
		expect(signatureFailure, secret, topic+" ", host)
		expect(signatureFailure, secret, topic, host+" ")
	})
}

// FuzzTC3 signs as a client does. The signature holds within its time, and for no other secret, host or body.
func FuzzTC3(f *testing.F) {
	f.Add("secret", "cls.example", "application/json", "{}", uint32(1798176800), int16(300))
	f.Add("", "A\nhost:b", "É", unsignedPayload, uint32(86399), int16(1))
	f.Add("\xff", "", "", "", uint32(0), int16(-301))
	f.Fuzz(func(t *testing.T, secret, host, contentType, body string, at uint32, skew int16) {
		date := time.Unix(int64(at), 0).UTC().Format(time.DateOnly)
		text := fmt.Appendf(nil, "POST\n/\n\ncontent-type:%s\nhost:%s\n\ncontent-type;host\n%x", contentType, host, sha256.Sum256([]byte(body)))
		key := mac(sha256.New, mac(sha256.New, mac(sha256.New, []byte("TC3"+secret), date), "cls"), "tc3_request")
		signed := mac(sha256.New, key, fmt.Sprintf("%s\n%d\n%s/cls/tc3_request\n%x", tc3, at, date, sha256.Sum256(text)))
		expect := func(want, secret, host, body string) {
			t.Helper()
			r := bareRequest(cloudPath, "", host, contentType)
			r.Header.Set("X-TC-Timestamp", fmt.Sprint(at))
			r.Header.Set("Authorization", fmt.Sprintf("%s Credential=%s/%s/cls/tc3_request, SignedHeaders=content-type;host, Signature=%x",
				tc3, exampleID, date, signed))
			if got := verdict(r, []byte(body), secret, int64(at)+int64(skew)); got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
		if skew < -300 || skew > 300 {
			expect(signatureExpired, secret, host, body)
			return
		}
		expect("", secret, host, body)
		expect(signatureFailure, secret+"x", host, body)
		expect(signatureFailure, secret, host+" ", body)
		expect(signatureFailure, secret, host, body+" ")
	})
}

// FuzzAChangedRequestIsRefused has the vendor's captured requests of both schemes, and no secret. Whatever it gets
// accepted must mean the same as one of them.
func FuzzAChangedRequestIsRefused(f *testing.F) {
	meaning := func(r *http.Request, body []byte) string {
		stamp := r.Header.Get("X-TC-Timestamp")
		if r.URL.Path != cloudPath {
			body, stamp = nil, "" // The q-sign scheme covers neither.
		} else if r.Header.Get("X-TC-Content-SHA256") == unsignedPayload {
			body = []byte(unsignedPayload)
		}
		return fmt.Sprintf("%q %q %q", []string{
			r.URL.Path, r.URL.Query().Get("topic_id"), strings.ToLower(r.Host), strings.ToLower(r.Header.Get("Content-Type")),
		}, stamp, body)
	}
	all := capturedRequests(f)
	var signed []string
	for i, c := range all {
		r := c.request()
		signed = append(signed, meaning(r, c.Body))
		f.Add(uint8(i), r.Header.Get("Authorization"), r.URL.RawQuery, r.Host, r.Header.Get("Content-Type"), r.Header.Get("X-TC-Timestamp"), c.Body)
	}
	f.Fuzz(func(t *testing.T, which uint8, authorization, query, host, contentType, stamp string, body []byte) {
		c := all[int(which)%len(all)]
		r := c.request()
		r.URL.RawQuery, r.Host = query, host
		r.Header.Set("Authorization", authorization)
		r.Header.Set("Content-Type", contentType)
		r.Header.Set("X-TC-Timestamp", stamp)
		if verdict(r, body, exampleSecret, c.At) == "" && !slices.Contains(signed, meaning(r, body)) {
			t.Fatalf("accepted %s, which nobody signed", meaning(r, body))
		}
		if verdict(r, body, exampleSecret+"x", c.At) == "" {
			t.Fatal("accepted under another secret")
		}
	})
}
