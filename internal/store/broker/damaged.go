package broker

import (
	"maps"
	"os"
	"sync"
)

// CopyDamage is what is wrong with a node's copy of a stream.
type CopyDamage struct {
	Reason string `json:"reason"`
	// Rebuilding says that the copy has been discarded, and is being filled from the others.
	Rebuilding bool `json:"rebuilding,omitempty"`
}

// damagedCopies is what this node has found wrong with its own copies. The zero value is ready to use.
type damagedCopies struct {
	mu       sync.Mutex
	byStream map[string]CopyDamage
	// pending has the streams whose files the next restart deals with, and in a cluster their Raft groups.
	pending map[string]string
}

func (d *damagedCopies) list() map[string]CopyDamage {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.byStream)
}

// add reports whether the damage is news.
func (d *damagedCopies) add(stream, reason string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if known, found := d.byStream[stream]; found && !known.Rebuilding {
		return false
	}
	if d.byStream == nil {
		d.byStream = map[string]CopyDamage{}
	}
	d.byStream[stream] = CopyDamage{Reason: reason}
	return true
}

func (d *damagedCopies) remove(stream string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.byStream, stream)
}

// schedule has the server restarted, for the sake of those streams.
func (d *damagedCopies) schedule(raftGroups map[string]string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pending = raftGroups
}

func (d *damagedCopies) scheduled() map[string]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pending
}

func (d *damagedCopies) markRebuilding(stream string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if damage, found := d.byStream[stream]; found {
		damage.Rebuilding = true
		d.byStream[stream] = damage
	}
}

// noteDamage records what a check has found. A server that stands alone is restarted, which mends its tables' files. In a
// cluster, the copy waits for System.Rebuild.
func (s *Server) noteDamage(stream, reason string) {
	if !s.clustered {
		logDamage(s.log, stream, reason)
		s.damaged.schedule(map[string]string{stream: ""})
	} else if s.damaged.add(stream, reason) {
		logDamage(s.log, stream, reason)
	}
}

// discardCopies removes copies from a cluster's node that is not running. JetStream then fills them as on an empty disk.
func (s *Server) discardCopies(raftGroups map[string]string) error {
	for stream, group := range raftGroups {
		// The Raft log goes first. Left alone, it would vouch for messages that the node no longer has.
		if group != "" {
			if err := os.RemoveAll(s.disk.raftDir(group)); err != nil {
				return err
			}
		}
		if err := os.RemoveAll(s.disk.streamDir(stream)); err != nil {
			return err
		}
		s.damaged.markRebuilding(stream)
	}
	return nil
}
