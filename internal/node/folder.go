package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/weir/weir/internal/atomicfile"
	"github.com/weir/weir/internal/plaintext"
)

// FormatVersion is the newest layout of a data folder that this program can open, and the one that it creates.
const FormatVersion = 2

// What a data folder holds, besides the secrets.
const (
	formatFile = "format.json"
	lockFile   = "lock"
	storeDir   = "nats"
)

// mode says how a folder's NATS server runs. NATS deletes the streams of a standalone store that it opens as a
// cluster's, so a folder keeps its mode for life.
type mode string

const (
	standalone mode = "standalone"
	clustered  mode = "clustered"
	outside    mode = "outside" // the folder holds only secrets
)

type format struct {
	Version int    `json:"version"`
	Mode    mode   `json:"mode"`
	Node    string `json:"node,omitempty"` // a cluster knows its members by name
}

// folder is a data folder that this process has locked. The lock goes with the process, however it ends.
type folder struct {
	dir     string
	node    string
	lock    *flock.Flock
	version int // as stored
}

// openFolder creates or opens a data folder. One that it refuses is left as it was.
func openFolder(dir string, m mode, node string) (*folder, error) {
	f := &folder{dir: dir, node: node, lock: flock.New(filepath.Join(dir, lockFile))}
	if err := f.open(m); err != nil {
		f.close()
		return nil, fmt.Errorf("data folder %s: %w", dir, err)
	}
	return f, nil
}

func (f *folder) open(m mode) error {
	// Locking creates a file, so the format is checked before it, and again once no other process can be changing it.
	if _, err := f.checkFormat(m); err != nil {
		return err
	}
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	locked, err := f.lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return errors.New("it is in use, locked by another Weir process; stop that one, or give this one another --data")
	}
	if found, err := f.checkFormat(m); found || err != nil {
		return err
	}
	return f.raise(m)
}

// raise gives the folder this program's version. An older one keeps its own for as long as its release can still run on it.
func (f *folder) raise(m mode) error {
	if f.version == FormatVersion {
		return nil
	}
	data, err := json.Marshal(format{Version: FormatVersion, Mode: m, Node: f.node})
	if err != nil {
		return err
	}
	if err := f.save(formatFile, string(data)); err != nil {
		return err
	}
	f.version = FormatVersion
	return nil
}

func (f *folder) close() { _ = f.lock.Close() } // Exiting releases the lock in any case.

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) hasStore() bool {
	_, err := os.Stat(f.path(storeDir))
	return err == nil
}

func (f *folder) checkFormat(m mode) (found bool, err error) {
	data, err := plaintext.ReadFile(f.path(formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		if f.hasStore() {
			return false, fmt.Errorf("it holds %s but no %s, so its format is unknown; %s, or give another --data",
				storeDir, formatFile, f.howToMend(m))
		}
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var have format
	err = json.Unmarshal(data, &have)
	switch {
	case have.Version > FormatVersion: // First, because a newer format may give the other fields new types.
		return true, fmt.Errorf("its format version is %d, newer than the %d that this program knows; run a newer Weir",
			have.Version, FormatVersion)
	case err != nil || have.Version < 1 || !slices.Contains([]mode{standalone, clustered, outside}, have.Mode):
		return true, fmt.Errorf("%s is damaged: it gives no format version and mode; %s", formatFile, f.howToMend(m))
	case have.Mode != m:
		return true, fmt.Errorf("its mode is %q, and opening it as %q would lose its records; give another "+
			"--data, and move the records with weir backup and weir restore", have.Mode, m)
	case have.Node != f.node:
		return true, fmt.Errorf("it belongs to node %q, not %q; give that --node, or another --data", have.Node, f.node)
	}
	f.version = have.Version
	return true, nil
}

// howToMend leaves it to the operator to vouch for the mode, since a wrong one would lose the records.
func (f *folder) howToMend(m mode) string {
	line, _ := json.Marshal(format{Version: FormatVersion, Mode: m, Node: f.node}) // Numbers and strings cannot fail.
	return fmt.Sprintf("restore that file, or if the folder last ran with these settings, write %s into it", line)
}

// save stores a line in a file that only its owner can read. After a crash the file is whole, or as it was before.
func (f *folder) save(name, line string) error {
	return atomicfile.Write(f.path(name), []byte(line+"\n"))
}
