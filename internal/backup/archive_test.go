package backup

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/weir/weir/internal/api"
)

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	var out bytes.Buffer
	a := newWriter(&out)
	if err := errors.Join(
		a.json(manifestFrame, Manifest{Version: version, ID: "id"}),
		a.frame(tableFrame, []byte(controlTable)), a.entry("tenant.1", []byte(`{"name":"a b"}`)),
		a.frame(chunkFrame, []byte("disowned")), a.frame(dropFrame, nil),
		a.frame(chunkFrame, []byte("kept")), a.json(logFrame, logEntry{Name: "local_t_1"}), a.finish(),
	); err != nil {
		t.Fatal(err)
	}
	whole := out.Bytes()
	c, err := scan(bytes.NewReader(whole))
	if err != nil || c.Tenants != 1 || len(c.logs) != 1 || string(whole[c.logs[0].from+headSize:c.logs[0].to]) != "kept" {
		t.Fatalf("the whole archive gave %+v, %v", c, err)
	}
	for i := range whole {
		changed := slices.Clone(whole)
		changed[i] ^= 1
		for what, bad := range map[string][]byte{"cut": whole[:i], "changed": changed, "added": append(slices.Clone(whole), 0)} {
			if _, err := Verify(bytes.NewReader(bad)); api.CodeOf(err) != api.InvalidArgument {
				t.Fatalf("%s at byte %d: got %v", what, i, err)
			}
		}
	}
}
