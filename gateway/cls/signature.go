package cls

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // The protocol fixes it.
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/api"
)

const (
	maxSkew         = 5 * 60 // seconds by which a client's clock may differ
	tc3             = "TC3-HMAC-SHA256"
	unsignedPayload = "UNSIGNED-PAYLOAD"
)

// signature is an Authorization header that is well formed and within its time.
type signature struct {
	keyID      string
	given      string
	coversBody bool
	// expected returns the signatures that the request may have. Clients differ in how they spell the signed text.
	expected func(secret, body []byte) []string
}

func parseSignature(r *http.Request, now time.Time) (signature, error) {
	switch {
	case r.Header.Get("Authorization") == "":
		return signature{}, refuse(noAuthorization, api.Unauthenticated, "the request has no Authorization header; sign it with a key")
	case r.URL.Path == cloudPath:
		return parseTC3(r, now.Unix())
	}
	return parseQSign(r, now.Unix())
}

func (s signature) check(secret, body []byte) error {
	for _, expected := range s.expected(secret, body) {
		if hmac.Equal([]byte(expected), []byte(s.given)) {
			return nil
		}
	}
	return badSignature("the signature does not match; check the SecretKey, and that no proxy changes the signed headers")
}

func badSignature(format string, args ...any) error {
	return refuse(signatureFailure, api.Unauthenticated, format, args...)
}

// parseQSign reads the scheme of uploads and pulls.
func parseQSign(r *http.Request, now int64) (signature, error) {
	parts := pairs(r.Header.Get("Authorization"), "&")
	if parts["q-sign-algorithm"] != "sha1" || parts["q-ak"] == "" {
		return signature{}, badSignature("Authorization must be a q-sign signature, with q-sign-algorithm=sha1 and q-ak")
	}
	for _, name := range []string{"q-sign-time", "q-key-time"} {
		from, to, _ := strings.Cut(parts[name], ";")
		start, badStart := strconv.ParseInt(from, 10, 64)
		end, badEnd := strconv.ParseInt(to, 10, 64)
		if badStart != nil || badEnd != nil {
			return signature{}, badSignature("%s must be START;END, in UNIX seconds", name)
		}
		if now+maxSkew < start || now > end {
			return signature{}, refuse(signatureExpired, api.Unauthenticated,
				"%s runs from %d to %d, and the time is %d; check the client's clock", name, start, end, now)
		}
	}
	expected := func(secret, _ []byte) (signatures []string) {
		text := strings.ToLower(r.Method) + "\n" + r.URL.Path + "\n" +
			encodeListed(parts["q-url-param-list"], r.URL.Query().Get) + "\n" +
			encodeListed(parts["q-header-list"], func(name string) string { return header(r, name) }) + "\n"
		key := hex.AppendEncode(nil, mac(sha1.New, secret, parts["q-key-time"]))
		for _, text := range slices.Compact([]string{text, strings.ReplaceAll(text, "+", "%20")}) {
			toSign := fmt.Sprintf("sha1\n%s\n%x\n", parts["q-sign-time"], sha1.Sum([]byte(text))) //nolint:gosec // As above.
			signatures = append(signatures, hex.EncodeToString(mac(sha1.New, key, toSign)))
		}
		return signatures
	}
	return signature{keyID: parts["q-ak"], given: parts["q-signature"], expected: expected}, nil
}

func encodeListed(list string, value func(name string) string) string {
	listed := names(list)
	for i, name := range listed {
		listed[i] = name + "=" + url.QueryEscape(value(name))
	}
	return strings.Join(listed, "&")
}

// parseTC3 reads the scheme of the Cloud API.
func parseTC3(r *http.Request, now int64) (signature, error) {
	rest, ok := strings.CutPrefix(r.Header.Get("Authorization"), tc3+" ")
	parts := pairs(rest, ",")
	keyID, scope, _ := strings.Cut(parts["Credential"], "/")
	signed := names(parts["SignedHeaders"])
	if !ok || keyID == "" || !slices.Contains(signed, "content-type") || !slices.Contains(signed, "host") {
		return signature{}, badSignature("Authorization must be a %s signature that covers content-type and host", tc3)
	}
	stamp := r.Header.Get("X-TC-Timestamp")
	at, err := strconv.ParseInt(stamp, 10, 64)
	if err != nil {
		return signature{}, badSignature("X-TC-Timestamp must be the time of signing, in UNIX seconds")
	}
	if at < now-maxSkew || at > now+maxSkew {
		return signature{}, refuse(signatureExpired, api.Unauthenticated,
			"X-TC-Timestamp is %d, and the time is %d; check the client's clock", at, now)
	}
	date := time.Unix(at, 0).UTC().Format(time.DateOnly)
	if want := date + "/cls/tc3_request"; scope != want {
		return signature{}, badSignature("the scope of Credential is %q; it must be %s", api.Clip(scope), want)
	}
	coversBody := r.Header.Get("X-TC-Content-SHA256") != unsignedPayload
	expected := func(secret, body []byte) (signatures []string) {
		if !coversBody {
			body = []byte(unsignedPayload)
		}
		key := append([]byte("TC3"), secret...)
		for part := range strings.SplitSeq(scope, "/") {
			key = mac(sha256.New, key, part)
		}
		var lines strings.Builder
		for _, name := range signed {
			lines.WriteString(name + ":" + header(r, name) + "\n")
		}
		// The scheme puts values in lower case, but the vendor's clients sign them as they are.
		payload := sha256.Sum256(body)
		for _, headers := range slices.Compact([]string{lines.String(), strings.ToLower(lines.String())}) {
			text := fmt.Appendf(nil, "%s\n%s\n%s\n%s\n%s\n%x", r.Method, r.URL.Path, r.URL.RawQuery, headers, parts["SignedHeaders"], payload)
			toSign := fmt.Sprintf("%s\n%s\n%s\n%x", tc3, stamp, scope, sha256.Sum256(text))
			signatures = append(signatures, hex.EncodeToString(mac(sha256.New, key, toSign)))
		}
		return signatures
	}
	return signature{keyID: keyID, given: parts["Signature"], coversBody: coversBody, expected: expected}, nil
}

// pairs reads name=value items.
func pairs(text, separator string) map[string]string {
	found := map[string]string{}
	for item := range strings.SplitSeq(text, separator) {
		name, value, _ := strings.Cut(strings.TrimSpace(item), "=")
		found[name] = value
	}
	return found
}

// names reads a list of signed names. Dropping repeats keeps the signed text within the size of the request.
func names(list string) []string {
	return slices.Compact(slices.Sorted(strings.FieldsFuncSeq(strings.ToLower(list), func(c rune) bool { return c == ';' })))
}

func header(r *http.Request, name string) string {
	if name == "host" {
		return r.Host
	}
	return r.Header.Get(name)
}

func mac(h func() hash.Hash, key []byte, text string) []byte {
	m := hmac.New(h, key)
	m.Write([]byte(text))
	return m.Sum(nil)
}
