package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// compressions returns body in each of the dialect's compressions.
func compressions(t *testing.T, body []byte) map[string][]byte {
	t.Helper()
	block := make([]byte, lz4.CompressBlockBound(len(body)))
	n, err := lz4.CompressBlock(body, block, nil)
	must(t, err)
	var deflated bytes.Buffer
	w, err := flate.NewWriter(&deflated, flate.BestSpeed)
	must(t, err)
	_, err = w.Write(body)
	must(t, err)
	must(t, w.Close())
	z, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	must(t, err)
	return map[string][]byte{"lz4": block[:n], "deflate": deflated.Bytes(), "zstd": z.EncodeAll(body, nil)}
}

func TestCLSAndNativeClientsReadEachOthersRecords(t *testing.T) {
	c := newTenant(t)
	id := c.createTopic("logs", 2).ID
	group := clsLog(1700000000, "b", "1", "_a", "\"\n", "b", "\xff") + field(3, "app.log") + field(4, "10.0.0.1") +
		field(5, field(1, "env"), field(2, "prod"))
	upload := []byte(field(1, group))
	for name, body := range compressions(t, upload) {
		c.signed("/structuredlog", id, body, "x-cls-compress-type: "+name, "x-cls-hashkey: 8"+strings.Repeat("0", 31)).is(200)
	}
	c.act("UploadLog", upload, map[string]string{"X-CLS-TopicId": id, "X-CLS-HashKey": strings.Repeat("f", 32), "X-CLS-CompressType": ""})

	native := decode[struct{ Records []object }](c.call("GET", "topics/logs/partitions/2/records", nil), 200).Records
	equal(t, "records", len(native), 4)
	c.equalJSON("metadata", []any{native[0]["log_time"], native[1]["source"], native[2]["filename"], native[3]["tags"]},
		`[1700000000,"10.0.0.1","app.log",{"env":"prod"}]`)
	equal(t, "body", bodies(c.stored("logs"))[0], `{"b":"1","_a":"\"\n","b#2":"`+"\ufffd"+`"}`)
	groups, next := c.pull(id, object{"PartitionId": 2, "StartOffset": 4, "Query": `op_str_eq(v("__TAG__.env"), "prod")`})
	equal(t, "pulled", groups, []string{group})
	equal(t, "NextOffset", next, 5)

	c.call("POST", "topics/logs/records?partition=1", `{"id":9007199254740993,"s":"a\tb","o":{"x":null}}`+"\nplain text\n").is(200)
	at := c.read("logs", 1, "").Records[0].Time
	groups, _ = c.pull(id, nil)
	equal(t, "native records, pulled", groups,
		[]string{clsLog(at, "id", "9007199254740993", "s", "a\tb", "o", `{"x":null}`) + clsLog(at, "__CONTENT__", "plain text")})
}

func TestACLSPullWithAnEndTimeIsNeverEmptyBeforeItsEnd(t *testing.T) {
	c := newTenant(t)
	id := c.createTopic("logs", 1).ID
	expect := func(settings object, wantGroups, wantNext int) {
		t.Helper()
		groups, next := c.pull(id, settings)
		equal(t, fmt.Sprint("groups and NextOffset of ", settings), []int{len(groups), next}, []int{wantGroups, wantNext})
	}
	c.writeTo(1, numbered(1, 3))
	start := boundary()
	c.writeTo(1, numbered(4, 6))
	end := boundary()
	c.writeTo(1, numbered(7, 9))
	expect(object{"StartOffset": -1, "StartTime": start, "EndTime": end}, 1, 7)
	expect(object{"StartOffset": 7, "EndTime": end}, 0, -1)
	expect(object{"StartOffset": 10}, 0, 10)

	const tenth = `op_eq(v("n"), 10)`
	expect(object{"Query": tenth}, 0, 10)
	expect(object{"Query": tenth, "EndTime": end}, 0, -1)
	ahead := object{"PartitionId": 1, "StartOffset": 1, "Query": tenth, "EndTime": time.Now().Unix() + forever}
	c.signed("/pull_log", id, ahead).refusedInDialect(429, "SpeedQuotaExceed")
	c.writeTo(1, numbered(10, 11))
	expect(ahead, 1, 12)
}

