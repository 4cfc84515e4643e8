package broker

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server/archive"

	"github.com/weir/weir/internal/api"
)

// CheckSnapshot refuses a snapshot in a format that this NATS cannot restore. It reads only the start.
func (c *Conn) CheckSnapshot(snapshot io.Reader) error {
	version := c.serverVersion()
	if !messageSnapshotsSince.newerThan(version) || !listsMessages(snapshot) {
		return nil
	}
	return api.Errorf(api.Conflict, "the archive needs NATS %s or later, and this NATS is version %s; upgrade NATS, or "+
		"restore into Weir's embedded store", messageSnapshotsSince, version)
}

func listsMessages(snapshot io.Reader) bool {
	start := make([]byte, len(archive.MagicBytes))
	_, err := io.ReadFull(s2.NewReader(snapshot), start)
	return err == nil && string(start) == archive.MagicBytes
}

// copySnapshot passes a snapshot on in a form that restores to a log with no gap.
func copySnapshot(w io.Writer, snapshot io.Reader) error {
	var start bytes.Buffer
	isList := listsMessages(io.TeeReader(snapshot, &start))
	whole := io.MultiReader(&start, snapshot)
	if isList {
		_, err := io.Copy(w, whole)
		return err
	}
	return copyWithoutIndex(w, whole)
}

// copyWithoutIndex copies a snapshot that is made of a stream's files. Its index was taken after its messages, so under
// load it counts messages that are not there, and the log would end in a gap. With no index NATS counts them itself.
func copyWithoutIndex(w io.Writer, snapshot io.Reader) error {
	compressed := s2.NewWriter(w, s2.WriterConcurrency(1))
	in, out := tar.NewReader(s2.NewReader(snapshot)), tar.NewWriter(compressed)
	for {
		file, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if file.Name == "msgs/index.db" {
			continue
		}
		if err := out.WriteHeader(file); err != nil {
			return err
		}
		if _, err := io.CopyN(out, in, file.Size); err != nil {
			return err
		}
	}
	if err := out.Close(); err != nil {
		return err
	}
	return compressed.Close()
}
