package kafka

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/task"
)

// maxThrottle bounds how long a request is held back for a quota, before it is refused with an error that clients retry.
const maxThrottle = 10 * time.Second

// request is one frame, from its arrival to its reply. The partitions of a Produce use it concurrently.
type request struct {
	header
	conn    *conn
	ctx     context.Context
	id      string
	began   time.Time
	silent  bool // it gets no reply
	sendErr error

	mu        sync.Mutex
	throttled time.Duration
	failure   error // the first
	ends      []func(error)
}

// answer returns the frame to send, if any. An error ends the connection.
func (r *request) answer(frame []byte) ([]byte, error) {
	h, body, err := decodeFrame(frame, r.reserveListed)
	r.header = h
	if err != nil {
		return nil, err
	}
	served := calls[h.key]
	if r.conn.caller == nil && !served.unsigned {
		return nil, malformed("%s came before signing in; set the client to SASL, with PLAIN or SCRAM", h.key.Name())
	}
	if !h.isOffered() {
		refusal := unsupported(h, body)
		if refusal == nil {
			return nil, malformed("version %d of %s is not supported", h.version, h.key.Name())
		}
		return encodeReply(h.correlation, refusal), nil
	}
	reply := served.handle(r, body)
	if r.silent {
		return nil, nil
	}
	if throttled, can := reply.(kmsg.SetThrottleResponse); can {
		throttled.SetThrottle(int32(r.throttled.Milliseconds()))
	}
	return encodeReply(h.correlation, reply), nil
}

func (r *request) newCall() *access.Call {
	return r.conn.server.cfg.Access.NewCall(r.ctx, access.Request{
		ID: r.id, Began: time.Now(), Network: r.conn.server.cfg.Network, Address: r.conn.address,
		Frequent: calls[r.key].frequent, Action: "kafka:" + r.key.Name(),
	})
}

// atEnd has fn called once the reply has been sent, or could not be.
func (r *request) atEnd(fn func(sendErr error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ends = append(r.ends, fn)
}

func (r *request) finish() {
	for _, end := range r.ends {
		end(r.sendErr)
	}
}

// use passes the connection's key through every check, and gives fn its logset.
func (r *request) use(rule access.Rule, class access.Class, fn func(access.Logset) error) error {
	return r.useCall(rule, class, func(_ *access.Call, l access.Logset) error { return fn(l) }, nil)
}

// change is use for a call that the audit trail shows with its settings.
func (r *request) change(settings any, fn func(access.Logset) error) error {
	return r.useCall(access.Admin, access.ControlClass, func(call *access.Call, l access.Logset) error {
		call.Settings = settings
		return fn(l)
	}, nil)
}

// useCall waits out a quota, as Kafka does, and then tries again. sent, if given, says what the reply holds of records, and keeps
// the call open until that has been sent.
func (r *request) useCall(rule access.Rule, class access.Class, fn func(*access.Call, access.Logset) error, sent *access.Sent) error {
	for {
		err := r.try(rule, class, fn, sent)
		refusal, is := errors.AsType[*api.Error](err)
		if !is || refusal.Code != api.RateLimited || time.Since(r.began) >= maxThrottle {
			return r.note(err)
		}
		pause := min(max(refusal.RetryAfter, 50*time.Millisecond), maxThrottle-time.Since(r.began))
		r.mu.Lock()
		r.throttled = max(r.throttled, pause)
		r.mu.Unlock()
		if err := task.Sleep(r.ctx, pause); err != nil {
			return r.note(err)
		}
	}
}

func (r *request) try(rule access.Rule, class access.Class, fn func(*access.Call, access.Logset) error, sent *access.Sent) (err error) {
	call := r.newCall()
	defer func() {
		if err != nil || sent == nil {
			call.End(access.Sent{}, err)
			return
		}
		call.ReleaseTurn()
		r.atEnd(func(sendErr error) { call.End(*sent, sendErr) })
	}()
	if err := call.Admit(r.conn.caller, rule, class); err != nil {
		return err
	}
	logset, err := call.Logset(r.conn.region, r.conn.logset)
	if err != nil {
		return err
	}
	return fn(call, logset)
}

// note keeps the first failure for the log. A key that no longer works ends the connection, and the next one is told why.
func (r *request) note(err error) error {
	if err == nil || errors.Is(err, groupstate.ErrRejoin) {
		return err
	}
	if slices.Contains([]api.Code{api.Unauthenticated, api.TenantSuspended, api.NetworkDenied}, api.CodeOf(err)) {
		r.conn.closing.Store(true)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure = cmp.Or(r.failure, err)
	return err
}

// observe counts the request with the status that the native API would have given, and logs it. Many of Kafka's errors have no
// message, so the log is where an operator finds the cause.
func (r *request) observe(received, sent int) {
	cfg := &r.conn.server.cfg
	status, level := http.StatusOK, slog.LevelDebug
	var refusal api.Code
	if r.failure != nil {
		refusal = publicError(r.failure).Code
		status, level = refusal.Status(), slog.LevelInfo
	}
	if status >= http.StatusInternalServerError {
		level = slog.LevelWarn
	}
	if cfg.Metrics != nil {
		cfg.Metrics.Observe(metrics.Request{
			Network: cfg.Network, Method: "KAFKA", Route: r.key.Name(), Status: status, Took: time.Since(r.began),
			Received: int64(received), Sent: int64(sent),
		})
	}
	if caller := r.conn.caller; caller != nil && cfg.Metrics != nil {
		cfg.Metrics.ObserveTenant(metrics.TenantCall{Tenant: caller.Tenant.Name, Received: int64(received), Sent: int64(sent), Refusal: refusal})
	}
	if !cfg.Log.Enabled(r.ctx, level) {
		return
	}
	attrs := []any{"request_id", r.id, "call", r.key.Name(), "client_id", api.Clip(r.clientID), "remote", r.conn.address.String(), "status", status}
	if caller := r.conn.caller; caller != nil {
		attrs = append(attrs, "tenant", caller.Tenant.Name, "key_id", caller.KeyID)
	}
	if r.failure != nil {
		attrs = append(attrs, "error", r.failure.Error())
	}
	cfg.Log.Log(r.ctx, level, "Kafka request", attrs...)
}
