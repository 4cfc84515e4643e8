package groups

import (
	"encoding/base64"
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/uuid"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

func randomCursor(seed uint64, size int) cursor {
	r := rand.New(rand.NewPCG(seed, 0))
	c := cursor{turn: r.IntN(maxGroupPartitions + 1), positions: map[partitionKey]rules.Position{}}
	for range size {
		key := partitionKey{Topic: uuid.UUID{byte(r.IntN(3))}.String(), Partition: record.PartitionID(1 + r.IntN(1024))}
		c.positions[key] = rules.Position{
			Epoch: assignstore.Epoch(r.Uint64() >> r.IntN(64)), Next: record.Offset(uint64(math.MaxUint64) >> r.IntN(64)),
			Skipped: record.Offset(r.IntN(1000)),
		}
	}
	return c
}

func checkRoundTrip(t *testing.T, g *Group, want cursor) {
	t.Helper()
	got, err := g.decodeCursor(g.encodeCursor(want))
	if err != nil || got.turn != want.turn || !maps.Equal(got.positions, want.positions) {
		t.Fatalf("%v came back as %v, %v", want, got, err)
	}
}

func TestCursorRoundTrip(t *testing.T) {
	for size := range 100 {
		checkRoundTrip(t, &Group{Secret: "one"}, randomCursor(uint64(size), size))
	}
}

func TestDamagedAndForeignCursorsAreRefused(t *testing.T) {
	g, c := &Group{Secret: "one"}, randomCursor(1, 5)
	text := g.encodeCursor(c)
	bad := []string{(&Group{Secret: "two"}).encodeCursor(c), text + "AAAA", "not a cursor"}
	for n := 1; n < len(text); n++ {
		bad = append(bad, text[:n])
	}
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	for bit := range 8 * len(raw) {
		raw[bit/8] ^= 1 << (bit % 8)
		bad = append(bad, base64.RawURLEncoding.EncodeToString(raw))
		raw[bit/8] ^= 1 << (bit % 8)
	}
	later := []byte{cursorVersion + 1, 0}
	bad = append(bad, base64.RawURLEncoding.EncodeToString(append(later, g.seal(later)...)))
	for _, text := range bad {
		if _, err := g.decodeCursor(text); api.CodeOf(err) != api.InvalidCursor {
			t.Errorf("%q: got %v, want invalid_cursor", text, err)
		}
	}
}

// The content is sealed here, or the fuzzer would never reach the parser.
func FuzzCursor(f *testing.F) {
	g := &Group{Secret: "one"}
	for size := range 4 {
		raw, err := base64.RawURLEncoding.DecodeString(g.encodeCursor(randomCursor(0, size)))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(raw[:len(raw)-sealSize])
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		sealed := append(content[:len(content):len(content)], g.seal(content)...)
		if c, err := g.decodeCursor(base64.RawURLEncoding.EncodeToString(sealed)); err == nil {
			checkRoundTrip(t, g, c)
		} else if api.CodeOf(err) != api.InvalidCursor {
			t.Fatalf("got %v, want invalid_cursor", err)
		}
	})
}
