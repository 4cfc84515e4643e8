package tenancy

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
)

const (
	operatorPrefix = "wo_"
	maxOperators   = 1000
)

// operator is a named operator as stored. Its id is the digest of its token, which is random and so needs no salt.
type operator struct {
	catalog.Entry
	Role api.Role `json:"role"`
}

func (o *operator) view() api.Operator {
	return api.Operator{Name: o.Name, Role: o.Role, CreatedAt: o.CreatedAt}
}

func digestOf(text string) string {
	digest := sha256.Sum256([]byte(text))
	return hex.EncodeToString(digest[:])
}

// IsOperator reports, in constant time, whether token is the deployment's own operator token.
func (s *Service) IsOperator(token string) bool {
	digest := sha256.Sum256([]byte(token))
	matches := 0
	for _, root := range s.rootTokens {
		matches |= subtle.ConstantTimeCompare(digest[:], root[:])
	}
	return matches == 1
}

// FindOperator returns whose token it is, or nil. The deployment's own is that of an admin with no name.
func (s *Service) FindOperator(ctx context.Context, token string) (*api.Operator, error) {
	if s.IsOperator(token) {
		return &api.Operator{Role: api.RoleAdmin}, nil
	}
	if !strings.HasPrefix(token, operatorPrefix) {
		return nil, nil
	}
	id := digestOf(token)
	found, err := catalog.Find(ctx, s.catalog, func() *operator { return s.operators.Get(id) })
	if found == nil {
		return nil, err
	}
	return new(found.view()), nil
}

// CreateOperator returns the token, which is stored only as its digest.
func (s *Service) CreateOperator(ctx context.Context, settings api.OperatorSettings) (api.Operator, error) {
	if settings.Role != api.RoleAdmin && settings.Role != api.RoleViewer {
		return api.Operator{}, api.Errorf(api.InvalidArgument, "role is %q; give admin or viewer", api.Clip(string(settings.Role)))
	}
	if err := s.requireUpgrade(ctx, "named operators"); err != nil {
		return api.Operator{}, err
	}
	token := operatorPrefix + strings.ToLower(rand.Text()+rand.Text())
	o := &operator{Entry: catalog.NewEntry("", settings.Name), Role: settings.Role}
	o.ID = digestOf(token)
	err := s.catalog.Change(ctx, func() (catalog.Write, error) {
		switch {
		case s.operators.Get(o.ID) != nil: // A try that seemed to fail was stored.
			return catalog.Write{}, nil
		case s.operators.Len() >= maxOperators:
			return catalog.Write{}, api.Errorf(api.QuotaExceeded, "there are %d operators, the most allowed; delete unused ones", maxOperators)
		}
		return s.operators.Put(o), s.operators.Free("", o.Name)
	})
	if err != nil {
		return api.Operator{}, err
	}
	shown := o.view()
	shown.Token = token
	return shown, nil
}

// Operators lists the named operators.
func (s *Service) Operators(ctx context.Context) (api.OperatorList, error) {
	list := api.OperatorList{Operators: []api.Operator{}}
	if err := s.catalog.Sync(ctx); err != nil {
		return list, err
	}
	for _, o := range s.operators.All() {
		list.Operators = append(list.Operators, o.view())
	}
	return list, nil
}

// DeleteOperator ends an operator's token.
func (s *Service) DeleteOperator(ctx context.Context, name string) error {
	tried := false
	return s.catalog.Change(ctx, func() (catalog.Write, error) {
		o := s.operators.Child("", name)
		switch {
		case o == nil && tried:
			return catalog.Write{}, nil
		case o == nil:
			return catalog.Write{}, s.operators.Missing(name)
		}
		tried = true
		return s.operators.Delete(o.ID), nil
	})
}
