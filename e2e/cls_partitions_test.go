package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// clsPartitions abbreviates a reply's partitions, with the first digit of each end of their ranges.
func clsPartitions(response object) (brief []string) {
	list, _ := response["Partitions"].([]any)
	for _, item := range list {
		p, _ := item.(map[string]any)
		brief = append(brief, fmt.Sprintf("%v %v %.1s-%.1s", p["PartitionId"], p["Status"], p["InclusiveBeginKey"], p["ExclusiveEndKey"]))
	}
	return brief
}

func TestCLSSplitsAndMergesPartitions(t *testing.T) {
	c := newTenant(t)
	id := c.createTopic("logs", 1).ID
	partition := func(n int) object { return object{"TopicId": id, "PartitionId": n} }
	upload := func() {
		c.signed("/structuredlog", id, []byte(field(1, clsLog(1, "k", "v"))), "x-cls-hashkey: 9"+strings.Repeat("0", 31)).is(200)
	}
	equal(t, "after a split", clsPartitions(c.act("SplitPartition", partition(1))), []string{"1 readwrite 0-8", "2 readwrite 8-f"})
	upload()
	c.actRefused("FailedOperation", "MergePartition", partition(2))
	equal(t, "after a merge", clsPartitions(c.act("MergePartition", partition(1))), []string{"1 readwrite 0-f", "2 readonly 8-f"})
	upload()
	for n := 1; n <= 2; n++ {
		_, next := c.pull(id, partition(n))
		equal(t, fmt.Sprint("the end of partition ", n), next, 2)
	}

	c.actRefused("FailedOperation", "SplitPartition", partition(2))
	c.actRefused("ResourceNotFound.PartitionNotExist", "SplitPartition", partition(3))
	c.actRefused("MissingParameter", "SplitPartition", object{"TopicId": id})
	c.actRefused("InvalidParameter", "SplitPartition", merged(partition(1), object{"Number": 3}))
	onboard(t, c.gateways...).actRefused("ResourceNotFound.TopicNotExist", "SplitPartition", partition(1))
	c.call("PUT", "topics/logs/canary", object{"add": 1}).is(200)
	equal(t, "with a canary", clsPartitions(c.act("DescribePartitions", object{"TopicId": id})),
		[]string{"1 readwrite 0-f", "2 readonly 8-f", "3 readwrite 0-0"})
}

func TestCLSSetsAutomaticSplits(t *testing.T) {
	c := newTenant(t)
	c.act("CreateTopic", object{"LogsetId": "default", "TopicName": "logs", "AutoSplit": true})
	modify := func(settings object, want string) {
		t.Helper()
		c.act("ModifyTopic", merged(object{"TopicId": "logs"}, settings))
		c.equalJSON(fmt.Sprint("auto_split after ", settings), decode[object](c.call("GET", "topics/logs", nil), 200)["auto_split"], "%s", want)
	}
	modify(object{"Period": 3}, `{"max_partitions":50,"write_bytes_per_second":5242880}`)
	c.call("PATCH", "topics/logs", object{"auto_split": object{"max_partitions": 4, "write_bytes_per_second": 1000}}).is(200)
	modify(object{"MaxSplitPartitions": 8}, `{"max_partitions":8,"write_bytes_per_second":1000}`)
	described := fmt.Sprint(c.act("DescribeTopics", object{}))
	if !strings.Contains(described, "AutoSplit:true") || !strings.Contains(described, "MaxSplitPartitions:8") {
		t.Fatalf("described as %s", described)
	}
	c.actRefused("InvalidParameter", "ModifyTopic", object{"TopicId": "logs", "MaxSplitPartitions": 0})
	modify(object{"AutoSplit": false, "MaxSplitPartitions": 8}, "null")
	modify(object{"MaxSplitPartitions": 9}, "null")
}
