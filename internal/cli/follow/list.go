package follow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const datePart = `[._-](?:\d{4}-?\d\d-?\d\d)[\d._:T-]*`

var (
	archiveEndings = []string{".gz", ".zst", ".xz", ".bz2", ".lz4", ".zip"}
	// rotatedName fits app.log.1, app.log.old, app.log-20260102 and app-2026-01-02.log.
	rotatedName = regexp.MustCompile(`^(.+?)(?:\.(\d{1,5})|\.old|` + datePart + `(\.[A-Za-z]\w*)?)$`)
)

// pattern is one argument of the command, made absolute.
type pattern struct {
	dir, name string
	literal   bool
	dirGlob   string // dir for filepath.Glob, or empty if it names one folder
}

// IsPattern reports whether a path has wildcards, and is not simply a file's name.
func IsPattern(path string) bool {
	_, err := os.Lstat(path)
	return err != nil && strings.ContainsAny(path, "*?[")
}

func parsePatterns(paths []string) (patterns []pattern, err error) {
	for _, path := range paths {
		whole, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		p := pattern{dir: filepath.Dir(whole), name: filepath.Base(whole), literal: !IsPattern(path)}
		if dir := filepath.Dir(filepath.Clean(path)); !p.literal && IsPattern(dir) {
			p.dirGlob, err = absoluteGlob(dir)
			if err != nil {
				return nil, err
			}
		}
		if err := p.check(); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if !p.literal && strings.Contains(path, "**") {
			return nil, fmt.Errorf("%s: ** is not supported; give a pattern for each depth, as in */*.log", path)
		}
		patterns = append(patterns, p)
	}
	return patterns, nil
}

var wildcardEscaper = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", `\`, `\\`)

// absoluteGlob is filepath.Abs for a pattern. The working folder's name is taken literally.
func absoluteGlob(glob string) (string, error) {
	if filepath.IsAbs(glob) {
		return glob, nil
	}
	working, err := os.Getwd()
	return filepath.Join(wildcardEscaper.Replace(filepath.ToSlash(working)), glob), err
}

// check refuses a malformed pattern. Each part of a path is matched by itself, and so is checked by itself.
func (p pattern) check() error {
	if p.literal {
		return nil
	}
	parts := append(strings.Split(p.dirGlob, string(filepath.Separator)), p.name)
	for _, part := range parts {
		// filepath.Match would stop at the first mismatch, and miss a fault after it.
		if _, err := path.Match(part, ""); err != nil {
			return err
		}
	}
	return nil
}

func (p pattern) String() string { return filepath.Join(p.dir, p.name) }

func (p pattern) matches(name string) bool {
	if p.literal {
		return name == p.name
	}
	matched, _ := filepath.Match(p.name, name) // parsePatterns has checked it.
	return matched
}

func (p pattern) dirs() []string {
	if p.dirGlob == "" || !IsPattern(p.dir) {
		return []string{p.dir}
	}
	dirs, _ := filepath.Glob(p.dirGlob) // parsePatterns has checked it.
	return dirs
}

// sighting is a file as a scan found it.
type sighting struct {
	path, log string
	id        fileID
	size      int64
	modified  time.Time
	live      bool // it has the log's own path
	rank      int  // the number in a rotated name; higher is older
	// history is true of a file that was rotated before its log was first followed, and that no pattern asks for.
	history bool
}

// listing is one scan's view of the folders.
type listing struct {
	follower *follower
	dirs     map[string]*directory
	found    map[fileID]*sighting
	tracked  map[string]bool // the logs that have been seen
}

// directory is the names in a folder.
type directory struct {
	path    string
	tracked map[string]bool // as in the listing
	entries map[string]fs.DirEntry
	rotated map[string][]rotation // by the name that they were rotated from
	paths   map[fileID]string     // nil until a search needs it
}

type rotation struct {
	name   string
	rank   int
	inside bool // the date is before the extension
}

// list finds the files that the patterns match, and the rotated files beside them.
func (f *follower) list() *listing {
	l := &listing{follower: f, dirs: map[string]*directory{}, found: make(map[fileID]*sighting, len(f.state.Files))}
	l.tracked = make(map[string]bool, len(f.state.Files))
	for _, file := range f.state.Files {
		l.tracked[file.Log] = true
	}
	for _, p := range f.patterns {
		first := !slices.Contains(f.state.Patterns, p.String())
		logs := 0
		for _, dir := range p.dirs() {
			for _, name := range l.read(dir).logs(p) {
				l.addLog(p, filepath.Join(dir, name), first)
				logs++
			}
		}
		if logs == 0 {
			f.sayOnce("%s: there is no such file yet; waiting for one", p)
		}
	}
	return l
}

