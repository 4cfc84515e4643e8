package tenancy

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
)

// ErrWrongMasterKey is how Open refuses a master key that is not the control store's.
var ErrWrongMasterKey = errors.New("the master key is not the one that this store's secrets are encrypted under; " +
	"set WEIR_MASTER_KEY to that one, or restore the master-key file in the data folder")

const lockID = "master"

// lock gives a control store's key to whoever has its master key.
type lock struct {
	catalog.Entry
	// The master key and Salt give a key. That is the store key, until a rotation has it open Wrapped instead.
	Salt    string `json:"salt"`
	Wrapped []byte `json:"wrapped,omitempty"`
	// Proof is nothing, sealed under the store key. It never changes, so it also tells stores apart.
	Proof []byte `json:"proof"`
}

func newLock(masterKey string) (*lock, error) {
	l := &lock{Entry: catalog.NewEntry("", lockID), Salt: rand.Text()}
	l.ID = lockID
	_, aead, err := deriveKey(masterKey, l.Salt)
	if err != nil {
		return nil, err
	}
	l.Proof = aead.Seal(nil, nil, nil, []byte(lockID))
	return l, nil
}

func (l *lock) unlock(masterKey string) (*sealer, error) {
	storeKey, aead, err := deriveKey(masterKey, l.Salt)
	if err != nil {
		return nil, err
	}
	if l.Wrapped != nil {
		storeKey, err = aead.Open(nil, nil, l.Wrapped, l.Proof)
		if err != nil {
			return nil, ErrWrongMasterKey
		}
		aead, err = newAEAD(storeKey)
		if err != nil {
			return nil, err
		}
	}
	if _, err := aead.Open(nil, nil, l.Proof, []byte(lockID)); err != nil {
		return nil, ErrWrongMasterKey
	}
	return &sealer{proof: l.Proof, storeKey: storeKey, aead: aead}, nil
}

func deriveKey(masterKey, salt string) ([]byte, cipher.AEAD, error) {
	derived, err := hkdf.Key(sha256.New, []byte(masterKey), []byte(salt), "weir key secrets", 32)
	if err != nil {
		return nil, nil, fmt.Errorf("derive the encryption key: %w", err)
	}
	aead, err := newAEAD(derived)
	return derived, aead, err
}

func newAEAD(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("set up AES: %w", err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// relock returns the lock under the current master key, or nil if it is under that already. The salt is new, so the old key
// can no longer derive the store key.
func (v *vault) relock(l *lock) (*lock, error) {
	s, byOldKey, err := v.unlock(l)
	if err != nil || !byOldKey {
		return nil, err
	}
	next := &lock{Entry: l.Entry, Salt: rand.Text(), Proof: l.Proof}
	_, aead, err := deriveKey(v.masterKey, next.Salt)
	if err != nil {
		return nil, err
	}
	next.Wrapped = aead.Seal(nil, nil, s.storeKey, l.Proof)
	return next, nil
}

// RotateMasterKey puts the store under the current master key, and reports whether it was under the old one.
func (s *Service) RotateMasterKey(ctx context.Context) (rotated bool, err error) {
	if s.vault.oldMasterKey == "" {
		return false, api.Errorf(api.Conflict, "this gateway has only one master key; start each with the new one in WEIR_MASTER_KEY "+
			"and the old in WEIR_OLD_MASTER_KEY, and then rotate")
	}
	if err := s.requireUpgrade(ctx, "rotation of the master key"); err != nil {
		return false, err
	}
	err = s.catalog.Change(ctx, func() (catalog.Write, error) {
		next, err := s.vault.relock(s.vault.locks.Get(lockID))
		if errors.Is(err, ErrWrongMasterKey) {
			err = api.Errorf(api.Conflict, "the store has been rotated to a key that this gateway does not have; restart it with that one")
		}
		if next == nil {
			return catalog.Write{}, err
		}
		rotated = true
		return s.vault.locks.Put(next), nil
	})
	return rotated, err
}

// CheckLock returns ErrWrongMasterKey unless a master key opens the lock of another control store, given as stored.
// If one does, that store's documents may be copied into this one, with the lock that AdoptLock returns.
func (s *Service) CheckLock(stored []byte) error {
	_, _, err := s.AdoptLock(stored)
	return err
}

// AdoptLock returns a stored lock as it is under the current master key, and whether it was under that already.
func (s *Service) AdoptLock(stored []byte) (adopted []byte, current bool, err error) {
	var l lock
	if err := json.Unmarshal(stored, &l); err != nil {
		return nil, false, fmt.Errorf("read the lock: %w", err)
	}
	next, err := s.vault.relock(&l)
	if next == nil {
		return stored, err == nil, err
	}
	adopted, err = json.Marshal(next)
	return adopted, false, err
}

// SameStore reports whether two stored locks are one control store's, whatever their master keys.
func SameStore(a, b []byte) bool {
	var first, second lock
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && bytes.Equal(first.Proof, second.Proof)
}
