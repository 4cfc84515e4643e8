package broker

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"
)

// Damage lists this node's damaged copies, by stream, until they have been rebuilt.
func (s *System) Damage() map[string]CopyDamage { return s.server.damaged.list() }

// ReportDamage adds a copy to Damage.
func (s *System) ReportDamage(stream, reason string) { s.server.noteDamage(stream, reason) }

// ClearDamage takes a copy out of Damage.
func (s *System) ClearDamage(stream string) { s.server.damaged.remove(stream) }

// CheckJournals reads this node's copies of the journals, which are small, and adds the damaged ones to Damage. Its tables
// were read before NATS started, and its other copies are left to the background check.
func (s *System) CheckJournals(ctx context.Context) {
	s.server.checkStreams(ctx, func(stream Stream) bool { return stream.kind == journalStream }, nil)
}

// Rebuild discards this node's copies of those streams, which the caller must know to be whole on other nodes. NATS cannot
// do that to one copy while it runs, so this node's server is restarted, in the background.
func (s *System) Rebuild(streams []StreamState) {
	raftGroups := map[string]string{}
	for _, stream := range streams {
		raftGroups[stream.Name] = stream.raftGroup
	}
	s.server.damaged.schedule(raftGroups)
}

// Restarting reports whether a Rebuild is waiting for its restart.
func (s *System) Restarting() bool { return len(s.server.damaged.scheduled()) > 0 }

func (d *disk) raftDir(group string) string {
	return filepath.Join(d.dir, server.JetStreamStoreDir, server.DEFAULT_SYSTEM_ACCOUNT, "_js_", group)
}

// prepareCopies puts the files of a cluster's node in a state from which it can catch up. The server must not be running.
func (s *Server) prepareCopies() error {
	if err := s.dropBadRaftLogs(); err != nil {
		return err
	}
	names, err := s.disk.streams()
	if err != nil {
		return err
	}
	for _, name := range names {
		stream := (&Conn{replicas: ClusterReplicas}).streamNamed(name)
		if err := s.disk.mendSettings(stream, s.log); err != nil {
			return err
		}
		if stream.isTable() {
			if err := s.prepareTable(stream); err != nil {
				return err
			}
		}
	}
	return nil
}

// prepareTable deals with what a survey cannot see: a table that loses a message gets the key's earlier one back, and so
// has as many as the other copies.
func (s *Server) prepareTable(table Stream) error {
	stream := table.name
	// From its index NATS would take the last sequence of a tail that is gone, and the copy would pass for current.
	if err := s.disk.removeIndex(stream); err != nil {
		return err
	}
	cut, err := s.disk.dropBadMessages(table, s.log)
	switch {
	case cut.middle:
		s.noteDamage(stream, "a block had damaged messages")
	case cut.tail && s.damaged.add(stream, "its end was torn or damaged"):
		s.damaged.markRebuilding(stream) // It is only behind.
	}
	return err
}

// dropBadRaftLogs removes each Raft log whose snapshot is damaged, which NATS would refuse to open for good. The node keeps
// its streams' messages, and the group's leader brings it up to date. NATS itself cuts a log at a damaged entry.
func (s *Server) dropBadRaftLogs() error {
	groups, err := readDirIfAny(s.disk.raftDir(""))
	if err != nil {
		return err
	}
	for _, group := range groups {
		dir := s.disk.raftDir(group.Name())
		sound, err := raftSnapshotsAreSound(dir)
		if err != nil {
			return err
		}
		if sound {
			continue
		}
		s.log.Error("a Raft snapshot is damaged; this node discards that log, and catches up from the others", "group", group.Name())
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	return nil
}

// raftSnapshotName leaves out a draft, which a crash may have torn.
var raftSnapshotName = regexp.MustCompile(`^snap\.\d+\.\d+$`)

// raftSnapshotsAreSound checks the checksum with which each of a group's snapshots ends.
func raftSnapshotsAreSound(groupDir string) (bool, error) {
	files, err := readDirIfAny(filepath.Join(groupDir, "snapshots"))
	if err != nil {
		return false, err
	}
	key := sha256.Sum256([]byte(filepath.Base(groupDir)))
	for _, file := range files {
		if !raftSnapshotName.MatchString(file.Name()) {
			continue
		}
		data, err := os.ReadFile(filepath.Join(groupDir, "snapshots", file.Name()))
		if err != nil {
			return false, err
		}
		end := len(data) - checksumSize
		if end < 0 || highwayhash.Sum64(data[:end], key[:]) != binary.LittleEndian.Uint64(data[end:]) {
			return false, nil
		}
	}
	return true, nil
}

// isShort reports whether a node's copy has reached a stream's end, and lacks messages that each of two or more other such
// copies holds. It can be so for a moment without damage, when it is the first to apply a purge.
func isShort(node, stream string, end Seq, reports map[string]nodeReport) bool {
	own, held := reports[node].streams[stream]
	if !held || Seq(own.State.LastSeq) < end {
		return false
	}
	fuller := 0
	for other, report := range reports {
		theirs, held := report.streams[stream]
		if other == node || !held || Seq(theirs.State.LastSeq) < end {
			continue
		}
		if removed(own.State) <= removed(theirs.State) {
			return false
		}
		// Each rewrite of a key removes a message, so a table that is further on has rightly removed more.
		if own.State.LastSeq > theirs.State.LastSeq && new(Conn).streamNamed(stream).isTable() {
			return false
		}
		fuller++
	}
	return fuller >= 2
}

// removed counts the messages that a copy has had and no longer holds.
func removed(state server.StreamState) uint64 { return state.LastSeq - state.Msgs }
