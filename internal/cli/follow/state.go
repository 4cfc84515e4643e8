package follow

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/weir/weir/client"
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
	if err := json.Unmarshal(text, s); err != nil {
		return fmt.Errorf("%s is damaged (%w); remove it to send every file again from its start", path, err)
	}
	for _, file := range s.Files {
		file.named = file.lost()
	}
	if s.Version != stateVersion {
		return fmt.Errorf("%s has version %d, and this weir reads version %d", path, s.Version, stateVersion)
	}
	if s.Topic != topic {
		return fmt.Errorf("%s keeps the place for topic %q; give topic %q its own --state", d.dir, s.Topic, topic)
	}
	return nil
}

// save returns once the state would outlast a power cut.
func (d *folder) save(s *state) error {
	if err := d.replace(s); err != nil {
		return fmt.Errorf("store the follower's place: %w", err)
	}
	return nil
}

func (d *folder) replace(s *state) error {
	path := filepath.Join(d.dir, stateFile)
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(draft).Encode(s), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(d.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (d *folder) close() { _ = d.lock.Unlock() } // The end of the process unlocks it in any case.
