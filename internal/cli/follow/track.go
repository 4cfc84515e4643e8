package follow

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/cli/source"
)

const (
	// maxFiles bounds the files that are tracked, rotated ones among them.
	maxFiles = 100_000
	// maxRounds bounds the listings of one scan.
	maxRounds = 8
	// holdFor is how long a rotated or deleted file that has been read stays open after its last change.
	holdFor = time.Minute
	// rememberFor is how long a file that has gone is known, should it come back.
	rememberFor = time.Hour
)

// scan brings the tracked files up to date. A listing that is made during a rotation may miss a file, so it lists until
// nothing moves.
func (f *follower) scan() {
	var took time.Duration
	for range maxRounds {
		start := time.Now()
		moved := f.track(f.list())
		took = time.Since(start)
		if !moved {
			break
		}
		f.unsaved = true
	}
	for _, p := range f.patterns {
		if !slices.Contains(f.state.Patterns, p.String()) {
			f.state.Patterns, f.unsaved = append(f.state.Patterns, p.String()), true
		}
	}
	f.state.Files = slices.DeleteFunc(f.state.Files, func(file *file) bool { return file.lost() && time.Since(file.Lost) > rememberFor })
	for _, file := range f.state.Files {
		if file.lost() && !file.named {
			f.nameLoss(file)
		}
	}
	slices.SortStableFunc(f.state.Files, readingOrder)
	f.nextScan = time.Now().Add(min(max(pausePerScan*took, minPause), maxPause))
}

// readingOrder puts each log's files together, oldest first.
func readingOrder(a, b *file) int {
	stage := func(f *file) int {
		switch {
		case f.Live && !f.Deleted && !f.lost():
			return 2
		case f.Offset == 0:
			return 1
		}
		return 0
	}
	if order := cmp.Or(strings.Compare(a.Log, b.Log), cmp.Compare(stage(a), stage(b))); order != 0 || stage(a) == 0 {
		return order
	}
	return cmp.Or(a.modified.Compare(b.modified), cmp.Compare(b.rank, a.rank))
}

func (f *follower) nameLoss(file *file) {
	file.named = true
	switch {
	case file.refused:
	case !file.drained() && file.compressed():
		f.say("%s: missed all after line %d, because %s is gone", file.Log, file.Place.Lines, file.Path)
	case !file.drained():
		f.say("%s: missed %d bytes or more after line %d, because the file was truncated or removed, and no copy was found",
			file.Log, file.Size-file.Offset, file.Place.Lines)
	case file.Live && !file.Deleted:
		f.say("%s: the file was truncated or removed, and no copy was found; anything written after line %d was missed", file.Log, file.Place.Lines)
	}
}

// track matches a listing with the tracked files, and reports whether any came, went or moved.
func (f *follower) track(l *listing) (moved bool) {
	unknown := maps.Clone(l.found)
	for _, file := range f.state.Files {
		s := unknown[file.ID]
		if s == nil && !file.lost() && l.found[file.ID] == nil {
			s = l.search(file)
		}
		path, lost := file.Path, file.lost()
		if f.update(file, s) {
			delete(unknown, file.ID)
		}
		moved = moved || file.Path != path || file.lost() != lost
	}
	maps.DeleteFunc(unknown, func(_ fileID, s *sighting) bool { return s.size == 0 })
	if len(unknown) == 0 {
		return moved
	}
	logs := map[string][]*file{}
	for _, file := range f.state.Files {
		logs[file.Log] = append(logs[file.Log], file)
	}
	for _, s := range slices.SortedFunc(maps.Values(unknown), oldestFirst) {
		tracked := len(f.state.Files)
		admitted, err := f.admit(s, logs[s.log])
		if err != nil && !errors.Is(err, errMoved) {
			f.sayOnce("%s cannot be read for now: %v", s.path, err)
		}
		logs[s.log] = append(logs[s.log], f.state.Files[tracked:]...)
		moved = moved || admitted || errors.Is(err, errMoved)
	}
	return moved
}

func oldestFirst(a, b *sighting) int {
	switch {
	case a.live && !b.live:
		return 1
	case b.live && !a.live:
		return -1
	}
	return cmp.Or(a.modified.Compare(b.modified), cmp.Compare(b.rank, a.rank), strings.Compare(a.path, b.path))
}

// update applies a sighting of the file's ID, or the lack of one. It reports whether the sighting is of this file.
func (f *follower) update(file *file, s *sighting) bool {
	idle := file.drained() && time.Since(file.changed) > holdFor
	if s == nil {
		if file.content == nil || idle {
			f.lose(file)
			return false
		}
		file.Deleted = true
		if info, err := file.content.file.Stat(); err == nil {
			file.notice(info.Size(), info.ModTime())
		}
		return false
	}
	changed := s.size != file.Size || !s.modified.Equal(file.modified) || file.lost()
	file.Path = s.path
	if changed {
		same, err := f.verify(file)
		if err != nil {
			// It is checked again at the next scan, and at each read.
			f.sayReadFailure(file, err)
			return true
		}
		if !same {
			return false
		}
	} else if idle && !s.live {
		f.release(file)
	}
	file.see(s)
	return true
}

