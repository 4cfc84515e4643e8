package e2e

// afterSplit puts the third record in a second partition, from which B reads it at some time. A reads the others at 10.
func afterSplit(h *history, at int) {
	c := storedRecord{1, 3000, "c"}
	h.Log, h.Ends = map[int][]storedRecord{1: h.Log[1][:2], 2: {c}}, map[int]int{1: 3, 2: 2}
	h.Writes[1].Ack, h.Changes = span{2, 1, 1}, []changeEvent{{interval: seconds(2, 3), Kind: splitChange}}
	b := &h.Calls[2]
	b.interval, b.Got, b.Records = seconds(at, at+1), map[int]mark{2: {1, 2}}, map[int][]storedRecord{2: {c}}
}

// storedTwice leaves a copy of the third record in each of two partitions.
func storedTwice(h *history, retries int, changed interval) {
	h.Log[2], h.Ends[2], h.Writes[1].Retries = []storedRecord{{1, 3000, "c"}}, 2, retries
	h.Calls[2].Got[2], h.Calls[2].Records[2] = mark{1, 2}, h.Log[2]
	h.Changes = []changeEvent{{interval: changed, Kind: splitChange}}
}

// inCanary makes the third record a canary record, in a canary partition, that reader gets.
func inCanary(h *history, reader string, hold bool) {
	afterSplit(h, 14)
	h.Changes = []changeEvent{{interval: seconds(0, 0), Kind: canaryAdded, Canaries: []int{2}}}
	h.Writes[1].Canary, h.Calls[2].Name, h.Hold = true, reader, hold
}

func claimAt(at int, kind callKind, name string, session int) callEvent {
	return callEvent{interval: seconds(at, at), Kind: kind, Name: name, Session: session, Claims: 1, Status: 200}
}

// claimed makes B a consumer that has claimed the partition at 13, and reads it at 20.
func claimed(h *history, more ...callEvent) {
	h.Calls[2].Claims, h.Calls[2].interval = 1, seconds(20, 21)
	h.Calls = append(append(h.Calls, claimAt(13, callClaim, "B", 2)), more...)
}

func refusedFor(owner string) callEvent {
	e := claimAt(15, callClaim, "C", 3)
	e.Status, e.Code, e.Owner = 409, "partition_taken", owner
	return e
}

// replayed has the checkpoint moved back at 20, and B read again from offset 2.
func replayed(h *history, move moveEvent) {
	move.interval, move.Partition = seconds(20, 21), 1
	commit := h.Calls[1]
	commit.interval, commit.Name, commit.Session, commit.Sent = seconds(16, 17), "B", 2, map[int]mark{1: {2, 4}}
	again := fetchAt(24, "B", 2, 3, h.Log[1][1:])
	again.Sent = commit.Sent
	h.Moves, h.Calls = []moveEvent{move}, append(h.Calls, commit, again)
}

var plantedInControl = []planted{
	{"a split", "", "", func(h *history) { afterSplit(h, 14) }},
	{"a child read before its parent", "L4", "", func(h *history) { afterSplit(h, 6) }},
	{"a claimed child read before its parent", "", "", func(h *history) { afterSplit(h, 6); h.Calls[2].Claims = 2 }},
	{"a key moved by a canary", "", "", func(h *history) {
		afterSplit(h, 6)
		h.Changes[0].Kind, h.Changes[0].MovesKeys = canaryMarked, true
	}},
	{"a production key reordered by an added canary", "L4", "", func(h *history) { afterSplit(h, 6); h.Changes[0].Kind = canaryAdded }},
	{"a retry stored again across a split", "S3", "", func(h *history) { storedTwice(h, 1, seconds(2, 3)) }},
	{"a retry stored again before a split", "S3", "", func(h *history) { storedTwice(h, 1, seconds(6, 7)) }},
	{"one attempt stored twice across a split", "S3", "", func(h *history) { storedTwice(h, 0, seconds(2, 3)) }},

	{"a canary", "", "", func(h *history) { inCanary(h, "B@canary", true) }},
	{"a lent canary record", "", "", func(h *history) { inCanary(h, "B", false) }},
	{"a held canary record lent", "lanes", "", func(h *history) { inCanary(h, "B", true) }},
	{"a held canary record read after the canary", "", "", func(h *history) {
		inCanary(h, "B", true)
		h.Changes = append(h.Changes, changeEvent{interval: seconds(8, 9), Kind: canaryEnded})
	}},
	{"a production record for a canary consumer", "lanes", "", func(h *history) { h.Calls[2].Name = "B@canary" }},
	{"a production record in a canary partition", "lanes", "", func(h *history) { inCanary(h, "B", false); h.Writes[1].Canary = false }},
	{"a canary record in a default partition", "lanes", "", func(h *history) { inCanary(h, "B", false); h.Writes[0].Canary = true }},

	{"a claim refused", "", "", func(h *history) { claimed(h, refusedFor("B")) }},
	{"a refusal naming the wrong owner", "claims", "", func(h *history) { claimed(h, refusedFor("A")) }},
	{"two claims won", "claims", "", func(h *history) { claimed(h, claimAt(15, callClaim, "C", 3)) }},
	{"a claim after a release", "", "", func(h *history) {
		claimed(h, claimAt(22, callRelease, "B", 2), claimAt(23, callClaim, "C", 3))
	}},
	{"a read after a release", "claims", "", func(h *history) { claimed(h, claimAt(15, callRelease, "B", 2)) }},
	{"a read of what was not claimed", "claims", "", func(h *history) { h.Calls[2].Claims = 2 }},

	{"a reset", "", "reset", func(h *history) { replayed(h, moveEvent{To: 2}) }},
	{"a claim with an offset", "", "claim with an offset", func(h *history) { replayed(h, moveEvent{To: 2, Claim: true}) }},
	{"a reset undone by a commit", "reset", "", func(h *history) {
		replayed(h, moveEvent{To: 2})
		h.Calls[4] = describeAt(24, 4)
	}},
	{"a read in the tenure before a reset", "reset", "", func(h *history) {
		h.Moves = []moveEvent{{interval: seconds(16, 17), Partition: 1, To: 1}}
		h.Calls[2] = fetchAt(20, "A", 1, 1, h.Log[1][2:])
		h.Calls[2].Sent = h.Calls[1].Sent
	}},
	{"a checkpoint going back again after a reset", "G3", "reset", func(h *history) {
		replayed(h, moveEvent{To: 2})
		commit := h.Calls[3]
		commit.interval, commit.Sent, commit.Checkpoints = seconds(26, 27), map[int]mark{1: {3, 4}}, map[int]int{1: 4}
		h.Calls = append(h.Calls, commit, describeAt(28, 2))
	}},
	{"a second repeat after one reset", "G2", "reset", func(h *history) {
		replayed(h, moveEvent{To: 2})
		h.Calls = append(h.Calls, fetchAt(26, "C", 3, 4, h.Log[1][1:]))
	}},
}
