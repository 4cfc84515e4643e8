package e2e

import (
	"fmt"
	"testing"
)

// clsGroup is a group "g" of CLS consumers, on a topic with four records in each partition.
type clsGroup struct {
	*client
	topicID string
}

func newCLSGroup(t *testing.T, partitions int) clsGroup {
	t.Helper()
	c := newTenant(t)
	g := clsGroup{c, c.createTopic("logs", partitions).ID}
	for p := 1; p <= partitions; p++ {
		c.writeTo(p, numbered(1, 4))
	}
	g.do("CreateConsumerGroup", object{"Topics": []string{g.topicID}, "Timeout": forever})
	return g
}

func (g clsGroup) do(action string, parameters object) object {
	g.t.Helper()
	return g.act(action, merged(object{"LogsetId": "default", "ConsumerGroup": "g"}, parameters))
}

// onlyItem returns the single item of a list in a response.
func onlyItem(response object, list string) object { return response[list].([]any)[0].(object) }

// beat lists what a consumer works on, and returns what it should, as in "[1 2]".
func (g clsGroup) beat(consumer string, working ...int) string {
	g.t.Helper()
	got := g.do("SendConsumerHeartbeat", object{
		"Consumer": consumer, "TopicPartitionsInfo": []object{{"TopicID": g.topicID, "Partitions": working}},
	})
	return fmt.Sprint(onlyItem(got, "TopicPartitionsInfo")["Partitions"])
}

// beatBriefly heartbeats once under a short lease, so that the interval allowed for a last commit is short too.
func (g clsGroup) beatBriefly(consumer string, working ...int) {
	g.t.Helper()
	for _, lease := range []int{4, forever} {
		g.do("ModifyConsumerGroup", object{"Timeout": lease})
		g.beat(consumer, working...)
	}
}

// checkpointAfterCommit commits an offset, and returns where the partition's next reader would start.
func (g clsGroup) checkpointAfterCommit(consumer string, partition, offset int) string {
	g.t.Helper()
	g.do("CommitConsumerOffsets", object{"Consumer": consumer, "TopicPartitionOffsetsInfo": []object{
		{"TopicID": g.topicID, "PartitionOffsets": []object{{"PartitionId": partition, "Offset": offset}}},
	}})
	return g.startOf(partition, "begin")
}

func (g clsGroup) startOf(partition int, from string) string {
	g.t.Helper()
	got := g.do("DescribeConsumerOffsets", object{"TopicId": g.topicID, "PartitionId": fmt.Sprint(partition), "From": from})
	return fmt.Sprint(onlyItem(onlyItem(got, "TopicPartitionOffsetsInfo"), "PartitionOffsets")["Offset"])
}

func TestACLSPartitionMovesAnIntervalAfterItsOwnerStopsListingIt(t *testing.T) {
	g := newCLSGroup(t, 2)
	equal(t, "A alone", g.beat("A"), "[1 2]")
	equal(t, "B, which lists what it was not given", g.beat("B", 2), "[]")
	equal(t, "B's commit before it owns the partition", g.checkpointAfterCommit("B", 2, 4), "1")
	equal(t, "A, asked to let go", g.beat("A", 1, 2), "[1]")
	equal(t, "B, while A lists the partition", g.beat("B"), "[]")
	equal(t, "A, having let go", g.beat("A", 1), "[1]")
	equal(t, "B, within the interval", g.beat("B"), "[]")
	equal(t, "A's last commit", g.checkpointAfterCommit("A", 2, 3), "3")

	g.beatBriefly("A", 1)
	eventually(t, "B has the partition", func() bool { return g.beat("B") == "[2]" })
	equal(t, "A's stale commit", g.checkpointAfterCommit("A", 2, 5), "3")
	equal(t, "B's commit", g.checkpointAfterCommit("B", 2, 4), "4")
	equal(t, "B's lower commit", g.checkpointAfterCommit("B", 2, 2), "4")
	equal(t, "B's commit past the end", g.checkpointAfterCommit("B", 2, 6), "4")
}

func TestACLSPartitionThatStaysListedMovesAtTheDrainTimeout(t *testing.T) {
	g := newCLSGroup(t, 2)
	g.call("PATCH", "groups/g", object{"drain_timeout": 1}).is(200)
	equal(t, "A alone", g.beat("A"), "[1 2]")
	eventually(t, "B has the partition", func() bool {
		g.beat("A", 1, 2)
		return g.beat("B") == "[2]"
	})
	equal(t, "A, which still lists it", g.beat("A", 1, 2), "[1]")
}

func TestACLSCommitCountsAfterTheLeaseUntilAnotherTakesThePartition(t *testing.T) {
	g := newCLSGroup(t, 1)
	equal(t, "A alone", g.beat("A"), "[1]")
	g.do("ModifyConsumerGroup", object{"Timeout": 1})
	g.beat("A", 1)
	eventually(t, "A's lease has run out", func() bool { return len(g.group("g").Consumers) == 0 })
	equal(t, "A's late commit", g.checkpointAfterCommit("A", 1, 3), "3")

	g.do("ModifyConsumerGroup", object{"Timeout": forever})
	equal(t, "B alone", g.beat("B"), "[1]")
	equal(t, "A's stale commit", g.checkpointAfterCommit("A", 1, 5), "3")
}

func TestAResetWithholdsAPartitionUntilItsCLSConsumerStopsListingIt(t *testing.T) {
	g := newCLSGroup(t, 1)
	equal(t, "A alone", g.beat("A"), "[1]")
	equal(t, "A's commit", g.checkpointAfterCommit("A", 1, 4), "4")
	equal(t, "the reset", g.checkpointAfterCommit("", 1, 2), "2")
	for range 2 {
		equal(t, "A, while it lists the partition", g.beat("A", 1), "[]")
		equal(t, "A's commit from its old place", g.checkpointAfterCommit("A", 1, 5), "2")
	}
	g.beatBriefly("A")
	eventually(t, "A has the partition back", func() bool { return g.beat("A") == "[1]" })
	equal(t, "where A starts again", g.startOf(1, "end"), "2")
	equal(t, "A's next commit", g.checkpointAfterCommit("A", 1, 3), "3")
}

func TestTheFirstFromOfALiveCLSConsumerFixesTheStart(t *testing.T) {
	g := newCLSGroup(t, 1)
	equal(t, "a look-up with no consumer", g.startOf(1, "begin"), "1")
	g.beat("A")
	equal(t, "the first with a consumer", g.startOf(1, "end"), "5")
	g.writeTo(1, numbered(5, 6))
	equal(t, "a later one", g.startOf(1, "end"), "5")
}
