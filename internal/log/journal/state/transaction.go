package state

import "github.com/weir/weir/internal/codec/wire"

// Transaction stores writes and a group's checkpoints, all or none. Its writes have no producer or idempotency id, since the
// checkpoints' revisions keep a repeat from counting. Outcome: only a refusal, StaleCheckpoint or StaleRouting.
type Transaction struct {
	SwapCheckpoints
	Writes []*Write
}

// WritesOf returns the writes that a request holds, in the order of their frames.
func WritesOf(request Request) []*Write {
	switch r := request.(type) {
	case *Write:
		return []*Write{r}
	case *Transaction:
		return r.Writes
	}
	return nil
}

func (*Transaction) kind() kind { return transactionKind }

func (t *Transaction) layout(c *wire.Codec) {
	t.SwapCheckpoints.layout(c)
	wire.List(c, &t.Writes, func(c *wire.Codec, w **Write) {
		if c.Decoding() {
			*w = new(Write)
		}
		(*w).layout(c)
		c.Require((*w).Producer == "" && (*w).IdempotencyID == "" && !(*w).OnlyRepeat)
	})
}

func (t *Transaction) apply(s *State, at *position) Outcome {
	if refusal := t.check(s); refusal != Accepted {
		for _, w := range t.Writes {
			at.pass(w)
		}
		return Outcome{Refusal: refusal}
	}
	for _, w := range t.Writes {
		w.apply(s, at)
	}
	t.SwapCheckpoints.apply(s, at)
	return Outcome{}
}

func (t *Transaction) check(s *State) Refusal {
	for _, swap := range t.Swaps {
		if !s.canSwap(t.Group, swap) {
			return StaleCheckpoint
		}
	}
	for _, w := range t.Writes {
		if topic := s.Topics[w.Topic]; topic != nil && w.Routing < topic.Routing {
			return StaleRouting
		}
	}
	return Accepted
}
