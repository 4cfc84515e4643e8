package tenancy

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/catalog"
)

const (
	maxKeys       = 1000 // of a tenant, expired ones included
	maxKeyLogsets = 100
)

var scopes = []api.Scope{api.ScopeAdmin, api.ScopeWrite, api.ScopeConsume, api.ScopeView}

// key is a credential as stored, and never changes. Its parent is its tenant, and its catalog name is its id.
type key struct {
	catalog.Entry
	Label     string        `json:"label,omitempty"`
	Scopes    []api.Scope   `json:"scopes"`
	Logsets   []string      `json:"logsets,omitempty"` // names or ids; none means all
	Topics    patterns      `json:"topics,omitempty"`
	Groups    patterns      `json:"groups,omitempty"`
	ExpiresAt record.Millis `json:"expires_at,omitempty"`
	Sealed    []byte        `json:"sealed"`
}

func (k *key) owner() string { return k.Parent + "/" + k.ID }

func (k *key) expired() bool { return k.ExpiresAt != 0 && k.ExpiresAt <= record.Now() }

func (k *key) view() api.KeyInfo {
	return api.KeyInfo{
		ID: k.ID, Name: k.Label, Scopes: k.Scopes, Logsets: k.Logsets, Topics: k.Topics, Groups: k.Groups,
		ExpiresAt: k.ExpiresAt, CreatedAt: k.CreatedAt,
	}
}

// issue gives k its id and secret, of letters, digits and underscores, which need no quoting in a shell, a URL or a header.
func (s *Service) issue(tenantID string, k *key) api.Key {
	shown := api.Key{ID: "wk_" + strings.ToLower(rand.Text()[:20]), Secret: "ws_" + strings.ToLower(rand.Text())}
	k.Entry = catalog.NewEntry(tenantID, shown.ID)
	k.ID = shown.ID
	k.Sealed = s.vault.seal(shown.Secret, k.owner())
	return shown
}

// CreateKey makes a key with no more reach than by's. Here and below, a nil by is the operator.
func (s *Service) CreateKey(ctx context.Context, tenantID string, by *Caller, settings api.KeySettings) (api.KeyInfo, error) {
	k, err := parseKey(settings)
	if err == nil && len(k.Topics)+len(k.Groups) > 0 {
		err = s.requireUpgrade(ctx, "a key's topics and groups")
	}
	if err != nil {
		return api.KeyInfo{}, err
	}
	shown := s.issue(tenantID, k)
	err = s.catalog.Change(ctx, func() (catalog.Write, error) {
		switch {
		case s.keys.Get(k.ID) != nil: // A try that seemed to fail was stored.
			return catalog.Write{}, nil
		case s.live(tenantID) == nil:
			return catalog.Write{}, s.tenants.Missing(tenantID)
		case len(s.keys.Children(tenantID)) >= maxKeys:
			return catalog.Write{}, api.Errorf(api.QuotaExceeded, "the tenant has %d keys, the most allowed; revoke expired or unused ones", maxKeys)
		}
		return s.keys.Put(k), s.checkMinter(by, k)
	})
	if err != nil {
		return api.KeyInfo{}, err
	}
	info := k.view()
	info.Secret = shown.Secret
	return info, nil
}

// checkMinter runs within the change, so a key that was revoked on another gateway cannot leave a successor.
func (s *Service) checkMinter(by *Caller, k *key) error {
	if by == nil {
		return nil
	}
	if _, err := s.Recheck(by); err != nil {
		return err
	}
	switch own := by.key; {
	case !by.Can(api.ScopeAdmin):
		return api.Errorf(api.Forbidden, "key %s cannot create keys; use one with the admin scope", own.ID)
	case !by.covers(k):
		return api.Errorf(api.Forbidden, "key %s cannot create one that reaches further; give %s", own.ID, own.limits())
	case own.ExpiresAt != 0 && (k.ExpiresAt == 0 || k.ExpiresAt > own.ExpiresAt):
		return api.Errorf(api.Forbidden, "key %s cannot create one that outlives it; give an expires_at of %d or earlier", own.ID, own.ExpiresAt)
	}
	return nil
}

// limits says what a key's successors must keep to.
func (k *key) limits() string {
	var limits []string
	for field, list := range map[string][]string{"logsets": k.Logsets, "topics": k.Topics, "groups": k.Groups} {
		if len(list) > 0 {
			limits = append(limits, field+" from among "+strings.Join(list, ", "))
		}
	}
	slices.Sort(limits)
	return strings.Join(limits, "; ")
}

