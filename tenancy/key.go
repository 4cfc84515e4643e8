package tenancy

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/catalog"
)

// key is a credential as stored. Its parent is its tenant, and its catalog name is its id.
type key struct {
	catalog.Entry
	Scopes []api.Scope `json:"scopes"`
	Sealed []byte      `json:"sealed"`
}

func (k *key) owner() string { return k.Parent + "/" + k.ID }

// newKey makes a key of letters, digits and underscores, which needs no quoting in a shell, a URL or a header.
func (s *Service) newKey(tenantID string, scopes ...api.Scope) (*key, api.Key) {
	shown := api.Key{ID: "wk_" + strings.ToLower(rand.Text()[:20]), Secret: "ws_" + strings.ToLower(rand.Text())}
	k := &key{Entry: catalog.NewEntry(tenantID, shown.ID), Scopes: scopes}
	k.ID = shown.ID
	k.Sealed = s.vault.seal(shown.Secret, k.owner())
	return k, shown
}

// Caller is a tenant acting through one of its keys.
type Caller struct {
	Tenant *Tenant
	KeyID  string
	scopes []api.Scope
}

// Can reports whether the key has one of the scopes. An admin key has them all.
func (c *Caller) Can(scopes ...api.Scope) bool {
	return slices.ContainsFunc(c.scopes, func(held api.Scope) bool {
		return held == api.ScopeAdmin || slices.Contains(scopes, held)
	})
}

// Authenticate finds whose key this is. An unknown id and a wrong secret get the same error, and the time taken tells
// nothing of the secret.
func (s *Service) Authenticate(ctx context.Context, given api.Key) (*Caller, error) {
	var tenant *Tenant
	k, err := catalog.Find(ctx, s.catalog, func() *key {
		k := s.keys.Get(given.ID)
		if k == nil {
			return nil
		}
		if tenant = s.tenants.Get(k.Parent); tenant == nil {
			return nil
		}
		return k
	})
	if err != nil {
		return nil, err
	}
	if k != nil {
		secret, err := s.vault.open(k.Sealed, k.owner())
		if err != nil {
			return nil, err
		}
		if subtle.ConstantTimeCompare(secret, []byte(given.Secret)) == 1 {
			return &Caller{Tenant: tenant, KeyID: k.ID, scopes: k.Scopes}, nil
		}
	}
	return nil, api.Errorf(api.Unauthenticated, "the key is unknown or its secret is wrong; check both parts of ID:SECRET")
}

// adminKey returns the tenant's oldest admin key, in clear.
func (s *Service) adminKey(t *Tenant) (api.Key, error) {
	var oldest *key
	for _, k := range s.keys.Children(t.ID) {
		if slices.Contains(k.Scopes, api.ScopeAdmin) && (oldest == nil || k.CreatedAt < oldest.CreatedAt) {
			oldest = k
		}
	}
	if oldest == nil {
		return api.Key{}, api.Errorf(api.NotFound, "tenant %q has no admin key", t.Name)
	}
	secret, err := s.vault.open(oldest.Sealed, oldest.owner())
	return api.Key{ID: oldest.ID, Secret: string(secret)}, err
}
