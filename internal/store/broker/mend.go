package broker

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

func (d *disk) streamDir(stream string) string {
	return filepath.Join(d.dir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams", stream)
}

// streams lists Weir's streams that have a folder here.
func (d *disk) streams() (names []string, err error) {
	folders, err := readDirIfAny(d.streamDir(""))
	for _, folder := range folders {
		if strings.HasPrefix(folder.Name(), streamPrefix) {
			names = append(names, folder.Name())
		}
	}
	return names, err
}

// wasCut reports whether mendFiles took messages out of a table's middle. An outside NATS has no disk here.
func (d *disk) wasCut(stream string) bool {
	if d == nil {
		return false
	}
	_, cut := d.cutTables.Load(stream)
	return cut
}

// mendFiles puts the files of a server that stands alone in a state that NATS can serve. The server must not be running.
func (d *disk) mendFiles(log *slog.Logger) error {
	names, err := d.streams()
	if err != nil {
		return err
	}
	for _, name := range names {
		stream := (&Conn{replicas: 1}).streamNamed(name)
		if err := d.mendSettings(stream, log); err != nil {
			return err
		}
		cut, err := d.dropBadMessages(stream, log)
		if err != nil {
			return err
		}
		// A cut tail may be a write that was never acknowledged. The table's mark tells.
		if cut.middle && stream.isTable() {
			d.cutTables.Store(name, true)
		}
	}
	return nil
}

func (s Stream) isTable() bool { return s.kind == tableStream || s.kind == systemTable }

// mendSettings writes a stream's settings anew if they are damaged, since NATS would leave the stream out.
func (d *disk) mendSettings(stream Stream, log *slog.Logger) error {
	dir := d.streamDir(stream.name)
	// A crash while a stream is being made leaves a folder with no messages, which is no damage.
	if filled, err := holdsMessages(dir); err != nil || !filled {
		return err
	}
	settingsPath, sumPath := filepath.Join(dir, server.JetStreamMetaFile), filepath.Join(dir, server.JetStreamMetaFileSum)
	settings, err := readFileIfAny(settingsPath)
	if err != nil {
		return err
	}
	sum, err := readFileIfAny(sumPath)
	if err != nil {
		return err
	}
	if string(sum) == settingsSum(stream.name, settings) {
		return nil
	}
	settings, err = json.Marshal(struct {
		Created time.Time
		jetstream.StreamConfig
	}{time.Now().UTC(), stream.config()})
	if err != nil {
		return err
	}
	log.Error("a stream's settings are damaged, and are written anew; its messages are not affected", "stream", stream.name)
	// These need no sync: if a crash tears them, the next start does this again.
	if err := os.WriteFile(settingsPath, settings, 0o600); err != nil {
		return err
	}
	return os.WriteFile(sumPath, []byte(settingsSum(stream.name, settings)), 0o600)
}

func settingsSum(stream string, settings []byte) string {
	key := sha256.Sum256([]byte(stream))
	hash, _ := highwayhash.New64(key[:]) // It fails only for a key of another length.
	hash.Write(settings)
	return hex.EncodeToString(hash.Sum(nil))
}

func readFileIfAny(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}
