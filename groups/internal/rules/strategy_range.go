package rules

// ranges gives each consumer, in order of name, an even run of partition numbers, and that same run in every topic. So
// topics that are keyed alike can be joined within a consumer. The price is that a change moves more than sticky would.
type ranges struct{}

func (ranges) assign(consumers []string, partitions []placement) []string {
	ranks := make([]int, len(partitions))
	numbers := 0
	for i, p := range partitions {
		if i == 0 || p.key.Partition != partitions[i-1].key.Partition {
			numbers++
		}
		ranks[i] = numbers - 1
	}
	// The first consumers take one more.
	share, spare := numbers/len(consumers), numbers%len(consumers)
	targets := make([]string, len(partitions))
	for i, rank := range ranks {
		if longer := spare * (share + 1); rank < longer {
			targets[i] = consumers[rank/(share+1)]
		} else {
			targets[i] = consumers[spare+(rank-longer)/share]
		}
	}
	return targets
}