func TestBadCLSRequestsAreRefusedAndStoreNothing(t *testing.T) {
	c := newTenant(t)
	id := c.createTopic("logs", 1).ID
	good := []byte(field(1, clsLog(1, "k", "v")))
	upload := func(body []byte, headers ...string) reply { return c.signed("/structuredlog", id, body, headers...) }
	cut := bytes.Repeat(good, 2)[:2*len(good)-1]
	upload(cut).refusedInDialect(400, "InvalidContent")
	for name, bomb := range compressions(t, make([]byte, 17<<20)) {
		upload(bomb, "x-cls-compress-type: "+name).refusedInDialect(413, "LogSizeExceed")
		upload(compressions(t, good)[name][:8], "x-cls-compress-type: "+name).refusedInDialect(400, "InvalidContent")
	}
	upload(good, "x-cls-compress-type: gzip").refusedInDialect(400, "InvalidCompressType")
	upload(good, "x-cls-hashkey: abc").refusedInDialect(400, "InvalidParam")
	c.as("").call("POST", "/structuredlog?topic_id="+id, good).refusedInDialect(400, "MissingAuthorization")
	c.as(c.token+"x").signed("/structuredlog", id, good).refusedInDialect(401, "AuthFailure.SignatureFailure")
	c.as("x"+c.token).signed("/structuredlog", id, good).refusedInDialect(401, "AuthFailure.SecretIdNotFound")
	onboard(t, shared).signed("/structuredlog", id, good).refusedInDialect(404, "TopicNotExist")
	c.signed("/pull_log", id, object{"PartitionId": 1, "Query": "nonsense("}).refusedInDialect(400, "InvalidParam")
	c.signed("/pull_log", id, object{"PartitionId": 2}).refusedInDialect(400, "InvalidParam")
	c.as(c.token+"x").actRefused("AuthFailure.SignatureFailure", "UploadLog", good, map[string]string{"X-CLS-TopicId": id})
	c.actRefused("InvalidParameter", "UploadLog", cut, map[string]string{"X-CLS-TopicId": id})
	c.actRefused("InvalidAction", "SearchLog", object{})
	equal(t, "records stored", len(c.stored("logs")), 0)
}

func TestCLSManagesLogsetsAndTopics(t *testing.T) {
	c := newTenant(t)
	logset := c.act("CreateLogset", object{"LogsetName": "shop"})
	c.actRefused("InvalidParameter.LogsetConflict", "CreateLogset", object{"LogsetName": "shop"})
	c.actRefused("MissingParameter", "CreateTopic", logset)
	settings := merged(object{"TopicName": "carts", "PartitionCount": 2, "Period": 3, "AutoSplit": true}, logset)
	topic := c.act("CreateTopic", settings)
	c.actRefused("InvalidParameter.TopicConflict", "CreateTopic", settings)
	c.act("ModifyTopic", merged(object{"TopicName": "orders", "Period": 2}, topic))
	equal(t, "retention", c.in("/v1/regions/local/logsets/shop").topic("orders").Retention, 2*24*3600)

	c.createTopic("other", 1)
	first := func(response object, list string) object { return response[list].([]any)[0].(object) }
	only := func(key, value string) object {
		return object{"Filters": []object{{"Key": key, "Values": []string{value}}}}
	}
	topics := c.act("DescribeTopics", only("topicName", "orders"))
	c.equalJSON("topics", []any{topics["TotalCount"], first(topics, "Topics")["TopicId"], first(topics, "Topics")["Period"]},
		`[1,%q,2]`, topic["TopicId"])
	c.equalJSON("past the last page", c.act("DescribeTopics", object{"Offset": 2}), `{"Topics":[],"TotalCount":2}`)
	c.equalJSON("topic count", first(c.act("DescribeLogsets", only("logsetName", "shop")), "Logsets")["TopicCount"], "1")
	p := first(c.act("DescribePartitions", topic), "Partitions")
	c.equalJSON("partition", []any{p["PartitionId"], p["Status"], p["ExclusiveEndKey"]}, `[1,"readwrite","8%031d"]`, 0)

	c.actRefused("FailedOperation.LogsetNotEmpty", "DeleteLogset", logset)
	c.act("DeleteTopic", topic)
	c.actRefused("ResourceNotFound.TopicNotExist", "DescribePartitions", topic)
	c.act("DeleteLogset", logset)
	c.actRefused("ResourceNotFound.LogsetNotExist", "CreateTopic", settings)
}

