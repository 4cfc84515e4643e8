package e2e

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // The protocol fixes it.
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/tencentcloud/tencentcloud-sdk-go/tencentcloud/common"
	tcerrors "github.com/tencentcloud/tencentcloud-sdk-go/tencentcloud/common/errors"
	tchttp "github.com/tencentcloud/tencentcloud-sdk-go/tencentcloud/common/http"
	"github.com/tencentcloud/tencentcloud-sdk-go/tencentcloud/common/profile"
	"google.golang.org/protobuf/encoding/protowire"
)

// cloud calls the Cloud API with the vendor's own client, pointed at the gateway. It returns the response without
// its RequestId, or else the error's code and message.
func (c *client) cloud(action string, parameters any, headers ...map[string]string) (response object, failed string) {
	c.t.Helper()
	id, secret, _ := strings.Cut(c.token, ":")
	settings := profile.NewClientProfile()
	settings.HttpProfile.Scheme, settings.HttpProfile.Endpoint = "HTTP", strings.TrimPrefix(c.gateways[0].urls.Load().Public, "http://")
	settings.DisableRegionBreaker = true // It would fall back on the vendor's hosts.
	vendor := common.NewCommonClient(common.NewCredential(id, secret), "local", settings)
	vendor.WithHttpTransport(web.Transport)
	request, reply := tchttp.NewCommonRequest("cls", "2020-10-16", action), tchttp.NewCommonResponse()
	var err error
	if body, isUpload := parameters.([]byte); isUpload {
		request.SetOctetStreamParameters(headers[0], body)
		err = vendor.SendOctetStream(request, reply)
	} else {
		must(c.t, request.SetActionParameters(parameters))
		err = vendor.Send(request, reply)
	}
	if e, ok := errors.AsType[*tcerrors.TencentCloudSDKError](err); ok {
		return nil, e.Code + ": " + e.Message
	}
	var body struct{ Response object }
	must(c.t, cmp.Or(err, json.Unmarshal(reply.GetBody(), &body)))
	delete(body.Response, "RequestId")
	return body.Response, ""
}

func (c *client) act(action string, parameters any, headers ...map[string]string) object {
	c.t.Helper()
	response, failed := c.cloud(action, parameters, headers...)
	equal(c.t, action+"'s error", failed, "")
	return response
}

// actRefused requires an error whose code and message start with want.
func (c *client) actRefused(want, action string, parameters any, headers ...map[string]string) {
	c.t.Helper()
	if _, failed := c.cloud(action, parameters, headers...); !strings.HasPrefix(failed, want) {
		c.t.Fatalf("%s: got %q, want %q", action, failed, want)
	}
}

// signed posts to the upload or pull path, with a q-sign signature.
func (c *client) signed(path, topicID string, body any, headers ...string) reply {
	mac := func(key, text string) string {
		m := hmac.New(sha1.New, []byte(key))
		m.Write([]byte(text))
		return fmt.Sprintf("%x", m.Sum(nil))
	}
	id, secret, _ := strings.Cut(c.token, ":")
	window := fmt.Sprintf("%d;%d", time.Now().Unix()-60, time.Now().Unix()+300)
	digest := sha1.Sum(fmt.Appendf(nil, "post\n%s\ntopic_id=%s\n\n", path, topicID)) //nolint:gosec // As above.
	return c.call("POST", path+"?topic_id="+topicID, body, append(headers, fmt.Sprintf(
		"Authorization: q-sign-algorithm=sha1&q-ak=%s&q-sign-time=%s&q-key-time=%[2]s&q-header-list=&q-url-param-list=topic_id&q-signature=%s",
		id, window, mac(mac(secret, window), fmt.Sprintf("sha1\n%s\n%x\n", window, digest))))...)
}

func (r reply) refusedInDialect(status int, code string) {
	r.t.Helper()
	got := decode[struct{ ErrorCode, ErrorMessage string }](r, status)
	if got.ErrorCode != code || got.ErrorMessage == "" || r.header.Get("X-Cls-Requestid") == "" {
		r.t.Fatalf("%s\nwant code %s, a message and a request id", r, code)
	}
}

// pull returns the LogGroups of a pull, and its NextOffset. It reads partition 1, unless settings differ.
func (c *client) pull(topicID string, settings object) (groups []string, next int) {
	c.t.Helper()
	r := c.signed("/pull_log", topicID, merged(object{"PartitionId": 1, "Size": 1000, "CompressType": "snappy"}, settings))
	r.is(200)
	var body struct {
		Response struct {
			NextOffset int
			Message    [][]byte
		}
	}
	plain, err := snappy.Decode(nil, r.body)
	must(c.t, cmp.Or(err, json.Unmarshal(plain, &body)))
	for _, m := range body.Response.Message {
		equal(c.t, "the header's topic", string(m[56:92]), topicID)
		groups = append(groups, string(m[96:]))
	}
	return groups, body.Response.NextOffset
}

// field encodes a protobuf field that holds text or a message.
func field(number protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(parts, "")))
}

// clsLog encodes a Log as a field of its LogGroup, with keys and values in turn.
func clsLog(at int64, contents ...string) string {
	log := string(protowire.AppendVarint([]byte{1 << 3}, uint64(at)))
	for i := 0; i < len(contents); i += 2 {
		log += field(2, field(1, contents[i]), field(2, contents[i+1]))
	}
	return field(1, log)
}

// equalJSON compares a value with its JSON, in which keys are sorted.
func (c *client) equalJSON(what string, got any, want string, args ...any) {
	c.t.Helper()
	text, err := json.Marshal(got)
	must(c.t, err)
	equal(c.t, what, string(text), fmt.Sprintf(want, args...))
}
