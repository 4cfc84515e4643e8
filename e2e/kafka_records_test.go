package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func spell(r *kgo.Record) string {
	text := fmt.Sprintf("key %#v, value %#v, time %d", r.Key, r.Value, r.Timestamp.UnixMilli())
	for _, h := range r.Headers {
		text += fmt.Sprintf(", %s=%#v", h.Key, h.Value)
	}
	return text
}

func TestKafkaRecordsComeBackWholeWithEveryCodec(t *testing.T) {
	c, login := newKafkaTenant(t)
	c.createTopic("logs", 1)
	at := time.UnixMilli(1_700_000_000_123)
	headers := []kgo.RecordHeader{{Key: "a", Value: []byte("1")}, {Key: "a", Value: []byte{0xff}}, {Key: "null"}, {Key: "empty", Value: []byte{}}}
	var want []string
	for _, codec := range []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	} {
		records := []*kgo.Record{
			{Key: []byte("k"), Value: []byte(`{"id": 9007199254740993}`), Headers: headers},
			{Key: []byte{}, Value: []byte{}},
			{Key: []byte{0, 0xff}},
			{Value: []byte(" {\n} ")},
			{Value: bytes.Repeat([]byte{0xff, 0}, 1000)},
		}
		for i, r := range records {
			r.Topic, r.Timestamp = "logs", at.Add(-time.Duration(i)*time.Hour)
			want = append(want, spell(r))
		}
		must(t, login.franz(t, kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), records...).FirstErr())
	}
	for i, r := range pollRecords(t, login.franz(t, kgo.ConsumeTopics("logs")), len(want)) {
		equal(t, fmt.Sprint("record ", i), spell(r), want[i])
		equal(t, "its offset", r.Offset, int64(i+1))
	}
}

func TestARecordIsTheSameThroughKafkaAndHTTP(t *testing.T) {
	c, login := newKafkaTenant(t)
	c.createTopic("logs", 1)
	record := &kgo.Record{
		Topic: "logs", Key: []byte("k"), Value: []byte(`{"level":"error"}`), Timestamp: time.UnixMilli(1_700_000_000_123),
		Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("abc")}},
	}
	const envelope = `{"key":"k","event_time":1700000000123,"headers":{"trace":"abc"},"body":{"level":"error"}}`
	must(t, login.franz(t).ProduceSync(t.Context(), record).FirstErr())
	c.writeEnvelopes("", envelope)

	for _, r := range pollRecords(t, login.franz(t, kgo.ConsumeTopics("logs")), 2) {
		equal(t, "through Kafka", spell(r), spell(record))
	}
	read := decode[struct{ Records []object }](c.call("GET", "topics/logs/partitions/1/records?offset=1", nil), 200).Records
	equal(t, "records over HTTP", len(read), 2)
	for _, r := range read {
		equal(t, "over HTTP", fmt.Sprint(r["key"], r["event_time"], r["headers"], r["body"]),
			fmt.Sprint("k", 1700000000123.0, []any{object{"name": "trace", "value": "abc"}}, object{"level": "error"}))
	}
}

func TestAKafkaConsumerAndAnHTTPOneShareAGroup(t *testing.T) {
	c, login := newKafkaTenant(t)
	c.createTopic("logs", 4)
	var overHTTP, all deliveries
	member := c.join("g", "http")
	stopHTTP := inBackground(t, func(ctx context.Context) error {
		err := member.run(ctx, func(records []record) {
			for _, r := range records {
				overHTTP.add(string(r.Body))
				all.add(string(r.Body))
			}
		})
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil
		}
		return err
	})
	next := 1
	send := func() {
		for partition := 1; partition <= 4; partition++ {
			c.writeTo(partition, numbered(next, next+9))
			next += 10
		}
	}
	send()
	stopKafka := franzGo{}.consume(t, login, all.add)
	send() // during the hand-over
	c.awaitSharers(2)
	all.await(t, numbered(1, next-1))
	before, _ := overHTTP.count()
	send()
	all.await(t, numbered(1, next-1))
	after, _ := overHTTP.count()
	equal(t, "the HTTP consumer's share of 40 records", after-before, 20)

	lags, err := kadm.NewClient(login.franz(t)).Lag(t.Context(), "g")
	must(t, err)
	must(t, lags.Error())
	equal(t, "members that a lag tool sees", len(lags["g"].Members), 2)

	stopKafka()
	send()
	all.await(t, numbered(1, next-1))
	stopHTTP()
	_, repeats := all.count()
	equal(t, "repeats", repeats, 0)
}

func TestKafkaProducersAndGroupsFollowASplitAndAMerge(t *testing.T) {
	c, login := newKafkaTenant(t)
	c.createTopic("logs", 1)
	var seen deliveries
	quickToLearn := franzGo{kgo.MetadataMinAge(100 * time.Millisecond), kgo.MetadataMaxAge(time.Second)}
	quickToLearn.produce(t, login, numbered(1, 20))
	quickToLearn.consume(t, login, seen.add)
	seen.await(t, numbered(1, 20))

	c.call("POST", "topics/logs/partitions/1/split", object{}).is(200)
	quickToLearn.produce(t, login, numbered(21, 60))
	seen.await(t, numbered(21, 60))
	c.call("POST", "topics/logs/partitions/1/merge", object{}).is(200)
	quickToLearn.produce(t, login, numbered(61, 100))
	seen.await(t, numbered(61, 100))
	equal(t, "records stored", len(c.stored("logs")), 100)
}

func TestKafkaToolsManageTopicsAndOffsets(t *testing.T) {
	c, login := newKafkaTenant(t)
	admin, ctx := kadm.NewClient(login.franz(t)), t.Context()
	_, err := admin.CreateTopic(ctx, 1, 3, map[string]*string{"retention.ms": new("7200000")}, "logs")
	must(t, err)
	equal(t, "retention", c.topic("logs").Retention, 7200)
	if _, err := admin.CreateTopic(ctx, 1, 3, map[string]*string{"cleanup.policy": new("compact")}, "state"); !strings.Contains(fmt.Sprint(err), "INVALID_CONFIG") {
		t.Fatalf("a compacted topic gave %v, want INVALID_CONFIG", err)
	}

	c.writeTo(1, numbered(1, 3))
	between := boundary()
	c.writeTo(1, numbered(4, 5))
	found, err := admin.ListOffsetsAfterMilli(ctx, between, "logs")
	must(t, err)
	equal(t, "the offset at a time", found["logs"][0].Offset, 4)

	must(t, admin.CommitAllOffsets(ctx, "g", found.Offsets()))
	equal(t, "the lag on the group's page", c.group("g").Lag, 2)
	lags, err := admin.Lag(ctx, "g")
	must(t, err)
	equal(t, "the lag that a tool sees", lags["g"].Lag.Total(), 2)

	grown, err := admin.UpdatePartitions(ctx, 3, "logs")
	must(t, err)
	must(t, grown.Error())
	equal(t, "partitions", len(c.topic("logs").Partitions), 3)
	_, err = admin.DeleteGroup(ctx, "g")
	must(t, err)
	_, err = admin.DeleteTopic(ctx, "logs")
	must(t, err)
	c.call("GET", "topics/logs", nil).is(404)
}
