package seal

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/internal/testkit"
)

var frame = record.Frame{Count: 1, Size: 15, Data: []byte("a secret record\x00")}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openRing(t *testing.T, conn *broker.Conn) *Keyring {
	t.Helper()
	docs, err := catalog.Open(t.Context(), conn, "catalog", testkit.Log(t))
	must(t, err)
	t.Cleanup(docs.Close)
	ring, err := Open(docs, testkit.PlainWrapper{})
	must(t, err)
	return ring
}

func sealFor(t *testing.T, ring *Keyring, tenant string) (*Key, []byte) {
	t.Helper()
	key, err := ring.Ensure(t.Context(), tenant)
	must(t, err)
	sealed, err := key.Seal(nil, frame)
	must(t, err)
	return key, sealed
}

func requireOpens(t *testing.T, key *Key, sealed []byte) {
	t.Helper()
	if got, err := key.Open(sealed); err != nil || !reflect.DeepEqual(got, frame) {
		t.Fatalf("got %+v and %v, want %+v", got, err, frame)
	}
}

func requireRefuses(t *testing.T, what string, key *Key, sealed []byte) {
	t.Helper()
	if _, err := key.Open(sealed); !errors.Is(err, record.ErrCorrupt) {
		t.Fatalf("%s gave %v, want ErrCorrupt", what, err)
	}
}

func TestASealedFrameIsHiddenAndOpensAfterARestart(t *testing.T) {
	t.Parallel()
	conn := testkit.Broker(t)
	key, sealed := sealFor(t, openRing(t, conn), "ann")
	if bytes.Contains(sealed, []byte("secret")) || len(sealed) != Overhead+len(frame.Append(nil)) {
		t.Fatalf("the sealed frame is %q", sealed)
	}
	both, err := key.Seal(slices.Clone(sealed), frame)
	must(t, err)
	key, err = openRing(t, conn).Find(t.Context(), "ann")
	must(t, err)
	for range 2 { // Opening leaves the bytes as they are.
		requireOpens(t, key, both[:len(sealed)])
		requireOpens(t, key, both[len(sealed):])
	}
}

func TestAFrameOpensOnlyUnalteredAndForItsTenant(t *testing.T) {
	t.Parallel()
	ring := openRing(t, testkit.Broker(t))
	key, sealed := sealFor(t, ring, "ann")
	for i := range sealed {
		altered := slices.Clone(sealed)
		altered[i] ^= 1
		requireRefuses(t, "an altered frame", key, altered)
		requireRefuses(t, "a frame that is cut short", key, sealed[:i])
	}
	other, _ := sealFor(t, ring, "bob")
	requireRefuses(t, "another tenant's key", other, sealed)
	requireRefuses(t, "the same secret under another tenant", &Key{ring: ring, id: key.id, tenant: other.tenant, secret: key.secret}, sealed)
}

func TestNoNonceIsUsedTwice(t *testing.T) {
	t.Parallel()
	key, first := sealFor(t, openRing(t, testkit.Broker(t)), "ann")
	key.sealing.Load().count.Store(framesPerSalt - 100)
	frames := make([][]byte, 300)
	must(t, task.Each(frames, func(i int, _ []byte) (err error) {
		frames[i], err = key.Seal(nil, frame)
		return err
	}))
	nonces, salts := map[string]bool{}, map[string]bool{}
	for _, sealed := range append(frames, first) {
		requireOpens(t, key, sealed)
		nonces[string(sealed[:saltSize+counterSize])], salts[string(sealed[:saltSize])] = true, true
	}
	if len(nonces) != len(frames)+1 || len(salts) < 2 {
		t.Fatalf("%d frames have %d nonces and %d salts", len(frames)+1, len(nonces), len(salts))
	}
}

func TestWritersWhoComeTogetherGetOneKey(t *testing.T) {
	t.Parallel()
	ring := openRing(t, testkit.Broker(t))
	keys := make([]*Key, 8)
	must(t, task.Each(keys, func(i int, _ *Key) (err error) {
		keys[i], err = ring.Ensure(t.Context(), "ann")
		return err
	}))
	_, sealed := sealFor(t, ring, "ann")
	for _, key := range keys {
		requireOpens(t, key, sealed)
	}
}

func TestADeletedKeyIsGoneForGood(t *testing.T) {
	t.Parallel()
	conn := testkit.Broker(t)
	ring := openRing(t, conn)
	_, sealed := sealFor(t, ring, "ann")
	sealFor(t, ring, "bob")
	for range 2 {
		must(t, ring.Delete(t.Context(), "ann"))
	}
	for _, r := range []*Keyring{ring, openRing(t, conn)} {
		if _, err := r.Find(t.Context(), "ann"); err == nil || r.Has("ann") || !r.Has("bob") {
			t.Fatalf("after the deletion of ann's key, finding it gives %v; ann has one: %v; bob: %v", err, r.Has("ann"), r.Has("bob"))
		}
	}
	later, _ := sealFor(t, ring, "ann")
	requireRefuses(t, "a later key", later, sealed)
}
