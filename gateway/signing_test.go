package gateway

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // The protocol's choice.
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// dialect makes a CLS call, signed with the client's key if it has one, and returns the error's code, or "", and the body.
// An action that starts with a slash is a path.
func (c client) dialect(action, topic, body string, headers ...string) (code, reply string) {
	c.t.Helper()
	path := "/"
	if action[0] == '/' {
		path = action + "?topic_id=" + topic
	}
	request := must(http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.server.URL+path, strings.NewReader(body)))(c.t)
	now := time.Now().UTC()
	headers = append(headers, "Content-Type", jsonType, "X-TC-Action", action, "X-TC-Timestamp", fmt.Sprint(now.Unix()), "X-CLS-TopicId", topic)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	mac := func(h func() hash.Hash, key []byte, text string) []byte {
		m := hmac.New(h, key)
		m.Write([]byte(text))
		return m.Sum(nil)
	}
	switch id, secret, _ := strings.Cut(c.token, ":"); {
	case id == "":
	case path == "/":
		scope, key := now.Format(time.DateOnly)+"/cls/tc3_request", []byte("TC3"+secret)
		for part := range strings.SplitSeq(scope, "/") {
			key = mac(sha256.New, key, part)
		}
		text := fmt.Appendf(nil, "POST\n/\n\ncontent-type:%s\nhost:%s\n\ncontent-type;host\n%x", jsonType, request.Host, sha256.Sum256([]byte(body)))
		request.Header.Set("Authorization", fmt.Sprintf("TC3-HMAC-SHA256 Credential=%s/%s, SignedHeaders=content-type;host, Signature=%x",
			id, scope, mac(sha256.New, key, fmt.Sprintf("TC3-HMAC-SHA256\n%d\n%s\n%x", now.Unix(), scope, sha256.Sum256(text)))))
	default:
		span := fmt.Sprintf("%d;%d", now.Unix(), now.Unix()+60)
		key := fmt.Appendf(nil, "%x", mac(sha1.New, []byte(secret), span))
		text := fmt.Sprintf("sha1\n%s\n%x\n", span, sha1.Sum([]byte("post\n"+action+"\n\n\n"))) //nolint:gosec // As above.
		request.Header.Set("Authorization", fmt.Sprintf("q-sign-algorithm=sha1&q-ak=%s&q-sign-time=%s&q-key-time=%[2]s&q-signature=%x",
			id, span, mac(sha1.New, key, text)))
	}
	response, err := c.server.Client().Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	reply = string(must(io.ReadAll(response.Body))(c.t))
	return gjson.Get(reply, "Response.Error.Code").Str + gjson.Get(reply, "errorcode").Str, reply
}
