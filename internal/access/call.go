package access

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/limit/fair"
	"github.com/weir/weir/regions"
)

// Rule says who may make a call. The zero Rule admits nobody.
type Rule struct {
	Scopes     []api.Scope // a tenant's key needs one of these; an admin key has them all
	AllLogsets bool        // and must not be limited to some logsets
	Operator   bool        // the operator may too, on the internal network
	Viewer     bool        // and so may one whose role is viewer
}

// The rules of the calls on logsets, topics and groups.
var (
	Admin   = Rule{Scopes: []api.Scope{api.ScopeAdmin}}
	Write   = Rule{Scopes: []api.Scope{api.ScopeWrite}}
	Consume = Rule{Scopes: []api.Scope{api.ScopeConsume}}
	Watch   = Rule{Scopes: []api.Scope{api.ScopeConsume, api.ScopeView}}
	AnyKey  = Rule{Scopes: []api.Scope{api.ScopeWrite, api.ScopeConsume, api.ScopeView}}
)

var errNotAdmitted = errors.New("access: the call has not been admitted, or has ended")

// Request is what a protocol knows of a call. It may fill in the last four fields as it decodes.
type Request struct {
	ID         string
	Began      time.Time
	Network    Network
	Address    netip.Addr // of the client
	HostRegion string     // the region that the client's name for this server implies, if any

	// A Frequent call works from this gateway's copy of the catalog. Any other first catches up with other gateways.
	Frequent bool
	// How the audit trail shows the call, if it changes something. An empty Resource stands for the logset.
	Action, Resource string
	Settings         any
}

// Call is one request's way through the checks. It is not for concurrent use.
type Call struct {
	Request
	ctx      context.Context
	service  *Service
	caller   *Caller
	operator *api.Operator
	admitted bool // from a tenant's Admit until End
	account  account
	tickets  []*admit.Ticket // held until End
	turn     *fair.Turn      // nil if it needs none
	stream   *streamKey      // if it counts as an open stream
}

// NewCall starts a call, which can reach nothing until it is admitted. It must End.
func (s *Service) NewCall(ctx context.Context, request Request) *Call {
	return &Call{Request: request, ctx: ctx, service: s}
}

// Caller returns who was presented to Admit, or nil.
func (c *Call) Caller() *Caller { return c.caller }

// IsOperator reports whether AdmitOperator was given an operator's token.
func (c *Call) IsOperator() bool { return c.operator != nil }

// Operator returns that operator, or nil.
func (c *Call) Operator() *api.Operator { return c.operator }

// Admit checks a tenant's key as it stands now, its network and its scope, and counts the call against its class's bound.
func (c *Call) Admit(caller *Caller, rule Rule, class Class) error {
	if c.caller != nil {
		return errors.New("access: a call is admitted only once")
	}
	c.caller = caller
	if err := c.checkKey(); err != nil {
		return err
	}
	if err := c.checkRule(rule); err != nil {
		return err
	}
	if err := c.openAccount(class); err != nil {
		return err
	}
	c.admitted = true
	c.openTurn()
	return nil
}

// AdmitOperator reports whether token is the operator's, and then applies the rule. The operator reaches no region.
func (c *Call) AdmitOperator(token string, rule Rule) (isOperator bool, err error) {
	// On the public network the token is not even compared, so it cannot be guessed from there.
	if c.Network != regions.Internal {
		return false, nil
	}
	c.operator, err = c.service.tenancy.FindOperator(c.ctx, token)
	switch {
	case c.operator == nil:
		return false, err
	case !rule.Operator:
		return true, api.Errorf(api.Forbidden, "the operator's token reaches no tenant's resources; send the tenant's key")
	case c.operator.Role != api.RoleAdmin && !rule.Viewer:
		return true, api.Errorf(api.Forbidden, "operator %q is a viewer, and this call needs an admin", c.operator.Name)
	}
	return true, nil
}

// Require fails unless the call is admitted and its key meets the rule. A protocol needs it only to refuse early.
func (c *Call) Require(rule Rule) error {
	if !c.admitted {
		return errNotAdmitted
	}
	return c.checkRule(rule)
}

// Sent describes a reply as it crossed the wire.
type Sent struct {
	Bytes  int64
	Frames bool // its records were stored frames, passed on unopened
}

// End frees the call's room at the gates, and charges for the records in its reply. failure is nil if all was sent.
func (c *Call) End(sent Sent, failure error) {
	c.EndPage(sent, failure)
	c.closeStream()
	if c.admitted {
		c.admitted = false
		c.service.bounds[c.account.class].Leave(c.tenantID(), c.account.metered)
	}
}

// EndPage is End for one part of a stream. The call goes on, and its next records count as a new request.
func (c *Call) EndPage(sent Sent, failure error) {
	c.turn.Release()
	for _, ticket := range c.tickets {
		ticket.Leave()
	}
	c.tickets = nil
	if c.admitted {
		c.chargeReply(sent, failure)
		c.account.chunks, c.account.counted = nil, false
		c.account.quotas = c.service.tenancy.Quotas(c.tenantID())
	}
}

// checkKey fails if the key has been revoked, or its tenant's policy now bars the call. That binds only the public network.
func (c *Call) checkKey() error {
	caller, err := c.service.tenancy.Recheck(c.caller)
	if err != nil {
		return err
	}
	c.caller = caller
	if c.Network == regions.Internal {
		return nil
	}
	return caller.Tenant.CheckPublic(c.Address)
}

func (c *Call) checkRule(rule Rule) error {
	switch {
	case len(rule.Scopes) == 0:
		return api.Errorf(api.Forbidden, "only the operator may make this call; send the operator's token")
	case !c.caller.Can(rule.Scopes...):
		return api.Errorf(api.Forbidden, "key %s lacks the scope for this call; use one with %v", c.caller.KeyID, rule.Scopes)
	case rule.AllLogsets && (c.caller.Limited() || c.caller.Narrowed()):
		return api.Errorf(api.Forbidden, "key %s is limited to some logsets, topics or groups, and this call covers all; "+
			"use one with no limit", c.caller.KeyID)
	}
	return nil
}

func (c *Call) tenantID() string { return c.caller.Tenant.ID }
