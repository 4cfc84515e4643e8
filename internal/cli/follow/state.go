package follow

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/atomicfile"
)

const (
	stateVersion = 1
	stateFile    = "state.json"
	lockFile     = "lock"
)

// state is all that a follower keeps between runs.
type state struct {
	Version  int
	Topic    string
	Patterns []string // that have been scanned
	Files    []*file
	Pending  *pendingBatch `json:",omitempty"`
}

// pendingBatch may or may not be stored. Its bytes are those from each file's Before to its position.
type pendingBatch struct {
	ID      client.BatchID
	Sent    time.Time
	Records int
}

// folder is a state folder that this process has locked.
type folder struct {
	dir  string
	lock *flock.Flock
}

// openFolder makes and locks the folder, and reads any state in it over s.
func openFolder(dir string, s *state) (*folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("--state: %w", err)
	}
	d := &folder{dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	locked, err := d.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("--state: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another follower is using %s; give each its own --state", dir)
	}
	if err := d.load(s); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *folder) load(s *state) error {
	path, topic := filepath.Join(d.dir, stateFile), s.Topic
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	err = json.Unmarshal(text, s)
	if err == nil && s.Version == stateVersion && slices.ContainsFunc(s.Files, isImpossible) {
		err = errors.New("it has an impossible place in a file")
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); remove it to send every file again from its start", path, err)
	}
	if s.Version != stateVersion {
		return fmt.Errorf("%s has version %d, and this weir reads version %d", path, s.Version, stateVersion)
	}
	if s.Topic != topic {
		return fmt.Errorf("%s keeps the place for topic %q; give topic %q its own --state", d.dir, s.Topic, topic)
	}
	for _, file := range s.Files {
		file.named = file.lost()
	}
	return nil
}

// isImpossible reports whether a stored file has numbers that no follower writes, and that reading would index by.
func isImpossible(f *file) bool {
	return f == nil || !f.Head.isPossible() || !f.isPossible() || f.Before != nil && !f.Before.isPossible()
}

// save returns once the state would outlast a power cut.
func (d *folder) save(s *state) error {
	text, err := json.Marshal(s)
	if err == nil {
		err = atomicfile.Write(filepath.Join(d.dir, stateFile), append(text, '\n'))
	}
	if err != nil {
		return fmt.Errorf("store the follower's place: %w", err)
	}
	return nil
}

func (d *folder) close() { _ = d.lock.Unlock() } // The end of the process unlocks it in any case.