func (l *listing) read(dir string) *directory {
	if d := l.dirs[dir]; d != nil {
		return d
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) {
		l.follower.sayOnce("%v; waiting until it can be read", err)
	}
	d := &directory{path: dir, tracked: l.tracked, entries: make(map[string]fs.DirEntry, len(entries)), rotated: map[string][]rotation{}}
	for _, entry := range entries {
		d.entries[entry.Name()] = entry
	}
	for _, entry := range entries {
		d.addRotation(entry.Name())
	}
	l.dirs[dir] = d
	return d
}

// addRotation notes the names that a file may have been rotated from.
func (d *directory) addRotation(name string) {
	plain := name
	if ending := filepath.Ext(name); slices.Contains(archiveEndings, ending) {
		plain = strings.TrimSuffix(name, ending)
	}
	if parts := rotatedName.FindStringSubmatch(plain); parts != nil {
		rank, _ := strconv.Atoi(parts[2]) // A name with no number has rank 0.
		origin := parts[1] + parts[3]
		d.rotated[origin] = append(d.rotated[origin], rotation{name: name, rank: rank, inside: parts[3] != ""})
		if d.isLog(origin) {
			return
		}
	}
	if plain != name {
		d.rotated[plain] = append(d.rotated[plain], rotation{name: name})
	}
}

// rotationsOf includes the files that were rotated again, as app.log.1.1 is by a logrotate that is given app.log*.
func (d *directory) rotationsOf(name string) (all []rotation) {
	for _, r := range d.rotated[name] {
		all = append(all, r)
		all = append(all, d.rotationsOf(r.name)...)
	}
	return all
}

// isLog is true of a name that has a file, or had one that is tracked.
func (d *directory) isLog(name string) bool {
	return d.entries[name] != nil || d.tracked[filepath.Join(d.path, name)]
}

// logs returns the names of the logs that a pattern matches, whether or not they have a live file at the moment.
func (d *directory) logs(p pattern) (names []string) {
	if p.literal {
		if d.entries[p.name] != nil || d.rotated[p.name] != nil {
			return []string{p.name}
		}
		return nil
	}
	taken := map[string]bool{}
	for origin, rotations := range d.rotated {
		if !p.matches(origin) {
			continue
		}
		// With *.log, app-20260102.log is a log of its own, unless there is an app.log.
		if !d.isLog(origin) && slices.ContainsFunc(rotations, func(r rotation) bool { return p.matches(r.name) || r.inside }) {
			continue
		}
		for _, r := range rotations {
			taken[r.name] = true
		}
		if d.entries[origin] == nil {
			names = append(names, origin)
		}
	}
	for name := range d.entries {
		if p.matches(name) && !taken[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (l *listing) addLog(p pattern, log string, first bool) {
	places := []string{log}
	if entry := l.read(filepath.Dir(log)).entries[filepath.Base(log)]; entry != nil && entry.Type()&fs.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(log); err == nil {
			places = []string{target, log}
		}
	}
	l.add(&sighting{path: places[0], log: log, live: true})
	for _, place := range places {
		dir := filepath.Dir(place)
		d := l.read(dir)
		for _, r := range d.rotationsOf(filepath.Base(place)) {
			// An archive is not whole until the file that it is made from has gone.
			if ending := filepath.Ext(r.name); slices.Contains(archiveEndings, ending) && d.entries[strings.TrimSuffix(r.name, ending)] != nil {
				continue
			}
			l.add(&sighting{path: filepath.Join(dir, r.name), log: log, rank: r.rank, history: first && !p.matches(r.name)})
		}
	}
}

// add completes a sighting. A file with several names counts once.
func (l *listing) add(s *sighting) {
	if !l.stat(s) {
		return
	}
	if other := l.found[s.id]; other == nil || !other.live && (s.live || other.history) {
		l.found[s.id] = s
	}
}

func (l *listing) stat(s *sighting) bool {
	info, err := os.Stat(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.follower.sayOnce("%v; waiting until it can be read", err)
	}
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	s.id, s.size, s.modified = idOf(s.path, info), info.Size(), info.ModTime()
	return true
}

// search looks through a file's last folder for it, under any name.
func (l *listing) search(f *file) *sighting {
	s := &sighting{path: f.Path, log: f.Log, rank: f.rank}
	if l.stat(s) && s.id == f.ID {
		return s
	}
	if f.Deleted {
		return nil
	}
	dir := filepath.Dir(f.Path)
	d := l.read(dir)
	if d.paths == nil {
		d.paths = map[fileID]string{}
		for name := range d.entries {
			if other := (sighting{path: filepath.Join(dir, name)}); l.stat(&other) {
				d.paths[other.id] = other.path
			}
		}
	}
	s.path = d.paths[f.ID]
	if s.path == "" || !l.stat(s) || s.id != f.ID {
		return nil
	}
	return s
}
