package seal

import (
	"bytes"
	"crypto/cipher"
	"errors"
	"testing"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/weir/weir/internal/record"
)

// FuzzSealedFrame: a sealed frame opens, and no longer once any of its bytes are changed, cut off or added to.
func FuzzSealedFrame(f *testing.F) {
	ciphers, err := lru.New[cipherID, cipher.AEAD](cachedCiphers)
	if err != nil {
		f.Fatal(err)
	}
	key := &Key{ring: &Keyring{ciphers: ciphers}, tenant: []byte("acme"), secret: make([]byte, keySize)}
	sealed, err := key.Seal(nil, frame)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(make([]byte, len(sealed)))
	f.Add(make([]byte, Overhead-1))
	f.Add(append(make([]byte, len(sealed)-1), 1))
	f.Fuzz(func(t *testing.T, flips []byte) {
		altered := make([]byte, len(flips))
		copy(altered, sealed)
		for i, flip := range flips {
			altered[i] ^= flip
		}
		opened, err := key.Open(altered)
		if !bytes.Equal(altered, sealed) {
			if !errors.Is(err, record.ErrCorrupt) {
				t.Fatalf("an altered frame gave %v, want ErrCorrupt", err)
			}
		} else if err != nil || !bytes.Equal(opened.Data, frame.Data) {
			t.Fatalf("the frame opened as %+v, %v", opened, err)
		}
	})
}
