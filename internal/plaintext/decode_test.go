package plaintext

import (
	"os"
	"path/filepath"
	"testing"
)

func TestReadFileChangesOnlyTheEncoding(t *testing.T) {
	for file, want := range map[string]string{
		"\ufeffone\n\ufefftwo\n":      "one\ntwo\n",
		"\xff\xfe\xe5\x65a\x00":       "日a",
		"a\x00\xe9\x00":               "aé",
		"friendlyName: Z\xfcrich\n":   "friendlyName: Z\xfcrich\n", // PEM allows any text above a certificate.
		"a\x00b\x00 fields with NULs": "a\x00b\x00 fields with NULs",
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadFile(path); err != nil || string(got) != want {
			t.Errorf("%q gave %q, %v; want %q", file, got, err, want)
		}
	}
}
