package groups

import (
	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// claimed is a partition that a consumer asks for.
type claimed struct {
	key    partitionKey
	ref    api.PartitionRef // for errors
	offset record.Offset    // where to start; 0 for the checkpoint
}

// claim reserves all of some partitions for a consumer, or none. Rebalancing then moves them, at once if they are free.
func claim(name, lease string, wanted []claimed) event {
	return func(t *transition) error {
		if err := t.checkClaimant(name, lease); err != nil {
			return err
		}
		t.because(api.CauseClaim, name)
		for _, w := range wanted {
			slot, ok := t.next.Slots[w.key]
			canary := reached(t.terms.marks[w.key].canaryFrom, t.progress[w.key])
			switch {
			case !ok:
				return api.Errorf(api.Conflict, "the group no longer subscribes to topic %q", w.ref.Topic)
			case slot.Claimed != "" && slot.Claimed != name:
				taken := api.Errorf(api.PartitionTaken, "partition %d of topic %q is claimed by consumer %q; it must release it first",
					w.ref.Partition, w.ref.Topic, slot.Claimed)
				taken.Owner = slot.Claimed
				return taken
			case t.barred(name, canary), t.crossesLanes(name, w):
				return api.Errorf(api.Conflict, "partition %d of topic %q has records of the other lane there; claim one in "+
					"this consumer's lane", w.ref.Partition, w.ref.Topic)
			}
			slot.Claimed, slot.ClaimAt = name, w.offset
			t.next.Slots[w.key] = slot
			if slot.KeptFor == name || slot.Owner == name && w.offset != 0 {
				t.grant(w.key, name)
			}
		}
		return nil
	}
}

// crossesLanes reports whether a claim's offset would replay the default lane's records to a canary consumer, or have a
// default consumer skip records that are held for the canary.
func (t *transition) crossesLanes(name string, w claimed) bool {
	from := t.terms.marks[w.key].canaryFrom
	if t.next.Members[name].Canary {
		return w.offset != 0 && w.offset < from
	}
	return t.terms.hold && from != 0 && w.offset > from
}

// release gives up claims at once, with no wait for a commit. Releasing what is not claimed does nothing.
func release(name, lease string, keys []partitionKey) event {
	return func(t *transition) error {
		if err := t.checkClaimant(name, lease); err != nil {
			return err
		}
		t.because(api.CauseRelease, name)
		for _, key := range keys {
			slot := t.next.Slots[key]
			if slot.Claimed != name {
				continue
			}
			if slot.Claimed, slot.ClaimAt = "", 0; slot.Owner == name {
				slot = assignstore.Slot{}
			}
			t.next.Slots[key] = slot
		}
		return nil
	}
}

// inSequence applies a numbered claim or release once, and never after a later one. 0 is no number.
func inSequence(name, lease string, sequence uint64, e event) event {
	return func(t *transition) error {
		m := t.next.Members[name]
		switch {
		case sequence == 0 || m.Lease != lease:
			return e(t)
		case sequence == m.Sequence:
			return nil
		case sequence < m.Sequence:
			return api.Errorf(api.Conflict, "sequence is %d, but call %d has been applied; give each claim and release "+
				"a higher one", sequence, m.Sequence)
		}
		m.Sequence = sequence
		t.next.Members[name] = m
		return e(t)
	}
}

func (t *transition) checkClaimant(name, lease string) error {
	m := t.next.Members[name]
	if m.Lease != lease {
		return leaseError(t.next, name, lease)
	}
	if !m.Claims {
		return api.Errorf(api.Conflict, `consumer %q is assigned its partitions by the server; register it with "assignment":"client"`, name)
	}
	return nil
}
