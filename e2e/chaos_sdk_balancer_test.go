package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"time"
)

// sdkBalancer is one SDK process's network. It sends each call to the next gateway, loses replies, and records what a
// consumer was answered.
type sdkBalancer struct {
	*sdkRound
	consumer int // 0 for a producer

	turn, cutUntil atomic.Int64
	dead           atomic.Bool
}

var errLost = errors.New("lost on the network")

func (b *sdkBalancer) RoundTrip(in *http.Request) (*http.Response, error) {
	if b.dead.Load() {
		// No gateway hears from a dead process, and a refusal makes the SDK give up at once.
		return &http.Response{StatusCode: http.StatusForbidden, Request: in, Body: io.NopCloser(strings.NewReader(`{"error":{"code":"forbidden"}}`))}, nil
	}
	if int64(clock()) < b.cutUntil.Load() {
		return nil, errLost
	}
	limit, drop := patience, rand.Int64N(100) < b.dropPercent.Load()
	if drop && rand.IntN(2) == 0 {
		limit = time.Millisecond + rand.N(10*time.Millisecond)
	}
	ctx, cancel := context.WithTimeout(in.Context(), limit)
	defer cancel()
	out := in.Clone(ctx)
	call := callEvent{Kind: callKind(path.Base(in.URL.Path)), Session: b.consumer, Node: int(b.turn.Add(1)) % len(b.nodes)}
	out.Host, out.URL.Host = "", strings.TrimPrefix(b.nodes[call.Node].urls.Load().Public, "http://")
	switch in.Method {
	case http.MethodPut:
		call.Kind = callRegister
	case http.MethodDelete:
		call.Kind = callLeave
	}

	call.Start = clock()
	var body []byte
	response, err := b.pool.RoundTrip(out)
	if err == nil {
		body, err = io.ReadAll(response.Body)
		response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(body))
	}
	if call.End = clock(); err == nil {
		call.Status = response.StatusCode
	}
	if b.consumer != 0 {
		b.witness(call, body)
	}
	if err != nil || drop {
		return nil, errors.Join(errLost, err)
	}
	return response, nil
}

// witness records a call as the gateway answered it, even if the SDK never hears the answer.
func (b *sdkBalancer) witness(call callEvent, body []byte) {
	if call.Status >= http.StatusBadRequest || call.Status == http.StatusOK && call.Kind == callCommit {
		var got groupReply
		err := json.Unmarshal(body, &got)
		if err = errors.Join(err, call.fill(got)); err != nil {
			b.fail("%s: %d %s: %v", call.Kind, call.Status, body, err)
		}
	}
	b.note(func(h *sdkHistory) { h.Calls = append(h.Calls, call) })
}
