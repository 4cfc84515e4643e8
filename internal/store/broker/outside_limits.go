package broker

import (
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/internal/api"
)

// JetStream's codes for a call that a limit of the account refused.
const (
	codeAccountStorage jetstream.ErrorCode = 10002
	codeMaxStreams     jetstream.ErrorCode = 10027
)

func errMaxStreams(cause error) error {
	return api.Errorf(api.Unavailable, "the log store has reached its limit of streams; its operator must raise the limit").
		Because(fmt.Errorf("raise max_streams of the NATS account, or delete topics: %w", cause))
}

func errMaxStorage(cause error) error {
	return api.Errorf(api.Unavailable, "the log store has reached its limit of storage; its operator must make room").
		Because(fmt.Errorf("raise max_file of the NATS account, or remove records: %w", cause))
}

// checkLimits fails unless the account has room for what a write may need: a new stream, and a large message.
func checkLimits(account *jetstream.AccountInfo, replicas int) error {
	copies := int64(max(1, replicas))
	tier, allowed := account.Tier, account.Limits.MaxStore
	// Limits may be set for each number of replicas. Such a limit is of one copy, while usage always counts them all.
	if len(account.Tiers) > 0 {
		tier = account.Tiers[fmt.Sprint("R", copies)]
		allowed = tier.Limits.MaxStore * copies
	}
	if tier.Limits.MaxStreams > 0 && tier.Streams >= tier.Limits.MaxStreams {
		return errMaxStreams(fmt.Errorf("it has %d streams, and may have %d", tier.Streams, tier.Limits.MaxStreams))
	}
	// NATS refuses the message that would pass the limit, so usage stops short of it.
	reserve := min(MaxPayload*copies, allowed/8)
	if allowed >= 0 && int64(tier.Store)+reserve >= allowed {
		return errMaxStorage(fmt.Errorf("it stores %d bytes, and may store %d", tier.Store, allowed))
	}
	return nil
}
