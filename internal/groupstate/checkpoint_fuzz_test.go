package groupstate

import (
	"testing"
	"time"
)

// FuzzCheckpoint: a checkpoint that is read survives being stored again, and is refused with a byte less or more.
func FuzzCheckpoint(f *testing.F) {
	f.Add(Checkpoint{}.Encode())
	f.Add(Checkpoint{Offset: 300, Epoch: 2, Owner: "a", Grant: "G", KeepFor: time.Minute, Crashes: Crashes{Count: 1, Until: 9}}.Encode())
	f.Fuzz(func(t *testing.T, stored string) {
		cp, err := DecodeCheckpoint(stored, 1)
		if err != nil {
			return
		}
		encoded := cp.Encode()
		if again, err := DecodeCheckpoint(encoded, 1); err != nil || again != cp {
			t.Fatalf("%+v came back as %+v, %v", cp, again, err)
		}
		for _, altered := range []string{encoded[:len(encoded)-1], encoded + "\x00"} {
			if _, err := DecodeCheckpoint(altered, 1); err == nil {
				t.Fatalf("%q is read", altered)
			}
		}
	})
}
