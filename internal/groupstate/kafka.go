package groupstate

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/api"
)

// AnyGeneration is for a call of a Kafka consumer that need not be of its latest.
const AnyGeneration = -1

// KafkaJoin is what a Kafka consumer joins with.
type KafkaJoin struct {
	Topics             []string
	Session, Rebalance time.Duration
	ClientID           string
	Assignor           string             // empty under KIP-848
	Owned              []api.PartitionRef // what it still works on
}

// KafkaAssignment is what a Kafka consumer should work on.
type KafkaAssignment struct {
	Generation int32
	Assignor   string
	Partitions []api.PartitionRef // by topic name
}

// ErrRejoin tells a Kafka consumer that its partitions should change, or that it must register again to keep them.
var ErrRejoin = errors.New("the consumer must join again")

// ErrOldGeneration refuses a call from before the consumer's last join.
var ErrOldGeneration = errors.New("the generation is not the consumer's latest")
