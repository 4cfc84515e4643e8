package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
)

func drawGroups(s *textOutput, list api.GroupList) {
	s.table("NAME", "TOPICS", "STRATEGY", "CREATED")
	for _, g := range list.Groups {
		s.row(g.Name, g.Topics, g.Strategy, g.CreatedAt)
	}
}

func drawGroup(s *textOutput, g api.GroupPage) {
	s.field("Group", g.Name)
	s.field("Topics", g.Topics)
	s.field("Deleted topics", g.DeletedTopics)
	s.field("Strategy", g.Strategy)
	s.field("Ordered", g.Ordered)
	if g.DrainTimeout > 0 {
		s.field("Drain timeout", g.DrainTimeout)
	}
	if g.AllowMixedSettings {
		s.field("Mixed settings", "allowed")
	}
	if g.CanaryFallback == api.Hold || slices.ContainsFunc(g.Partitions, func(p api.GroupPartition) bool { return p.Lane == api.CanaryLane }) {
		s.field("Canary fallback", g.CanaryFallback)
	}
	s.field("Start", g.OffsetStartTime)
	s.field("Lag", g.Lag)
	if g.Done {
		s.field("Done", "all is committed up to the end time")
	}
	if d := g.DeadLetter; d != nil {
		s.field("Dead-letter topic", d.Topic)
		if d.MaxDeliveries > 0 {
			s.field("Max deliveries", d.MaxDeliveries)
		}
		s.field("Dead letters", g.DeadLetters)
	}
	s.field("Dead letters stopped", g.DeadLettersStopped)
	if len(g.Consumers) > 0 {
		s.table("CONSUMER", "LANE", "ASSIGNMENT", "PARTITIONS", "SEEN", "COMMITTED", "QUERY")
	}
	for _, c := range g.Consumers {
		s.row(c.Name, c.Lane, c.Assignment, len(c.Partitions), c.LastSeen, c.LastCommit, c.Query)
	}
	drawKafkaConsumers(s, g.Consumers)
	s.table("TOPIC", "PARTITION", "LANE", "OWNER", "COMMITTED", "END", "LAG", "BEHIND", "LAST-COMMIT", "NOTE")
	for _, p := range g.Partitions {
		s.row(p.Topic, p.Partition, p.Lane, p.Owner, p.Committed, p.End, p.Lag, p.LagSeconds, p.LastCommit, partitionNote(p))
	}
	drawRemovals(s, g.Events)
}

// drawKafkaConsumers shows which of the consumers speak Kafka's protocol.
func drawKafkaConsumers(s *textOutput, all []api.GroupConsumer) {
	consumers := slices.DeleteFunc(slices.Clone(all), func(c api.GroupConsumer) bool { return c.Kafka == nil })
	if len(consumers) > 0 {
		s.table("KAFKA-CONSUMER", "CLIENT-ID", "PROTOCOL")
	}
	for _, c := range consumers {
		protocol := "classic"
		if c.Kafka.Assignor == "" {
			protocol = "consumer" // as group.protocol calls KIP-848
		}
		s.row(c.Name, c.Kafka.ClientID, protocol)
	}
}

func partitionNote(p api.GroupPartition) string {
	var notes []string
	switch w := p.WaitingFor; {
	case p.MovingTo != "":
		notes = append(notes, "moving to "+p.MovingTo)
	case w != nil:
		notes = append(notes, fmt.Sprintf("waiting for %s/%d to reach %d", w.Topic, w.Partition, w.Offset))
	case p.KeptFor != "":
		notes = append(notes, "kept for "+p.KeptFor)
	}
	if p.Done {
		notes = append(notes, "done")
	}
	if p.SinglyUntil != 0 {
		notes = append(notes, fmt.Sprintf("one at a time until %d (crashes on the next: %d)", p.SinglyUntil, p.Failures))
	}
	return strings.Join(notes, "; ")
}

// drawRemovals shows the consumers that admins removed, among the group's latest events.
func drawRemovals(s *textOutput, events []api.GroupEvent) {
	removals := slices.DeleteFunc(slices.Clone(events), func(e api.GroupEvent) bool { return e.Cause != api.CauseRemove })
	if len(removals) > 0 {
		s.table("REMOVED", "AT", "BY-KEY")
	}
	for _, e := range removals {
		s.row(e.Consumer, e.Time, e.By)
	}
}
