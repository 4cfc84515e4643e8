package e2e

import (
	"maps"
	"slices"
	"testing"
)

// kafkaHistory is what franz-go's users saw. Partitions have Weir's numbers.
type kafkaHistory struct {
	Acked    []kafkaAck
	Handled  []kafkaRecord
	Commits  []kafkaCommit
	Readings []kafkaReading
	Events   map[string]int // for the totals
	Faults   []faultEvent
	Log      map[int][]storedRecord // read back over HTTP
	Ends     map[int]int
}

type kafkaRecord struct {
	Partition, Offset int
	Body              string
}

// kafkaAck is a producer's Nth record, at the place that it was told.
type kafkaAck struct {
	Producer, N int
	kafkaRecord
}

// kafkaCommit is a commit, from its first attempt to its last.
type kafkaCommit struct {
	interval
	Protocol string
	Offsets  map[int]int
	Answered bool
	Stale    bool // it began after another member had been given the partition
}

// kafkaReading is the group's checkpoints, as OffsetFetch gave them.
type kafkaReading struct {
	interval
	Offsets map[int]int
}

func (h *kafkaHistory) allHandled() bool {
	handled := map[kafkaRecord]bool{}
	for _, r := range h.Handled {
		handled[r] = true
	}
	return !slices.ContainsFunc(h.Acked, func(ack kafkaAck) bool { return !handled[ack.kafkaRecord] })
}

type kafkaChecker struct {
	checker
	seen *kafkaHistory
}

// checkKafka is a pure function of a history in which the producers flushed and the group read to the end.
func checkKafka(h *kafkaHistory) findings {
	c := &kafkaChecker{checker{history: &history{Lease: chaosLease, Faults: h.Faults, Log: h.Log, Ends: h.Ends}}, h}
	c.storedOnceAndHandled()
	for _, p := range slices.Sorted(maps.Keys(h.Log)) {
		c.logIsDense(p)
		c.producersKeepOrder(p)
		c.noStaleCommitCounts(p)
	}
	for _, commit := range h.Commits {
		if commit.Stale && commit.Answered {
			c.Stale++
		}
	}
	return c.findings
}

// storedOnceAndHandled: the log is just what was acknowledged, each record where its producer was told, and all of it is handled.
func (c *kafkaChecker) storedOnceAndHandled() {
	acked, stored, handled := map[kafkaRecord]bool{}, map[kafkaRecord]bool{}, map[kafkaRecord]bool{}
	for _, ack := range c.seen.Acked {
		acked[ack.kafkaRecord] = true
	}
	for _, p := range slices.Sorted(maps.Keys(c.Log)) {
		for _, at := range c.Log[p] {
			r := kafkaRecord{p, at.Offset, at.Body}
			stored[r] = true
			if !acked[r] {
				c.broke("S3", "%+v is stored, but was not acknowledged there", r)
			}
		}
	}
	for _, r := range c.seen.Handled {
		handled[r] = true
		if !stored[r] {
			c.broke("L1", "%+v was handled, but is not stored", r)
		}
	}
	for _, ack := range c.seen.Acked {
		if !stored[ack.kafkaRecord] {
			c.broke("L1", "%+v was acknowledged, but is not stored", ack)
		} else if !handled[ack.kafkaRecord] {
			c.broke("G2", "%+v was never handled", ack)
		}
	}
}

func (c *kafkaChecker) producersKeepOrder(p int) {
	latest := map[int]kafkaAck{}
	for _, ack := range slices.SortedFunc(slices.Values(c.seen.Acked), func(a, b kafkaAck) int { return a.N - b.N }) {
		if ack.Partition != p {
			continue
		}
		if before := latest[ack.Producer]; ack.Offset <= before.Offset {
			c.broke("order", "%+v lies before %+v", ack, before)
		}
		latest[ack.Producer] = ack
	}
}

