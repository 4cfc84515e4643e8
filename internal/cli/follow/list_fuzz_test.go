package follow

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// FuzzPattern: a pattern that is taken is well formed, and matches what package path does. One that is refused is named.
func FuzzPattern(f *testing.F) {
	for _, seed := range []string{"app.log", "*.log", "*/app-?.log", "[a-c]*.log", "**/*.log", "[", "*.log[", "*/[a-/*.log", "a[/]b", `*\`, "*/*/"} {
		f.Add(seed, "app.log")
	}
	f.Fuzz(func(t *testing.T, given, name string) {
		patterns, err := parsePatterns([]string{given})
		if err != nil {
			if !strings.HasPrefix(err.Error(), given+": ") || !strings.ContainsAny(given, "*?[") {
				t.Fatal(err)
			}
			return
		}
		p := patterns[0]
		if p.literal {
			if p.matches(name) != (name == p.name) {
				t.Fatalf("%s is taken for a pattern", p)
			}
			return
		}
		if want, err := path.Match(p.name, name); err != nil || p.matches(name) != want {
			t.Fatalf("%s was taken; want a match of %t, %v", p, want, err)
		}
		if p.dirGlob != "" && strings.Count(p.dirGlob, "/") != strings.Count(p.dir, "/") {
			t.Fatalf("%s is looked for in %s", p, p.dirGlob)
		}
		for folder := range strings.SplitSeq(p.dirGlob, string(filepath.Separator)) {
			if _, err := path.Match(folder, ""); err != nil {
				t.Fatalf("%s was taken: %v", p, err)
			}
		}
	})
}

// FuzzRotatedNames: each file that a pattern matches is read, as a log or as a rotation of one, and each log is listed once.
func FuzzRotatedNames(f *testing.F) {
	f.Add("*.log", "app.log/app.log.1/app.log.2.gz/app.log.old/other.txt")
	f.Add("*.log", "app-2026-01-02.log/app-2026-01-03.log.zst")
	f.Add("app*", "app.log/app-20260102.log/app.log-20260102")
	f.Add("*", "app.log.1/app.log.gz")
	f.Add("*", "app.log/app.log.1/app.log.1.gz")
	f.Add("*", "app.log/app.log.1/app.log.1.1")
	f.Fuzz(func(t *testing.T, glob, listed string) {
		p := pattern{name: glob}
		d := &directory{entries: map[string]fs.DirEntry{}, rotated: map[string][]rotation{}}
		names := slices.Compact(slices.Sorted(strings.FieldsFuncSeq(listed, func(r rune) bool { return r == '/' })))
		for _, name := range names {
			d.entries[name] = anyEntry{}
		}
		for _, name := range names {
			d.addRotation(name)
		}
		logs := d.logs(p)
		read := map[string]bool{}
		for i, log := range logs {
			if !p.matches(log) || i > 0 && log <= logs[i-1] {
				t.Fatalf("the logs are %q", logs)
			}
			read[log] = true
			for _, r := range d.rotationsOf(log) {
				read[r.name] = true
			}
		}
		for _, name := range names {
			if p.matches(name) && !read[name] {
				t.Fatalf("%q is in none of the logs %q", name, logs)
			}
		}
	})
}

// anyEntry stands for a file of which only the name is used.
type anyEntry struct{ fs.DirEntry }
