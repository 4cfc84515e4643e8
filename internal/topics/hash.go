package topics

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/big"

	"github.com/zeebo/xxh3"
)

// Hash is a point on the 128-bit range that a topic's writable partitions tile, most significant byte first.
type Hash [16]byte

// hashOf places a key. Stored topics depend on the function, so it can never change.
func hashOf(key []byte) Hash { return xxh3.Hash128(key).Bytes() }

func (h Hash) compare(other Hash) int { return bytes.Compare(h[:], other[:]) }

func hashAt(n *big.Int) (h Hash) {
	n.FillBytes(h[:])
	return h
}

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText gives 32 hex digits.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText reads 32 hex digits.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return fmt.Errorf("a hash has 32 hex digits, not %d", len(text))
	}
	_, err := hex.Decode(h[:], text)
	return err
}

func (h Hash) number() *big.Int { return new(big.Int).SetBytes(h[:]) }
func (h Hash) high() uint64     { return binary.BigEndian.Uint64(h[:]) }
func (h Hash) low() uint64      { return binary.BigEndian.Uint64(h[8:]) }