// see records where the file is.
func (f *file) see(s *sighting) {
	if s.live {
		f.Log = s.log
	}
	f.Path, f.ID, f.Live, f.rank = s.path, s.id, s.live, s.rank
	f.Deleted, f.Lost, f.named = false, time.Time{}, false
	f.notice(s.size, s.modified)
}

func (f *file) notice(size int64, modified time.Time) {
	if size != f.Size || !modified.Equal(f.modified) {
		f.Size, f.modified, f.changed = size, modified, time.Now()
	}
}

// verify checks that the file's ID still stands for its lines, and disowns the ID if not.
func (f *follower) verify(file *file) (same bool, err error) {
	c, err := f.acquire(file)
	if err != nil {
		return false, err
	}
	defer f.putBack(file, c)
	same, err = file.isIn(c)
	if err == nil && !same {
		f.disown(file)
	}
	return same, err
}

// admit deals with a file of unknown ID, which may hold the lines of one of its log's tracked files. It reports false if
// the file must wait.
func (f *follower) admit(s *sighting, relatives []*file) (admitted bool, err error) {
	c, err := openContent(s.path, s.id)
	if err != nil {
		return false, err
	}
	defer c.close()
	if !s.live && !s.history && f.isEarlyCopy(c, relatives) {
		return false, nil
	}
	head, err := c.head()
	if err != nil && len(head) == 0 {
		return false, err
	}
	if len(head) == 0 {
		return false, nil
	}
	heir, outran := findHeir(s, c, relatives)
	if heir == nil {
		if len(f.state.Files) >= maxFiles {
			f.sayOnce("there are more than %d files; the rest wait until some are removed", maxFiles)
			return false, nil
		}
		heir = &file{Log: s.log, Head: fingerprintOf(head)}
		f.state.Files = append(f.state.Files, heir)
	}
	f.release(heir)
	heir.Archive, heir.ReadSize, heir.ReadEnd = c.archive, 0, source.Growing
	heir.see(s)
	if outran || s.history {
		return true, heir.skipTo(c, s.size)
	}
	_, err = f.verify(heir) // This also holds it open.
	return true, err
}

// isEarlyCopy reports whether c copies a file that can still be read, as it does between the two steps of copy-and-truncate.
func (f *follower) isEarlyCopy(c *content, relatives []*file) bool {
	for _, file := range relatives {
		if file.lost() || file.compressed() {
			continue
		}
		original, err := f.acquire(file)
		if err != nil {
			continue
		}
		copies := c.copies(original)
		f.putBack(file, original)
		// The check comes second, so that a truncation during the comparison is noticed.
		if same, _ := f.verify(file); same && copies {
			return true
		}
	}
	return false
}

// findHeir returns the tracked file whose lines are now in c, and whether more was read of it than c has.
func findHeir(s *sighting, c *content, relatives []*file) (heir *file, outran bool) {
	for _, file := range slices.Backward(relatives) {
		eligible := file.lost()
		if s.live {
			// A few equal bytes may be a new run's banner, so they do not make a new live file the old one.
			replaced := file.Live && (file.Deleted || file.lost() && !file.named)
			eligible = replaced && (file.Offset >= headBytes || file.ID.Inode == s.id.Inode)
		}
		if !eligible {
			continue
		}
		if same, _ := file.isIn(c); same { // What cannot be read is reported when it is read as a new file.
			return file, false
		}
	}
	for _, file := range slices.Backward(relatives) {
		if !s.live && file.lost() && !file.named && (file.Live || file.Deleted) && file.outran(c) {
			return file, true
		}
	}
	return nil, false
}

// lose notes that the file is nowhere. It is found again by its ID or by its content.
func (f *follower) lose(file *file) {
	f.release(file)
	if !file.lost() {
		file.Lost = time.Now()
	}
}

// disown is lose for a file whose ID now stands for other lines.
func (f *follower) disown(file *file) {
	f.lose(file)
	file.ID, f.unsaved = fileID{}, true
}

// acquire opens a file, and holds it open if there are descriptors to spare. The caller calls putBack.
func (f *follower) acquire(file *file) (*content, error) {
	if file.content != nil {
		return file.content, nil
	}
	c, err := openContent(file.Path, file.ID)
	if err == nil && f.open < f.maxOpen {
		file.content = c
		f.open++
	}
	return c, err
}

func (f *follower) putBack(file *file, c *content) {
	if file.content != c {
		c.close()
	}
}

func (f *follower) release(file *file) {
	if file.content != nil {
		file.content.close()
		file.content = nil
		f.open--
	}
}
