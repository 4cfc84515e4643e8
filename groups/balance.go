package groups

// holding is where a partition is now.
type holding struct {
	key      partitionKey
	owner    string // empty, or a consumer, which need not be among those to share it
	movingTo string
}

// A strategy shares partitions among consumers. To add one, write it in a file of its own and register it there.
type strategy interface {
	// assign returns the consumer that should have each partition. Both lists are sorted, and there is a consumer.
	// Asked again with some or all of its answer carried out, it must give the same answer.
	assign(consumers []string, partitions []holding) []string
}

var strategies = map[string]strategy{}

// register makes a strategy available under a name, and returns the name.
func register(name string, s strategy) string {
	strategies[name] = s
	return name
}