func TestANativeAndACLSConsumerShareAGroup(t *testing.T) {
	c := newTenant(t)
	id := c.createTopic("logs", 2).ID
	in := func(more object) object { return merged(object{"LogsetId": "default", "ConsumerGroup": "g"}, more) }
	c.act("CreateConsumerGroup", in(object{"Topics": []string{id}, "Timeout": 5}))
	c.actRefused("ResourceInUse: consumer group already exists", "CreateConsumerGroup", in(object{"Topics": []string{id}}))
	c.act("ModifyConsumerGroup", in(object{"Topics": []string{id}, "Timeout": forever}))
	c.equalJSON("groups", c.act("DescribeConsumerGroups", in(nil)),
		`{"ConsumerGroupsInfo":[{"ConsumerGroup":"g","Timeout":600,"Topics":[%q]}]}`, id)
	beat := func(want string, working ...int) {
		t.Helper()
		got := c.act("SendConsumerHeartbeat", in(object{"Consumer": "C", "TopicPartitionsInfo": []object{{"TopicID": id, "Partitions": working}}}))
		c.equalJSON("assignment", got["TopicPartitionsInfo"], `[{"Partitions":%s,"TopicID":%q}]`, want, id)
	}
	commit := func(consumer string, partition, offset int) {
		t.Helper()
		c.act("CommitConsumerOffsets", in(object{"Consumer": consumer, "TopicPartitionOffsetsInfo": []object{
			{"TopicID": id, "PartitionOffsets": []object{{"PartitionId": partition, "Offset": offset}}},
		}}))
	}
	offsets := func(first, second int) {
		t.Helper()
		got := c.act("DescribeConsumerOffsets", in(object{"TopicId": id, "PartitionId": "-1", "From": "begin"}))
		c.equalJSON("offsets", got["TopicPartitionOffsetsInfo"],
			`[{"PartitionOffsets":[{"Offset":%d,"PartitionId":1},{"Offset":%d,"PartitionId":2}],"TopicID":%q}]`, first, second, id)
	}
	c.writeTo(1, numbered(1, 4))
	c.writeTo(2, numbered(5, 8))
	beat("[1,2]")
	offsets(1, 1)

	native := c.join("g", "N")
	beat("[1]", 1, 2)
	equal(t, "records before the hand-over", len(native.drain()), 0)
	commit("C", 2, 3)
	// The hand-over allows one more heartbeat interval for a last commit, so the lease must be short for a while.
	c.act("ModifyConsumerGroup", in(object{"Timeout": 4}))
	var got []record
	eventually(t, "the partition has moved", func() bool {
		beat("[1]", 1)
		got = native.drain()
		return len(got) > 0
	})
	c.act("ModifyConsumerGroup", in(object{"Timeout": forever}))
	beat("[1]", 1)
	equal(t, "the native consumer goes on from the commit", bodies(got), numbered(7, 8))
	equal(t, "owners", c.group("g").owners(), "C{1} N{2}")

	commit("C", 2, 4)
	commit("C", 1, -1)
	offsets(1, 5)
	commit("C", 1, 5)
	equal(t, "lag", c.group("g").Lag, 0)
	commit("", 1, 2)
	beat("[]", 1)
	offsets(2, 5)
	c.actRefused("ResourceInUse", "DeleteConsumerGroup", in(nil))
	c.act("CreateConsumerGroup", in(object{"ConsumerGroup": "idle", "Topics": []string{id}}))
	c.act("DeleteConsumerGroup", in(object{"ConsumerGroup": "idle"}))
	c.actRefused("ResourceNotFound", "DeleteConsumerGroup", in(object{"ConsumerGroup": "idle"}))
}
