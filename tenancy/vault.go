package tenancy

import (
	"bytes"
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/weir/weir/internal/store/catalog"
)

// vault encrypts secrets with AES-256-GCM, under the store key. They are not merely hashed, because checking a signature needs
// them in clear.
type vault struct {
	masterKey, oldMasterKey string
	locks                   *catalog.Table[lock, *lock]
	last                    atomic.Pointer[sealer]
}

// sealer is the store key of the lock that has that proof.
type sealer struct {
	proof    []byte
	storeKey []byte
	aead     cipher.AEAD
}

// openVault locks a new store with masterKey, or checks the keys against the lock that is there.
func openVault(ctx context.Context, c *catalog.Catalog, masterKey, oldMasterKey string) (*vault, error) {
	locks, err := catalog.NewTable[lock](c, "lock")
	if err != nil {
		return nil, err
	}
	err = c.Change(ctx, func() (catalog.Write, error) {
		if locks.Get(lockID) != nil {
			return catalog.Write{}, nil
		}
		l, err := newLock(masterKey)
		if err != nil {
			return catalog.Write{}, err
		}
		return locks.Put(l), nil
	})
	if err != nil {
		return nil, fmt.Errorf("check the master key: %w", err)
	}
	v := &vault{masterKey: masterKey, oldMasterKey: oldMasterKey, locks: locks}
	s, _, err := v.unlock(locks.Get(lockID))
	if err != nil {
		return nil, err
	}
	v.last.Store(s)
	return v, nil
}

func (v *vault) unlock(l *lock) (s *sealer, byOldKey bool, err error) {
	s, err = l.unlock(v.masterKey)
	if errors.Is(err, ErrWrongMasterKey) && v.oldMasterKey != "" {
		s, err = l.unlock(v.oldMasterKey)
		return s, true, err
	}
	return s, false, err
}

// cipher follows the lock, which a restore replaces under running gateways.
func (v *vault) cipher() cipher.AEAD {
	s := v.last.Load()
	if l := v.locks.Get(lockID); l != nil && !bytes.Equal(l.Proof, s.proof) {
		if next, _, err := v.unlock(l); err == nil {
			v.last.Store(next)
			return next.aead
		}
	}
	return s.aead
}

// seal binds the secret to its owner, so that a sealed secret copied into another document opens nothing.
func (v *vault) seal(secret, owner string) []byte {
	return v.cipher().Seal(nil, nil, []byte(secret), []byte(owner))
}

func (v *vault) open(sealed []byte, owner string) ([]byte, error) {
	secret, err := v.cipher().Open(nil, nil, sealed, []byte(owner))
	if err != nil {
		return nil, fmt.Errorf("decrypt the secret of %s: %w", owner, err)
	}
	return secret, nil
}

// Wrap encrypts a secret under the store key, for an owner that Unwrap must name too.
func (s *Service) Wrap(secret []byte, owner string) []byte {
	return s.vault.seal(string(secret), owner)
}

// Unwrap decrypts what Wrap returned.
func (s *Service) Unwrap(wrapped []byte, owner string) ([]byte, error) {
	return s.vault.open(wrapped, owner)
}
