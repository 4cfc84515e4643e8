package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	damageSeed = flag.Uint64("damage.seed", 1, "picks the sample of damaged files, and where each is flipped or cut")
	damageAll  = flag.Bool("damage.all", false, "damage every kind of stored file in every way, and not a sample")
)

// harm is a way to damage a file.
type harm string

const (
	flipped harm = "flipped"
	cutOff  harm = "cut"
	removed harm = "removed"
)

var harms = []harm{flipped, cutOff, removed}

// to returns what a flip or a cut leaves of data, which must not be empty.
func (h harm) to(data []byte, random *rand.Rand) []byte {
	at := random.IntN(len(data))
	if h == cutOff {
		return data[:at]
	}
	data = slices.Clone(data)
	data[at] ^= 1 << random.IntN(8)
	return data
}

// toFile damages a file, or removes a folder.
func (h harm) toFile(t *testing.T, path string) {
	t.Helper()
	if h == removed {
		must(t, os.RemoveAll(path))
		return
	}
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, h.to(data, randomFor(t)), 0o600))
}

// toText damages a file where it last has a text.
func (h harm) toText(t *testing.T, path, text string) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	at := strings.LastIndex(string(data), text)
	data[at] ^= 1
	switch h {
	case flipped:
		must(t, os.WriteFile(path, data, 0o600))
	case cutOff:
		must(t, os.Truncate(path, int64(at)))
	case removed:
		must(t, os.Remove(path))
	}
}

// randomFor gives a case the same numbers whichever others run.
func randomFor(t *testing.T) *rand.Rand {
	var seed [32]byte
	for i, b := range fmt.Append(nil, *damageSeed, t.Name()) {
		seed[i%len(seed)] += b
	}
	return rand.New(rand.NewChaCha8(seed))
}

// ending is how a server's last run ended.
type ending string

const (
	cleanStop ending = "stopped"
	killed    ending = "killed"
)

// damageCase is one harm to one kind of file.
type damageCase struct {
	ending ending
	kind   string
	harm   harm
}

func (c damageCase) String() string {
	return fmt.Sprint(c.ending, ",", strings.ReplaceAll(c.kind, "/", ":"), ",", c.harm)
}

// casesFor lists every harm to every kind. A folder can only be removed.
func casesFor(end ending, files map[string]string) (cases []damageCase) {
	for kind := range files {
		for _, h := range harms {
			if h == removed || !strings.HasSuffix(kind, "/") {
				cases = append(cases, damageCase{end, kind, h})
			}
		}
	}
	slices.SortFunc(cases, func(a, b damageCase) int { return strings.Compare(a.String(), b.String()) })
	return cases
}

// sampleOf returns the cases that always run, and that many of the others. With -damage.all it returns all.
func sampleOf(t *testing.T, cases, always []damageCase, others int) []damageCase {
	t.Helper()
	for _, c := range always {
		if !slices.Contains(cases, c) {
			t.Fatalf("there is no file for the case %s", c)
		}
	}
	rest := slices.DeleteFunc(slices.Clone(cases), func(c damageCase) bool { return slices.Contains(always, c) })
	if !*damageAll {
		randomFor(t).Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
		rest = rest[:others]
	}
	return slices.Concat(always, rest)
}

// kindNames take out of a path what differs from run to run.
var kindNames = []struct {
	pattern *regexp.Regexp
	name    string
}{
	{regexp.MustCompile(`^nats/jetstream/\$G/streams/WEIR_`), ""},
	{regexp.MustCompile(`^nats/jetstream/\$SYS/_js_/_meta_`), "raft-cluster"},
	{regexp.MustCompile(`^nats/jetstream/\$SYS/_js_/[^/]+`), "raft-stream"},
	{regexp.MustCompile(`snap\.\d+\.\d+$`), "snap"},
	{regexp.MustCompile(`(^raft.*/)\d+\.blk$`), "${1}log.blk"},
}

// storedFiles returns the path within a data folder of each kind of file that is not empty, and of each stream's and Raft
// group's folder, whose kind ends in a slash. Of several files of one kind it takes the largest.
func storedFiles(t *testing.T, data string) map[string]string {
	t.Helper()
	paths, sizes := map[string]string{}, map[string]int64{}
	must(t, fs.WalkDir(os.DirFS(data), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		kind := path
		for _, k := range kindNames {
			kind = k.pattern.ReplaceAllString(kind, k.name)
		}
		if info.Size() <= sizes[kind] {
			return nil
		}
		paths[kind], sizes[kind] = path, info.Size()
		if folder, _, isBlock := strings.Cut(kind, "/msgs/"); isBlock && strings.HasSuffix(kind, ".blk") {
			paths[folder+"/"] = filepath.Dir(filepath.Dir(path))
		}
		return nil
	}))
	return paths
}

// copyOfFolder copies a data folder to a new place, which lasts as long as the test.
func copyOfFolder(t *testing.T, data string) string {
	t.Helper()
	copied := filepath.Join(t.TempDir(), "data")
	must(t, os.CopyFS(copied, os.DirFS(data)))
	return copied
}
