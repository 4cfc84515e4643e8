// Package seal encrypts frames at rest, each under a data key of its tenant.
//
// A sealed frame is a salt, a counter, and the frame under AES-256-GCM. The cipher's key comes from the data key and the
// salt, which a gateway picks at random whenever it takes a tenant's key up, and the nonce is the counter. So no nonce is
// used twice with a key, however much is written and by however many gateways.
package seal

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
)

const (
	keySize     = 32
	saltSize    = 16
	counterSize = 4
	nonceSize   = 12
	// Overhead is what sealing adds to a frame.
	Overhead = saltSize + counterSize + 16
	// framesPerSalt keeps the counter in its bytes, and each cipher far within what GCM can safely encrypt.
	framesPerSalt = 1 << 24

	cachedKeys    = 16384
	cachedCiphers = 4096
)

// Wrapper encrypts data keys under the store key, which the master key protects.
type Wrapper interface {
	Wrap(secret []byte, owner string) []byte
	Unwrap(wrapped []byte, owner string) ([]byte, error)
}

// dataKey is a document of the region's catalog. Its parent is its tenant.
type dataKey struct {
	catalog.Entry
	Wrapped []byte `json:"wrapped"`
}

const dataKeyName = "records"

// Keyring holds a region's data keys.
type Keyring struct {
	catalog *catalog.Catalog
	table   *catalog.Table[dataKey, *dataKey]
	wrapper Wrapper
	keys    *lru.Cache[string, *Key] // by the document's id
	ciphers *lru.Cache[cipherID, cipher.AEAD]
}

type cipherID struct {
	key  string
	salt [saltSize]byte
}

// Open loads the region's data keys.
func Open(c *catalog.Catalog, wrapper Wrapper) (*Keyring, error) {
	table, err := catalog.NewTable[dataKey](c, "datakey")
	// They fail only for a size below 1.
	keys, _ := lru.New[string, *Key](cachedKeys)
	ciphers, _ := lru.New[cipherID, cipher.AEAD](cachedCiphers)
	return &Keyring{catalog: c, table: table, wrapper: wrapper, keys: keys, ciphers: ciphers}, err
}

func owner(tenantID string) string { return "data key of " + tenantID }

// Has reports whether this gateway knows of a data key for the tenant.
func (r *Keyring) Has(tenantID string) bool { return r.table.Child(tenantID, dataKeyName) != nil }

// findDocument returns nil if the tenant has no key. While the catalog has lost documents, it fails instead.
func (r *Keyring) findDocument(ctx context.Context, tenantID string) (*dataKey, error) {
	return catalog.Find(ctx, r.catalog, func() *dataKey { return r.table.Child(tenantID, dataKeyName) })
}

// IsLost reports whether the tenant has no key, while the catalog has a loss that has not been accepted.
func (r *Keyring) IsLost(ctx context.Context, tenantID string) (bool, error) {
	_, err := r.findDocument(ctx, tenantID)
	if errors.Is(err, broker.ErrDamaged) {
		return true, nil
	}
	return false, err
}

// Find returns a tenant's key, which must exist.
func (r *Keyring) Find(ctx context.Context, tenantID string) (*Key, error) {
	doc, err := r.findDocument(ctx, tenantID)
	if err != nil {
		return nil, err
	}
	if doc == nil {
		return nil, fmt.Errorf("tenant %s has no data key in this region", tenantID)
	}
	if key, cached := r.keys.Get(doc.ID); cached {
		return key, nil
	}
	secret, err := r.wrapper.Unwrap(doc.Wrapped, owner(tenantID))
	if err != nil {
		return nil, err
	}
	key := &Key{ring: r, id: doc.ID, tenant: []byte(tenantID), secret: secret}
	r.keys.Add(doc.ID, key)
	return key, nil
}

