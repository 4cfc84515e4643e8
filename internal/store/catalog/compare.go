package catalog

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/weir/weir/internal/store/broker"
)

// contents is the messages of a catalog or of its spare, by key. Each has its revision in the catalog as its Seq.
type contents map[string]broker.Message

func (c contents) inOrder() []broker.Message {
	return slices.SortedFunc(maps.Values(c), func(a, b broker.Message) int { return cmp.Compare(a.Seq, b.Seq) })
}

func (c contents) last() (last Revision) {
	for _, m := range c {
		last = max(last, m.Seq)
	}
	return last
}

// tally counts the documents that were live at a revision and are unchanged, and the keys that have changed since.
func (c contents) tally(at Revision) (count, sum, changed uint64) {
	for _, m := range c {
		switch {
		case m.Key == horizonKey:
		case m.Seq > at:
			changed++
		case len(m.Data) > 0:
			count++
			sum += uint64(m.Seq)
		}
	}
	return count, sum, changed
}

// matches reports whether the live documents are just those that were marked.
func (c contents) matches(mark broker.Mark) bool {
	count, sum, _ := c.tally(mark.Last)
	return mark.Last > 0 && c.last() >= mark.Last && count == mark.Count && sum == mark.Sum
}

// lacksSomeOf reports whether a marked document is missing or has gone back. Each later change may account for one.
func (c contents) lacksSomeOf(mark broker.Mark) bool {
	count, sum, changed := c.tally(mark.Last)
	return c.last() < mark.Last || count+changed < mark.Count || sum+changed*uint64(mark.Last) < mark.Sum
}

// findings is how a catalog and its spare differ. A spare that is only behind is no finding.
type findings struct {
	best    contents         // the latest of each key
	putBack []broker.Message // what the catalog lacks, or has an earlier revision of
	recopy  []broker.Message // the same of the spare
	// These have outlived a deletion that has been forgotten, in the catalog and in the spare.
	revived, revivedSpares []broker.Message
	lost                   bool // something is in neither
}

func (f findings) catalogIsWhole() bool { return len(f.putBack) == 0 && len(f.revived) == 0 && !f.lost }

// compare takes a mark, a spare, the catalog's last sequence and its messages. They must have been read in that order, so
// that without damage each is at least as new as the one before.
func compare(mark broker.Mark, spare contents, end Revision, catalog contents) (findings, error) {
	f := findings{best: contents{}}
	maps.Copy(f.best, catalog)
	for key, m := range spare {
		if m.Seq > catalog[key].Seq {
			f.best[key] = m
		}
	}
	var h horizon
	if m, found := f.best[horizonKey]; found {
		if err := json.Unmarshal(m.Data, &h); err != nil {
			return findings{}, err
		}
	}
	// Up to the horizon, a key that only one side has is either lost from the other or has come back. The mark tells which.
	catalogMatches, spareMatches := catalog.matches(mark), spare.matches(mark)
	spareLast := spare.last()
	for _, m := range f.best.inOrder() {
		inCatalog, inSpare := catalog[m.Key].Seq, spare[m.Key].Seq
		old, deletion := m.Seq <= min(h.Forgotten, mark.Last), len(m.Data) == 0
		switch {
		case inCatalog == inSpare:
		case deletion && m.Seq <= h.Forgotten && min(inCatalog, inSpare) == 0: // It is being forgotten.
		case old && inCatalog == 0 && catalogMatches && !spareMatches:
			f.revivedSpares = append(f.revivedSpares, m)
			delete(f.best, m.Key)
		case old && inSpare == 0 && spareMatches && !catalogMatches:
			f.revived = append(f.revived, m)
			delete(f.best, m.Key)
		case inCatalog < inSpare:
			f.putBack = append(f.putBack, m)
		case m.Seq <= max(spareLast, mark.Last):
			f.recopy = append(f.recopy, m)
		}
	}
	f.lost = f.best.last() < end || f.best.lacksSomeOf(mark)
	return f, nil
}
