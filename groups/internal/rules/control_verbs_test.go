package rules

import (
	"maps"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

// places reads words such as 2, a partition, and 2@7, an offset in it.
func places(words []string) (keys []partitionKey, wanted []ClaimedPartition) {
	for _, word := range words {
		partition, offset, _ := strings.Cut(word, "@")
		n, _ := strconv.Atoi(partition)
		at, _ := strconv.Atoi(offset)
		keys, wanted = append(keys, numbered(n)), append(wanted, ClaimedPartition{Key: numbered(n), Offset: record.Offset(at)})
	}
	return keys, wanted
}

// choose is "claim A 1 2@7" or "release A 1". It commits first, as a well-behaved consumer does.
func (w *world) choose(c *consumer, verb string, words []string) (string, error) {
	w.commit(c)
	if err := w.checkLease(c); err != nil {
		return "", err
	}
	keys, wanted := places(words)
	e, asked := Release(c.name, c.lease, keys), maps.Clone(w.asked)
	if verb == "claim" {
		e = Claim(c.name, c.lease, wanted)
		for _, at := range wanted {
			w.asked[recordID{at.Key, at.Offset}] = at.Offset != 0
		}
	}
	err := w.apply(e)
	if err != nil {
		w.asked = asked
	}
	return w.String(), err
}

// reset is "reset 1@4 2@1". In a half-reset the gateway dies once it has moved the checkpoints.
func (w *world) reset(words []string, whole bool) (string, error) {
	keys, wanted := places(words)
	if err := w.apply(BeginReset(keys)); err != nil {
		return "", err
	}
	for _, to := range wanted {
		cp := w.rules.moved(w.checkpoints[to.Key], to.Offset)
		w.tenures[to.Key] = &tenancy{}
		w.noteJump(recordID{to.Key, to.Offset})
		w.storeCheckpoint(to.Key, cp)
	}
	if !whole {
		return w.String(), nil
	}
	err := w.apply(FinishReset(keys))
	return w.String(), err
}

// lister is a listing consumer that lists whatever its last reply held. It reads nothing.
type lister struct {
	working map[partitionKey]bool
	jobs    map[partitionKey]job
}

// job is when a lister was last told of a partition, and when it then first left it out of its list.
type job struct {
	grant         groupstate.Version
	told, dropped record.Millis
}

func (w *world) attend(name string) (string, error) {
	l, now := w.listers[name], w.redis.Now
	if l == nil {
		l = &lister{jobs: map[partitionKey]job{}}
		w.listers[name] = l
	}
	for key, j := range l.jobs {
		if !l.working[key] && j.dropped == never {
			j.dropped = now
			l.jobs[key] = j
		}
	}
	if w.redis.Deadlines[name] > now {
		w.redis.Deadlines[name] = now.Add(worldLease)
	}
	err := w.apply(ListingHeartbeat(name, groupstate.Member{Lease: w.unique(), Timeout: worldLease, Listing: true}, l.working))
	l.working = map[partitionKey]bool{}
	for _, key := range w.settings.Partitions {
		if slot := w.redis.Slots[key]; slot.Owner == name && slot.Told && slot.MovingTo == "" {
			w.beginEpoch(key)
			l.working[key], l.jobs[key] = true, job{slot.Grant, now, never}
		}
	}
	return w.String(), err
}
