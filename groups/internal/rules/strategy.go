package rules

import (
	"maps"
	"slices"
)

// placement is where a partition is now.
type placement struct {
	key      partitionKey
	owner    string // empty, or a consumer, which need not be among those to share it
	movingTo string
}

// Strategy shares partitions among consumers.
type Strategy interface {
	// assign returns the consumer that should have each partition. Both lists are sorted, and there is a consumer.
	// Asked again with some or all of its answer carried out, it must give the same answer.
	assign(consumers []string, partitions []placement) []string
}

// strategies has every strategy, by the name that users give. To add one, write it in a file of its own, as
// strategy_range.go does, and add its line here.
var strategies = map[string]Strategy{
	"range":  ranges{},
	"sticky": sticky{},
}

// DefaultStrategy is that of a group which names none.
const DefaultStrategy = "sticky"

// StrategyNamed returns a strategy, or nil if there is none of that name.
func StrategyNamed(name string) Strategy { return strategies[name] }

// StrategyNames lists the strategies in order.
func StrategyNames() []string { return slices.Sorted(maps.Keys(strategies)) }
