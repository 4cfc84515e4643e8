package cls

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // The protocol fixes it.
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// captured is a request that one of the vendor's clients sent.
type captured struct {
	Client, What, Method, Target string
	At                           int64
	Headers                      map[string]string
	Body                         []byte `json:"body_base64"`
	Decoded                      json.RawMessage
}

const exampleID, exampleSecret = "example-id", "example-secret-not-real"

func capturedRequests(t testing.TB) []captured {
	t.Helper()
	var file struct{ Requests []captured }
	data, err := os.ReadFile("testdata/requests.json")
	if err != nil || json.Unmarshal(data, &file) != nil || len(file.Requests) == 0 {
		t.Fatalf("no captured requests: %v", err)
	}
	return file.Requests
}

func (c captured) request() *http.Request {
	r := httptest.NewRequest(c.Method, c.Target, bytes.NewReader(c.Body))
	for name, value := range c.Headers {
		r.Header.Set(name, value)
	}
	r.Host = c.Headers["Host"]
	return r
}

// verdict returns the dialect's code for a request's signature, or "" if it is good.
func verdict(r *http.Request, body []byte, secret string, at int64) string {
	s, err := parseSignature(r, time.Unix(at, 0))
	if err == nil {
		err = s.check([]byte(secret), body)
	}
	if err != nil {
		return err.(*namedError).code //nolint:errorlint // Nothing wraps it.
	}
	if s.keyID != exampleID {
		return "another key"
	}
	return ""
}

func TestCapturedRequestsVerifyOnlyAsTheyWereSigned(t *testing.T) {
	for _, c := range capturedRequests(t) {
		t.Run(c.Client+" "+c.What, func(t *testing.T) {
			expect := func(what, got, want string) {
				t.Helper()
				if got != want {
					t.Errorf("%s: got %q, want %q", what, got, want)
				}
			}
			expect("as sent", verdict(c.request(), c.Body, exampleSecret, c.At), "")
			expect("another secret", verdict(c.request(), c.Body, exampleSecret+"x", c.At), signatureFailure)
			expect("too late", verdict(c.request(), c.Body, exampleSecret, c.At+301), signatureExpired)
			expect("too early", verdict(c.request(), c.Body, exampleSecret, c.At-400), signatureExpired)

			changes := map[string]func(*http.Request){
				"method":       func(r *http.Request) { r.Method = http.MethodPut },
				"path":         func(r *http.Request) { r.URL.Path += "x" },
				"query":        func(r *http.Request) { r.URL.RawQuery += "x" },
				"host":         func(r *http.Request) { r.Host += "0" },
				"content type": func(r *http.Request) { r.Header.Set("Content-Type", "text/plain") },
			}
			if c.Target == cloudPath {
				changes["timestamp"] = func(r *http.Request) { r.Header.Set("X-TC-Timestamp", fmt.Sprint(c.At+1)) }
				if c.request().Header.Get("X-TC-Content-SHA256") == "" {
					changes["payload mark"] = func(r *http.Request) { r.Header.Set("X-TC-Content-SHA256", unsignedPayload) }
					expect("body", verdict(c.request(), append([]byte(" "), c.Body...), exampleSecret, c.At), signatureFailure)
				}
			}
			for what, change := range changes {
				r := c.request()
				change(r)
				expect(what, verdict(r, c.Body, exampleSecret, c.At), signatureFailure)
			}
			given := c.Headers["Authorization"]
			for _, at := range regexp.MustCompile(`[0-9a-z]`).FindAllStringIndex(given, -1) {
				r := c.request()
				r.Header.Set("Authorization", given[:at[0]]+string(given[at[0]]^1)+given[at[1]:])
				if verdict(r, c.Body, exampleSecret, c.At) == "" {
					t.Errorf("accepted %s", r.Header.Get("Authorization"))
				}
			}
		})
	}
}

func TestQSignTakesEachClientsSpelling(t *testing.T) {
	const window = "100;3024100"
	for _, signed := range []string{"", "content-type=a%3B+b", "content-type=a%3B%20b"} {
		list, _, _ := strings.Cut(signed, "=")
		key := fmt.Appendf(nil, "%x", mac(sha1.New, []byte(exampleSecret), window))
		text := fmt.Sprintf("sha1\n%s\n%x\n", window, sha1.Sum([]byte("post\n/structuredlog\n\n"+signed+"\n"))) //nolint:gosec // As above.
		r := httptest.NewRequest(http.MethodPost, "/structuredlog?topic_id=t", nil)
		r.Header.Set("Content-Type", "a; b")
		r.Header.Set("Authorization", fmt.Sprintf("q-sign-algorithm=sha1&q-ak=%s&q-sign-time=%s&q-key-time=%[2]s&q-header-list=%s"+
			"&q-url-param-list=&q-signature=%x", exampleID, window, list, mac(sha1.New, key, text)))
		if code := verdict(r, nil, exampleSecret, 3000000); code != "" {
			t.Errorf("signing %q: %s", signed, code)
		}
	}
}