// noStaleCommitCounts: a checkpoint is the start or what an owner has sent, and goes back only for a cause.
func (c *kafkaChecker) noStaleCommitCounts(p int) {
	sent := map[int][]kafkaCommit{}
	for _, commit := range c.seen.Commits {
		sent[commit.Offsets[p]] = append(sent[commit.Offsets[p]], commit)
	}
	readings := slices.SortedFunc(slices.Values(c.seen.Readings), func(a, b kafkaReading) int { return int(a.Start - b.Start) })
	var last kafkaReading
	for _, reading := range readings {
		at := reading.Offsets[p]
		// A Redis that goes back can return a partition to its last owner.
		earned := func(commit kafkaCommit) bool {
			return commit.Start <= reading.End && (!commit.Stale || c.rewoundDuring(commit.interval))
		}
		// An owner may lower its checkpoint, and so may an attempt of its own that it had stopped waiting for.
		mayLower := func(commit kafkaCommit) bool {
			return !commit.Answered || commit.End-commit.Start >= kafkaTimeout || c.rewoundDuring(commit.interval)
		}
		switch {
		case at == last.Offsets[p]:
		case at != 1 && !slices.ContainsFunc(sent[at], earned):
			c.broke("G1", "partition %d: the checkpoint was %d at %d, which no owner had sent; commits of it: %+v", p, at, reading.End, sent[at])
		case at < last.Offsets[p] && last.End < reading.Start && !slices.ContainsFunc(sent[at], mayLower):
			c.broke("G3", "partition %d: the checkpoint went back from %d to %d at %d; commits of it: %+v", p, last.Offsets[p], at, reading.End, sent[at])
		}
		last = reading
	}
}

// soundKafkaHistory has three records, which are committed in two steps, and then a stale commit that does not count.
func soundKafkaHistory() *kafkaHistory {
	a, b, c := kafkaRecord{1, 1, "a"}, kafkaRecord{1, 2, "b"}, kafkaRecord{1, 3, "c"}
	return &kafkaHistory{
		Acked:   []kafkaAck{{0, 0, a}, {0, 1, b}, {0, 2, c}},
		Log:     map[int][]storedRecord{1: {{1, 0, "a"}, {2, 0, "b"}, {3, 0, "c"}}},
		Ends:    map[int]int{1: 4},
		Handled: []kafkaRecord{a, b, c},
		Commits: []kafkaCommit{
			{interval: seconds(1, 2), Offsets: map[int]int{1: 3}, Answered: true},
			{interval: seconds(3, 4), Offsets: map[int]int{1: 4}, Answered: true},
			{interval: seconds(7, 8), Offsets: map[int]int{1: staleOffset}, Answered: true, Stale: true},
		},
		Readings: []kafkaReading{{seconds(5, 6), map[int]int{1: 4}}, {seconds(9, 10), map[int]int{1: 4}}},
	}
}

func TestKafkaCheckerFindsPlantedFaults(t *testing.T) {
	t.Parallel()
	for _, planted := range []struct {
		name, rule string
		plant      func(h *kafkaHistory)
	}{
		{"nothing", "", func(*kafkaHistory) {}},
		{"a lost record", "L1", func(h *kafkaHistory) { h.Log[1], h.Ends[1], h.Handled = h.Log[1][:2], 3, h.Handled[:2] }},
		{"a record stored twice", "S3", func(h *kafkaHistory) { h.Log[1], h.Ends[1] = append(h.Log[1], storedRecord{4, 0, "c"}), 5 }},
		{"records out of order", "order", func(h *kafkaHistory) { h.Acked[1].N, h.Acked[2].N = 2, 1 }},
		{"a skipped record", "G2", func(h *kafkaHistory) { h.Handled = h.Handled[1:] }},
		{"a record from nowhere", "L1", func(h *kafkaHistory) { h.Handled = append(h.Handled, kafkaRecord{1, 3, "d"}) }},
		{"a stale commit that counts", "G1", func(h *kafkaHistory) { h.Readings[1].Offsets[1] = staleOffset }},
		{"a checkpoint that nobody sent", "G1", func(h *kafkaHistory) { h.Readings[1].Offsets[1] = 5 }},
		{"an old commit that counts again", "G3", func(h *kafkaHistory) { h.Readings[1].Offsets[1] = 3 }},
		{"an unanswered commit that counts late", "", func(h *kafkaHistory) { h.Readings[1].Offsets[1], h.Commits[0].Answered = 3, false }},
	} {
		h := soundKafkaHistory()
		planted.plant(h)
		var rules string
		for _, v := range checkKafka(h).Violations {
			rules += v.Rule
		}
		equal(t, "rules broken by "+planted.name, rules, planted.rule)
	}
}
