package tenancy

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/api"
)

// ErrUnknownKey is the cause of Verify's refusal of an id that names no key.
var ErrUnknownKey = errors.New("no key has that id")

// Verify is Authenticate for a request that is signed with its key's secret and does not carry it. signed is given
// the secret, must not keep it, and fails unless the signature was made with it.
func (s *Service) Verify(ctx context.Context, keyID string, signed func(secret []byte) error) (*Caller, error) {
	k, err := s.findKey(ctx, keyID)
	if err != nil {
		return nil, err
	}
	if k == nil {
		return nil, api.Errorf(api.Unauthenticated, "no key has the id %q; check the SecretId", api.Clip(keyID)).Because(ErrUnknownKey)
	}
	secret, err := s.vault.open(k.Sealed, k.owner())
	if err != nil {
		return nil, err
	}
	if err := signed(secret); err != nil {
		return nil, err
	}
	// Every rule about a key and its tenant thus holds for both ways of presenting it.
	return s.Authenticate(ctx, api.Key{ID: keyID, Secret: string(secret)})
}
