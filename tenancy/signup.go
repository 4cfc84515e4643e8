package tenancy

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/catalog"
)

// signUpWindow is how long a creation can be repeated.
const signUpWindow = 24 * time.Hour

// signUp is what tells a repeat of a tenant's creation.
type signUp struct {
	Key      string `json:"key"`      // the digest of its Idempotency-Key
	Settings string `json:"settings"` // the digest of its body
	KeyID    string `json:"key_id"`   // of the tenant's first key
}

// Create makes a tenant and its first key, an admin key.
func (s *Service) Create(ctx context.Context, settings api.TenantSettings) (api.NewTenant, error) {
	// The plan may have been defined through another gateway.
	if err := cmp.Or(s.catalog.Sync(ctx), s.checkUpgraded(ctx, settings)); err != nil {
		return api.NewTenant{}, err
	}
	t := &Tenant{Entry: catalog.NewEntry("", settings.Name)}
	if err := s.apply(t, settings); err != nil {
		return api.NewTenant{}, err
	}
	k := &key{Scopes: []api.Scope{api.ScopeAdmin}}
	shown := s.issue(t.ID, k)
	if settings.IdempotencyKey != "" {
		body, err := json.Marshal(settings)
		if err != nil {
			return api.NewTenant{}, err
		}
		t.SignUp = &signUp{Key: digestOf(settings.IdempotencyKey), Settings: digestOf(string(body)), KeyID: k.ID}
	}
	first, err := s.storeNew(ctx, t, k)
	if first != nil {
		return s.repeatSignUp(t, first)
	}
	if err != nil {
		return api.NewTenant{}, err
	}
	return api.NewTenant{Tenant: s.View(t), Key: shown}, nil
}

// storeNew stores a tenant with its key, or returns the one that the same sign-up has made already.
func (s *Service) storeNew(ctx context.Context, t *Tenant, k *key) (first *Tenant, err error) {
	// The key goes first. A key without its tenant opens nothing, whereas a crash between the writes in the other
	// order would leave a tenant that nobody can enter.
	for _, write := range []catalog.Write{s.keys.Put(k), s.tenants.Put(t)} {
		err := s.catalog.Change(ctx, func() (catalog.Write, error) {
			if s.tenants.Get(t.ID) != nil { // A try that seemed to fail was stored.
				return catalog.Write{}, nil
			}
			first = s.signedUp(t.SignUp)
			if first != nil {
				return catalog.Write{}, nil
			}
			return write, cmp.Or(s.tenants.Free("", t.Name), s.checkPlanExists(cmp.Or(t.Plan, defaultPlan)))
		})
		if err != nil || first != nil {
			s.dropOrphan(ctx, k)
			return first, err
		}
	}
	return nil, nil
}

func (s *Service) signedUp(repeat *signUp) *Tenant {
	if repeat == nil {
		return nil
	}
	for _, t := range s.tenants.Unsorted("") {
		if t.SignUp != nil && t.SignUp.Key == repeat.Key && record.Now().Sub(t.CreatedAt) < signUpWindow {
			return t
		}
	}
	return nil
}

// repeatSignUp makes the first reply again from the repeat's settings, since the tenant may have been changed meanwhile.
func (s *Service) repeatSignUp(repeat, first *Tenant) (api.NewTenant, error) {
	if repeat.SignUp.Settings != first.SignUp.Settings {
		return api.NewTenant{}, api.Errorf(api.Conflict, "this Idempotency-Key has made tenant %q, with other settings; use a new one", first.Name)
	}
	k := s.keys.Get(first.SignUp.KeyID)
	if k == nil {
		return api.NewTenant{}, api.Errorf(api.AlreadyExists, "tenant %q has been made, and its first key revoked since; create another", first.Name)
	}
	secret, err := s.vault.open(k.Sealed, k.owner())
	repeat.Entry = first.Entry
	return api.NewTenant{Tenant: s.View(repeat), Key: api.Key{ID: k.ID, Secret: string(secret)}}, err
}

// dropOrphan removes a key whose tenant was never stored. One that stays behind is harmless.
func (s *Service) dropOrphan(ctx context.Context, k *key) {
	_ = s.catalog.Change(ctx, func() (catalog.Write, error) {
		if s.keys.Get(k.ID) == nil || s.tenants.Get(k.Parent) != nil {
			return catalog.Write{}, nil
		}
		return s.keys.Delete(k.ID), nil
	})
}

// Ensure returns the named tenant with its oldest admin key, and creates it, for every region, if there is none. It
// reveals a stored secret, so it is for the process's own use and no route leads to it.
func (s *Service) Ensure(ctx context.Context, name string) (api.NewTenant, error) {
	created, err := s.Create(ctx, api.TenantSettings{Name: name})
	if api.CodeOf(err) != api.AlreadyExists {
		return created, err
	}
	t := s.tenants.Child("", name)
	if t == nil {
		return api.NewTenant{}, s.tenants.Missing(name)
	}
	shown, err := s.adminKey(ctx, t)
	return api.NewTenant{Tenant: s.View(t), Key: shown}, err
}
