package kafka

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/topics"
)

const plain = "PLAIN"

var mechanisms = []string{plain, "SCRAM-SHA-256", "SCRAM-SHA-512"}

// signIn is a SASL exchange under way.
type signIn struct {
	mechanism string
	raw       bool   // its tokens come in frames of their own, as after version 0 of the handshake
	scram     *scram // once its first message has come
}

func saslHandshake(r *request, request *kmsg.SASLHandshakeRequest, reply *kmsg.SASLHandshakeResponse) {
	reply.SupportedMechanisms = mechanisms
	switch {
	case r.conn.caller != nil || r.conn.sasl != nil:
		reply.ErrorCode = kerr.IllegalSaslState.Code
	case !slices.Contains(mechanisms, request.Mechanism):
		reply.ErrorCode = kerr.UnsupportedSaslMechanism.Code
	default:
		r.conn.sasl = &signIn{mechanism: request.Mechanism, raw: request.Version == 0}
	}
}

func saslAuthenticate(r *request, request *kmsg.SASLAuthenticateRequest, reply *kmsg.SASLAuthenticateResponse) {
	if r.conn.sasl == nil {
		reply.ErrorCode = kerr.IllegalSaslState.Code
		return
	}
	var err error
	reply.SASLAuthBytes, err = r.takeToken(request.SASLAuthBytes)
	if err == nil {
		return
	}
	r.conn.closing.Store(true)
	reply.ErrorCode, reply.ErrorMessage = kerr.SaslAuthenticationFailed.Code, messageOf(r.note(err))
	// Clients give up for good when signing in fails, and connect again when the connection is only closed.
	r.silent = publicError(err).Retryable
}

// answerRawToken has no way to give an error but to close the connection.
func (c *conn) answerRawToken(r *request, token []byte) error {
	r.key = kmsg.SASLAuthenticate
	answer, err := r.takeToken(token)
	r.failure = err
	r.observe(len(token), len(answer))
	if err != nil {
		return err
	}
	return c.send(append(kbin.AppendInt32(nil, int32(len(answer))), answer...))
}

// takeToken takes one step of the exchange.
func (r *request) takeToken(token []byte) (answer []byte, err error) {
	s, service := r.conn.sasl, r.conn.server.cfg.Access
	switch {
	case s.mechanism == plain:
		user, secret, err := parsePlain(string(token))
		if err != nil {
			return nil, err
		}
		return []byte{}, r.enter(user, func(keyID string) (*access.Caller, error) {
			return service.Authenticate(r.ctx, api.Key{ID: keyID, Secret: secret})
		})
	case s.scram == nil:
		s.scram, answer, err = beginScram(s.mechanism, string(token))
		return answer, err
	}
	err = r.enter(s.scram.user, func(keyID string) (*access.Caller, error) {
		wrong := api.Errorf(api.Unauthenticated, "the key is unknown or revoked, or its secret is wrong")
		caller, err := service.Verify(r.ctx, keyID, func(secret []byte) error {
			var proved bool
			answer, proved = s.scram.finish(string(token), secret)
			if !proved {
				return wrong
			}
			return nil
		})
		if errors.Is(err, access.ErrUnknownKey) {
			err = wrong
		}
		return caller, err
	})
	if err != nil {
		return nil, err
	}
	return answer, nil
}

// parsePlain reads the one token of PLAIN (RFC 4616).
func parsePlain(token string) (user, secret string, err error) {
	parts := strings.Split(token, "\x00")
	if len(parts) != 3 || parts[0] != "" && parts[0] != parts[1] {
		return "", "", api.Errorf(api.Unauthenticated, "the token of PLAIN is malformed, or asks to act as another user")
	}
	return parts[1], parts[2], nil
}

// userName is [[REGION/]LOGSET/]KEY-ID. A part that was left out is empty.
type userName struct{ region, logset, keyID string }

func parseUserName(user string) (userName, error) {
	parts := strings.Split(user, "/")
	if len(parts) > 3 || strings.Contains(user, ":") {
		return userName{}, api.Errorf(api.Unauthenticated, "give [[REGION/]LOGSET/]KEY-ID as the user, and the key's secret as the password")
	}
	slices.Reverse(parts)
	parts = append(parts, "", "")
	return userName{keyID: parts[0], logset: parts[1], region: parts[2]}, nil
}

// enter signs the connection in as that user, if the key is proved and may use that logset from here.
func (r *request) enter(user string, prove func(keyID string) (*access.Caller, error)) error {
	c := r.conn
	name, err := parseUserName(user)
	if err != nil {
		return err
	}
	caller, err := prove(name.keyID)
	if err != nil {
		return err
	}
	c.caller, c.logset, c.region = caller, cmp.Or(name.logset, topics.DefaultLogset), name.region
	for _, region := range c.server.cfg.Access.Regions() {
		if c.region == "" && caller.Tenant.Reaches(region.Name) {
			c.region = region.Name
		}
	}
	if err := r.try(access.AnyKey, access.LeaseClass, func(*access.Call, access.Logset) error { return nil }, nil); err != nil {
		c.caller = nil
		return err
	}
	c.sasl = nil
	c.signedIn.Store(true)
	return nil
}