// Ensure returns a tenant's key, and makes it if there is none.
func (r *Keyring) Ensure(ctx context.Context, tenantID string) (*Key, error) {
	if r.Has(tenantID) {
		return r.Find(ctx, tenantID)
	}
	// A new key must not take the place of a lost one before the operator has heard which records that costs.
	if _, err := r.findDocument(ctx, tenantID); err != nil {
		return nil, err
	}
	err := r.catalog.Change(ctx, func() (catalog.Write, error) {
		if r.Has(tenantID) {
			return catalog.Write{}, nil
		}
		secret := make([]byte, keySize)
		_, _ = rand.Read(secret) // It never fails.
		doc := &dataKey{Entry: catalog.NewEntry(tenantID, dataKeyName), Wrapped: r.wrapper.Wrap(secret, owner(tenantID))}
		return r.table.Put(doc), nil
	})
	if err != nil {
		return nil, err
	}
	return r.Find(ctx, tenantID)
}

// Delete removes a tenant's key, after which nothing that is left of its records can be read.
func (r *Keyring) Delete(ctx context.Context, tenantID string) error {
	return r.catalog.Change(ctx, func() (catalog.Write, error) {
		doc := r.table.Child(tenantID, dataKeyName)
		if doc == nil {
			return catalog.Write{}, nil
		}
		r.keys.Remove(doc.ID)
		return r.table.Delete(doc.ID), nil
	})
}

// Key seals and opens one tenant's frames.
type Key struct {
	ring    *Keyring
	id      string
	tenant  []byte // each frame is bound to it
	secret  []byte
	sealing atomic.Pointer[sealer]
}

// sealer is the cipher of one salt, and how many frames it has sealed.
type sealer struct {
	salt   [saltSize]byte
	cipher cipher.AEAD
	count  atomic.Uint64
}

func (k *Key) cipher(salt [saltSize]byte) (cipher.AEAD, error) {
	id := cipherID{k.id, salt}
	if aead, cached := k.ring.ciphers.Get(id); cached {
		return aead, nil
	}
	derived, err := hkdf.Key(sha256.New, k.secret, salt[:], "weir frames", keySize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	k.ring.ciphers.Add(id, aead)
	return aead, nil
}

// nextNonce returns a sealer, and a count that no other frame of it has.
func (k *Key) nextNonce() (*sealer, uint32, error) {
	if s := k.sealing.Load(); s != nil {
		if count := s.count.Add(1); count < framesPerSalt {
			return s, uint32(count), nil
		}
	}
	s := &sealer{}
	_, _ = rand.Read(s.salt[:]) // It never fails.
	var err error
	s.cipher, err = k.cipher(s.salt)
	if err != nil {
		return nil, 0, err
	}
	k.sealing.Store(s)
	return s, 0, nil
}

// Seal appends a frame, encrypted, to buf.
func (k *Key) Seal(buf []byte, f record.Frame) ([]byte, error) {
	s, count, err := k.nextNonce()
	if err != nil {
		return nil, err
	}
	var nonce [nonceSize]byte
	binary.BigEndian.PutUint32(nonce[:], count)
	buf = slices.Grow(buf, Overhead+record.MaxFrameHeader+len(f.Data))
	buf = append(buf, s.salt[:]...)
	buf = append(buf, nonce[:counterSize]...)
	start := len(buf)
	buf = f.Append(buf)
	return s.cipher.Seal(buf[:start], nonce[:], buf[start:], k.tenant), nil
}

// Open decrypts what Seal appended, and leaves that as it is.
func (k *Key) Open(sealed []byte) (record.Frame, error) {
	if len(sealed) < Overhead {
		return record.Frame{}, fmt.Errorf("%w: a sealed frame is cut short", record.ErrCorrupt)
	}
	aead, err := k.cipher([saltSize]byte(sealed))
	if err != nil {
		return record.Frame{}, err
	}
	var nonce [nonceSize]byte
	copy(nonce[:], sealed[saltSize:saltSize+counterSize])
	plain, err := aead.Open(nil, nonce[:], sealed[saltSize+counterSize:], k.tenant)
	if err != nil {
		return record.Frame{}, fmt.Errorf("%w: a frame has been altered, or is another tenant's", record.ErrCorrupt)
	}
	return record.DecodeFrame(plain)
}
