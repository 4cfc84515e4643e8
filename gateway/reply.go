package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/weir/weir/internal/api"
)

const jsonType = "application/json"

// succeed renders what a handler returned.
func (c *call) succeed(reply any) error {
	if c.response.Committed {
		return nil // The handler streamed its own reply.
	}
	if c.route.status == http.StatusNoContent {
		c.response.WriteHeader(http.StatusNoContent)
		return nil
	}
	switch reply := reply.(type) {
	case api.FetchReply:
		return c.sendRecords(reply.Chunks, reply)
	case api.DialTest:
		return c.sendRecords(reply.Chunks, reply)
	case api.SearchReply:
		return c.sendRecords(reply.Chunks, reply)
	case api.ReadReply:
		return c.sendRecords(reply.Chunks, reply)
	}
	return c.sendJSON(c.route.status, reply)
}

// fail renders an error, and returns it as the caller saw it.
func (c *call) fail(err error) *api.Error {
	e := publicError(err)
	e.RequestID = c.access.ID
	if c.response.Committed {
		cutOff(c.response)
		return e
	}
	header := c.response.Header()
	if e.Retryable {
		header.Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(e.RetryAfter.Seconds())))))
	}
	if e.Code == api.Unauthenticated {
		// Some clients send Basic credentials only when challenged.
		header["Www-Authenticate"] = []string{`Bearer realm="weir"`, `Basic realm="weir"`}
	}
	// Sending fails only if the caller has gone.
	if c.speaksOTLP() {
		_ = c.sendStatus(e)
	} else {
		_ = c.sendJSON(e.Code.Status(), api.ErrorReply{Error: e})
	}
	return e
}

// publicError returns a copy, because services may give one error to many callers. The text of an error that is not
// the API's own may name backends, so it goes only to the log.
func publicError(err error) *api.Error {
	if e, ok := errors.AsType[*api.Error](err); ok {
		return new(*e)
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return api.Errorf(api.Unavailable, "the call did not finish in time; try again").Because(err)
	}
	return api.Errorf(api.Internal, "the gateway failed; give its operator the request_id").Because(err)
}

func (c *call) sendJSON(status int, value any) error {
	s := c.newSender(status, jsonType)
	defer s.release()
	var err error
	s.buf, err = appendJSON(s.buf, value)
	if err != nil {
		return err
	}
	return s.finish()
}

func (c *call) sendBytes(status int, contentType string, body []byte) error {
	s := c.newSender(status, contentType)
	defer s.release()
	s.buf = append(s.buf, body...)
	return s.finish()
}

// appendJSON appends value and a newline, which keeps a shell's prompt off the reply's last line.
func appendJSON(b []byte, value any) ([]byte, error) {
	out := bytes.NewBuffer(b)
	e := json.NewEncoder(out)
	e.SetEscapeHTML(false)
	if err := e.Encode(value); err != nil {
		return b, fmt.Errorf("render the reply: %w", err)
	}
	return out.Bytes(), nil
}
