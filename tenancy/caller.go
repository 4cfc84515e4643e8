package tenancy

import (
	"context"
	"crypto/subtle"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
)

// Caller is a tenant acting through one of its keys.
type Caller struct {
	Tenant *Tenant
	KeyID  string
	key    *key
}

// Can reports whether the key has one of the scopes. An admin key has them all.
func (c *Caller) Can(scopes ...api.Scope) bool {
	return slices.ContainsFunc(c.key.Scopes, func(held api.Scope) bool {
		return held == api.ScopeAdmin || slices.Contains(scopes, held)
	})
}

// Limited reports whether the key reaches only some of its tenant's logsets.
func (c *Caller) Limited() bool { return len(c.key.Logsets) > 0 }

// Narrowed reports whether the key reaches only some of a logset's topics or groups.
func (c *Caller) Narrowed() bool { return len(c.key.Topics)+len(c.key.Groups) > 0 }

// ReachesTopic reports whether the key may use a topic of that name.
func (c *Caller) ReachesTopic(name string) bool { return c.key.Topics.match(name) }

// ReachesGroup reports whether the key may use a group of that name.
func (c *Caller) ReachesGroup(name string) bool { return c.key.Groups.match(name) }

// Describe gives the caller's key, without its secret.
func (c *Caller) Describe() api.KeyInfo {
	info := c.key.view()
	info.Tenant = c.Tenant.Name
	return info
}

// ReachesLogset reports whether the key may use a logset that goes by any of refs.
func (c *Caller) ReachesLogset(refs ...string) bool {
	return !c.Limited() || slices.ContainsFunc(refs, func(ref string) bool { return slices.Contains(c.key.Logsets, ref) })
}

// Authenticate finds whose key this is. An unknown id and a wrong secret get the same error, and the time taken tells
// nothing of the secret. Only the secret's holder learns of an expiry or a suspension.
func (s *Service) Authenticate(ctx context.Context, given api.Key) (*Caller, error) {
	k, err := s.findKey(ctx, given.ID)
	if err != nil {
		return nil, err
	}
	if k != nil {
		secret, err := s.vault.open(k.Sealed, k.owner())
		if err != nil {
			return nil, err
		}
		if subtle.ConstantTimeCompare(secret, []byte(given.Secret)) == 1 {
			return s.admit(k)
		}
	}
	return nil, api.Errorf(api.Unauthenticated, "the key is unknown or revoked, or its secret is wrong; check both parts of ID:SECRET")
}

// findKey returns nil if no key has that id. It needs the control store only for an id that it has never seen.
func (s *Service) findKey(ctx context.Context, id string) (*key, error) {
	if s.keys.Deleted(id) {
		return nil, nil
	}
	return catalog.Find(ctx, s.catalog, func() *key {
		if k := s.keys.Get(id); k != nil && s.tenants.Get(k.Parent) != nil {
			return k
		}
		return nil
	})
}

// Recheck returns the caller as it stands now, for a call that has waited since it was authenticated.
func (s *Service) Recheck(c *Caller) (*Caller, error) { return s.admit(c.key) }

func (s *Service) admit(k *key) (*Caller, error) {
	t := s.live(k.Parent)
	switch {
	case t == nil || s.keys.Get(k.ID) == nil:
		return nil, api.Errorf(api.Unauthenticated, "key %s has been revoked; use another", k.ID)
	case k.expired():
		return nil, api.Errorf(api.Unauthenticated, "key %s expired at %s; use another",
			k.ID, time.UnixMilli(int64(k.ExpiresAt)).UTC().Format(time.RFC3339))
	case t.Suspended:
		return nil, api.Errorf(api.TenantSuspended, "tenant %q is suspended; ask the operator", t.Name)
	}
	return &Caller{Tenant: t, KeyID: k.ID, key: k}, nil
}
