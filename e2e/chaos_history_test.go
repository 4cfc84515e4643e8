package e2e

import (
	"encoding/base64"
	bin "encoding/binary"
	"errors"
	"slices"
	"sync"
	"time"
)

// history is what the clients of one topic and one group saw. The checker is given nothing else.
type history struct {
	Lease, Drain time.Duration // the group's two deadlines
	Hold         bool          // whether its canary_fallback is hold
	Changes      []changeEvent // in order; none overlaps another
	Moves        []moveEvent
	Writes       []writeEvent
	Unanswered   [][]string // the records of each write that was tried once, and got no answer
	Calls        []callEvent
	Faults       []faultEvent
	Log          map[int][]storedRecord // each partition, read back at the end
	Ends         map[int]int            // the next offset that each partition then reported
}

// interval brackets the moment at which something took effect, in UNIX nanoseconds.
type interval struct{ Start, End time.Duration }

func clock() time.Duration { return time.Duration(time.Now().UnixNano()) }

func (i interval) overlaps(o interval) bool { return i.Start <= o.End && o.Start <= i.End }

// writeEvent is one key's part of a request, from the first attempt to the acknowledgement.
type writeEvent struct {
	interval
	Key     string
	Bodies  []string
	Ack     span
	Canary  bool // whether it asked for that lane
	Retries int

	// A request with several keys has a name. Its reply does not say which key went where, so the checker works Ack out.
	Request string `json:",omitempty"`
	Spans   []span `json:",omitempty"`
}

type changeKind string

const (
	splitChange  changeKind = "split"
	mergeChange  changeKind = "merge"
	canaryAdded  changeKind = "canary added"
	canaryMarked changeKind = "canary marked"
	canaryEnded  changeKind = "canary ended"
)

// changeEvent is a change of routing, from its first attempt to its answer.
type changeEvent struct {
	interval
	Kind      changeKind
	MovesKeys bool  // a partition with a range changed lanes, which may reorder production keys
	Canaries  []int // the lane's partitions after a change of the canary
}

func (e changeEvent) aboutCanary() bool { return e.Kind != splitChange && e.Kind != mergeChange }

// moveEvent puts a checkpoint somewhere. A reset has done so by its end; a claim with an offset may have, while it lasted.
type moveEvent struct {
	interval
	Partition, To int
	Claim         bool
}

type storedRecord struct {
	Offset int
	Time   int64
	Body   string
}

// mark is a cursor's place in one partition.
type mark struct{ Epoch, Next int }

type callKind string

const (
	callRegister  callKind = "register"
	callFetch     callKind = "fetch"
	callCommit    callKind = "commit"
	callHeartbeat callKind = "heartbeat"
	callLeave     callKind = "leave"
	callClaim     callKind = "claim"
	callRelease   callKind = "release"
	callDescribe  callKind = "describe"
)

// callEvent is one attempt at a call on the group.
type callEvent struct {
	interval
	Kind        callKind
	Name        string                 // the consumer's
	Session     int                    // which of the consumers that have borne the name
	Node        int                    // the gateway called
	Status      int                    // 0 if no reply reached the consumer
	Code        string                 `json:",omitempty"`
	Owner       string                 `json:",omitempty"` // whom a refusal named
	Claims      int                    `json:",omitempty"` // the one partition that a client-assigned consumer wants
	Commits     bool                   `json:",omitempty"` // whether Sent was to be committed
	Sent, Got   map[int]mark           `json:",omitempty"` // the cursors, by partition
	Records     map[int][]storedRecord `json:",omitempty"`
	Checkpoints map[int]int            `json:",omitempty"` // as the reply stated them
}

type faultEvent struct {
	interval
	Name    string
	Rewinds bool `json:",omitempty"` // Redis may have gone back to an earlier state
	Paused  int  `json:",omitempty"` // the node that sat on its requests meanwhile, from 1
}

// recorder lets many goroutines add to a history.
type recorder struct {
	mu sync.Mutex
	h  history
}

func (r *recorder) edit(change func(*history)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.h)
}

// tenures opens a cursor of one topic, for its epochs: nothing else tells a client which tenure it is in.
func tenures(cursor string) (map[int]mark, error) {
	const topicID, seal = 16, 12
	if cursor == "" {
		return map[int]mark{}, nil
	}
	b, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || len(b) <= seal || b[0] != 1 {
		return nil, errors.New("the cursor's format is unknown: " + cursor)
	}
	b = b[1 : len(b)-seal]
	number := func() int {
		v, n := bin.Uvarint(b)
		b = b[max(n, 0):]
		return int(v)
	}
	number() // the turn
	marks := map[int]mark{}
	if len(b) > topicID {
		b = b[topicID:]
		for range number() {
			partition := number()
			marks[partition] = mark{Epoch: number(), Next: number()}
			number() // how many a filter skipped
		}
	}
	if len(b) > 0 {
		return nil, errors.New("the cursor has more than one topic: " + cursor)
	}
	return marks, nil
}

// byEnd returns the calls in the order in which they returned.
func (h *history) byEnd() []callEvent {
	calls := slices.Clone(h.Calls)
	slices.SortStableFunc(calls, func(a, b callEvent) int { return int(a.End - b.End) })
	return calls
}
