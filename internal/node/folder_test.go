package node

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/weir/weir/internal/config"
)

func newFolder(t *testing.T) *folder {
	t.Helper()
	f, err := openFolder(filepath.Join(t.TempDir(), "not", "yet"), standalone, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.close)
	return f
}

func TestFolderHasOneUserAtATime(t *testing.T) {
	first := newFolder(t)
	_, err := openFolder(first.dir, standalone, "")
	wantError(t, err, first.dir, "in use")

	first.close()
	second, err := openFolder(first.dir, standalone, "")
	if err != nil {
		t.Fatal(err)
	}
	second.close()
}

func TestFolderKeepsItsMode(t *testing.T) {
	f := newFolder(t)
	f.close()
	_, err := openFolder(f.dir, clustered, "")
	wantError(t, err, `mode is "standalone"`)
}

func TestRefusedFolderIsUntouched(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{formatFile, `{"version":3,"mode":"standalone"}`, "version is 3, newer"},
		{formatFile, `{"mode":{"new":"shape"},"version":7}`, "version is 7, newer"},
		{formatFile, `{"version":1,"mode":"clustered"}`, `mode is "clustered"`},
		{formatFile, `{"version":`, "damaged"},
		{formatFile, `{}`, "damaged"},
		{storeDir, "", "format is unknown"},
	} {
		dir := t.TempDir()
		path := writeFile(t, dir, c.name, c.text)
		_, err := openFolder(dir, standalone, "")
		wantError(t, err, c.want)
		if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
			t.Errorf("%s: the folder now holds %v, %v", c.text, entries, err)
		}
		if after, err := os.ReadFile(path); err != nil || string(after) != c.text {
			t.Errorf("%s became %s, %v", c.text, after, err)
		}
	}
}

func TestSecretsAreMadeOnceAndKeptPrivate(t *testing.T) {
	f := newFolder(t)
	seen := map[string]bool{}
	for _, s := range []secret{operatorToken, masterKey} {
		made, err := s.resolve("", f)
		if err != nil || len(made) < config.MinSecret || seen[made] {
			t.Fatalf("%s = %q, %v", s.file, made, err)
		}
		seen[made] = true
		if again, err := s.resolve("", f); err != nil || again != made {
			t.Errorf("%s changed from %q to %q, %v", s.file, made, again, err)
		}
		info, err := os.Stat(f.path(s.file))
		if err != nil {
			t.Fatal(err)
		}
		if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", s.file, info.Mode())
		}
	}
}

func TestGivenSecretIsNotWrittenDown(t *testing.T) {
	f := newFolder(t)
	if got, err := masterKey.resolve("sixteen letters!", f); err != nil || got != "sixteen letters!" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := os.Stat(f.path(masterKey.file)); !os.IsNotExist(err) {
		t.Errorf("the key's file: %v; want none", err)
	}
}

func TestEditedSecretFile(t *testing.T) {
	f := newFolder(t)
	writeFile(t, f.dir, operatorToken.file, "\ufeff0123456789abcdef\r\n")
	if got, err := operatorToken.resolve("", f); err != nil || got != "0123456789abcdef" {
		t.Errorf("got %q, %v", got, err)
	}
	writeFile(t, f.dir, operatorToken.file, "\n")
	_, err := operatorToken.resolve("", f)
	wantError(t, err, operatorToken.file, "0 characters")
}

func TestLostMasterKeyIsNotReplaced(t *testing.T) {
	f := newFolder(t)
	if err := os.Mkdir(f.path(storeDir), 0o700); err != nil {
		t.Fatal(err)
	}
	_, err := masterKey.resolve("", f)
	wantError(t, err, "master-key is missing", "WEIR_MASTER_KEY")
	if _, err := operatorToken.resolve("", f); err != nil {
		t.Errorf("a lost operator token should be replaced: %v", err)
	}
}