// covers reports whether the caller reaches all that k does.
func (c *Caller) covers(k *key) bool {
	if c == nil {
		return true
	}
	logsets := !c.Limited() || len(k.Logsets) > 0 && !slices.ContainsFunc(k.Logsets, func(ref string) bool { return !c.ReachesLogset(ref) })
	return logsets && c.key.Topics.cover(k.Topics) && c.key.Groups.cover(k.Groups)
}

func parseKey(given api.KeySettings) (k *key, err error) {
	if given.Name != "" {
		if err := api.CheckName("name", given.Name); err != nil {
			return nil, err
		}
	}
	if len(given.Scopes) == 0 {
		return nil, api.Errorf(api.InvalidArgument, "scopes is required; give one or more of %v", scopes)
	}
	for _, scope := range given.Scopes {
		if !slices.Contains(scopes, scope) {
			return nil, api.Errorf(api.InvalidArgument, "scopes holds %q; choose from %v", api.Clip(string(scope)), scopes)
		}
	}
	if n := len(given.Logsets); given.Logsets != nil && (n == 0 || n > maxKeyLogsets) {
		return nil, api.Errorf(api.InvalidArgument, "logsets has %d items; give 1 to %d, or leave it out to allow all", n, maxKeyLogsets)
	}
	for _, ref := range given.Logsets {
		if err := api.CheckName("an item of logsets", ref); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(patterns(given.Topics).check("topics"), patterns(given.Groups).check("groups")); err != nil {
		return nil, err
	}
	k = &key{
		Label: given.Name, Scopes: distinct(given.Scopes), Logsets: distinct(given.Logsets),
		Topics: distinct(given.Topics), Groups: distinct(given.Groups),
	}
	if given.ExpiresAt != "" {
		k.ExpiresAt, err = given.ExpiresAt.Time("expires_at")
		if err != nil {
			return nil, err
		}
		if k.ExpiresAt <= record.Now() {
			return nil, api.Errorf(api.InvalidArgument, "expires_at has passed; give a time in the future, or leave it out")
		}
	}
	return k, nil
}

// distinct drops repeats, and keeps the order.
func distinct[T comparable](items []T) (kept []T) {
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Keys returns a page of the tenant's keys, by id, without those that reach logsets which by does not.
func (s *Service) Keys(ctx context.Context, tenantID string, by *Caller, page api.Page) (api.KeyList, error) {
	if err := s.catalog.Sync(ctx); err != nil {
		return api.KeyList{}, err
	}
	list := api.KeyList{Keys: []api.KeyInfo{}}
	for _, k := range s.keys.Children(tenantID) {
		if k.ID <= page.After || !by.covers(k) {
			continue
		}
		if len(list.Keys) == page.Limit {
			list.Next = list.Keys[page.Limit-1].ID
			break
		}
		list.Keys = append(list.Keys, k.view())
	}
	return list, nil
}

// Revoke removes a key, with its secret.
func (s *Service) Revoke(ctx context.Context, tenantID string, by *Caller, keyID string) error {
	tried := false
	return s.catalog.Change(ctx, func() (catalog.Write, error) {
		k := s.keys.Child(tenantID, keyID)
		switch {
		case k == nil && tried:
			return catalog.Write{}, nil
		case k == nil:
			id, _, _ := strings.Cut(keyID, ":") // Whoever pastes ID:SECRET should not find the secret in the error.
			return catalog.Write{}, api.Errorf(api.NotFound, "key %q does not exist; give an id, alone, from the list of keys", api.Clip(id))
		case !by.covers(k):
			return catalog.Write{}, api.Errorf(api.Forbidden,
				"key %s cannot revoke one that reaches other logsets, topics or groups; use a key with no limit", by.KeyID)
		}
		tried = true
		return s.keys.Delete(k.ID), nil
	})
}

// adminKey returns, in clear, the tenant's oldest admin key that has no limits. If all were revoked, it makes one.
func (s *Service) adminKey(ctx context.Context, t *Tenant) (api.Key, error) {
	var oldest *key
	for _, k := range s.keys.Children(t.ID) {
		unlimited := slices.Contains(k.Scopes, api.ScopeAdmin) && k.limits() == "" && k.ExpiresAt == 0
		if unlimited && (oldest == nil || k.CreatedAt < oldest.CreatedAt) {
			oldest = k
		}
	}
	if oldest == nil {
		made, err := s.CreateKey(ctx, t.ID, nil, api.KeySettings{Scopes: []api.Scope{api.ScopeAdmin}})
		return api.Key{ID: made.ID, Secret: made.Secret}, err
	}
	secret, err := s.vault.open(oldest.Sealed, oldest.owner())
	return api.Key{ID: oldest.ID, Secret: string(secret)}, err
}
