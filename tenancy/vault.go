package tenancy

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/weir/weir/internal/store/catalog"
)

// ErrWrongMasterKey is how Open refuses a master key that is not the control store's.
var ErrWrongMasterKey = errors.New("the master key is not the one that this store's secrets are encrypted under; " +
	"set WEIR_MASTER_KEY to that one, or restore the master-key file in the data folder")

const lockID = "master"

// lock ties a control store to its master key without revealing it.
type lock struct {
	catalog.Entry
	Salt  string `json:"salt"`
	Proof []byte `json:"proof"` // nothing, sealed: only the right key opens it
}

// vault encrypts secrets with AES-256-GCM. They are not merely hashed, because checking a signature needs them in clear.
type vault struct {
	masterKey string
	locks     *catalog.Table[lock, *lock]
	last      atomic.Pointer[sealer]
}

// sealer is the cipher that the master key gives with one salt.
type sealer struct {
	salt string
	aead cipher.AEAD
}

// openVault locks a new store with masterKey, or checks masterKey against the lock that is there.
func openVault(ctx context.Context, c *catalog.Catalog, masterKey string) (*vault, error) {
	locks, err := catalog.NewTable[lock](c, "lock")
	if err != nil {
		return nil, err
	}
	err = c.Change(ctx, func() (catalog.Write, error) {
		if locks.Get(lockID) != nil {
			return catalog.Write{}, nil
		}
		l := &lock{Entry: catalog.NewEntry("", lockID), Salt: rand.Text()}
		l.ID = lockID
		s, err := newSealer(masterKey, l.Salt)
		if err != nil {
			return catalog.Write{}, err
		}
		l.Proof = s.aead.Seal(nil, nil, nil, []byte(lockID))
		return locks.Put(l), nil
	})
	if err != nil {
		return nil, fmt.Errorf("check the master key: %w", err)
	}
	s, err := locks.Get(lockID).unlock(masterKey)
	if err != nil {
		return nil, err
	}
	v := &vault{masterKey: masterKey, locks: locks}
	v.last.Store(s)
	return v, nil
}

// CheckLock returns ErrWrongMasterKey unless the master key opens the lock of another control store, given as stored.
// If it does, that store's documents may be copied into this one, the lock among them.
func (s *Service) CheckLock(stored []byte) error {
	var l lock
	if err := json.Unmarshal(stored, &l); err != nil {
		return fmt.Errorf("read the lock: %w", err)
	}
	_, err := l.unlock(s.vault.masterKey)
	return err
}

func (l *lock) unlock(masterKey string) (*sealer, error) {
	s, err := newSealer(masterKey, l.Salt)
	if err != nil {
		return nil, err
	}
	if _, err := s.aead.Open(nil, nil, l.Proof, []byte(lockID)); err != nil {
		return nil, ErrWrongMasterKey
	}
	return s, nil
}

// cipher follows the lock, which a restore replaces under running gateways.
func (v *vault) cipher() cipher.AEAD {
	s := v.last.Load()
	if l := v.locks.Get(lockID); l != nil && l.Salt != s.salt {
		if next, err := l.unlock(v.masterKey); err == nil {
			v.last.Store(next)
			return next.aead
		}
	}
	return s.aead
}

func newSealer(masterKey, salt string) (*sealer, error) {
	derived, err := hkdf.Key(sha256.New, []byte(masterKey), []byte(salt), "weir key secrets", 32)
	if err != nil {
		return nil, fmt.Errorf("derive the encryption key: %w", err)
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, fmt.Errorf("set up AES: %w", err)
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, fmt.Errorf("set up GCM: %w", err)
	}
	return &sealer{salt, aead}, nil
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
