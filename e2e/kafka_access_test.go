package e2e

import (
	"crypto/tls"
	"crypto/x509"
	bigendian "encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"os"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/testkit"
)

// kafkaConn speaks the protocol with no client's retries in between.
type kafkaConn struct{ net.Conn }

func dialKafka(t *testing.T, address string) kafkaConn {
	conn, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	return kafkaConn{conn}
}

func (l kafkaLogin) signIn(t *testing.T) kafkaConn {
	t.Helper()
	conn := dialKafka(t, l.address)
	equal(t, "the handshake", conn.outcome(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"}), "")
	equal(t, "signing in", conn.outcome(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00" + l.user + "\x00" + l.password)}), "")
	return conn
}

func (c kafkaConn) ask(request kmsg.Request) (kmsg.Response, error) {
	if _, err := c.Write(new(kmsg.RequestFormatter).AppendRequest(nil, request, 1)); err != nil {
		return nil, err
	}
	var size int32
	if err := bigendian.Read(c, bigendian.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(c, frame); err != nil {
		return nil, err
	}
	reply, body := request.ResponseKind(), frame[4:]
	if reply.IsFlexible() {
		body = body[1:]
	}
	return reply, reply.ReadFrom(body)
}

const hungUp = "the connection was closed"

// outcome names the first error anywhere in the reply, if there is one.
func (c kafkaConn) outcome(request kmsg.Request) string {
	reply, err := c.ask(request)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return "no reply"
	}
	if err != nil {
		return hungUp
	}
	if code := firstErrorCode(reflect.ValueOf(reply).Elem()); code != 0 {
		return kerr.TypedErrorForCode(code).Message
	}
	return ""
}

func firstErrorCode(v reflect.Value) (code int16) {
	if v.Kind() == reflect.Slice {
		for i := 0; i < v.Len() && code == 0; i++ {
			code = firstErrorCode(v.Index(i))
		}
	}
	for i := 0; v.Kind() == reflect.Struct && i < v.NumField() && code == 0; i++ {
		if v.Type().Field(i).Name == "ErrorCode" {
			code = int16(v.Field(i).Int())
		} else {
			code = firstErrorCode(v.Field(i))
		}
	}
	return code
}

// produceOne is a request with one record for the first partition of "logs". A negative producer has no sequences.
func produceOne(producer int64, sequence int32) *kmsg.ProduceRequest {
	record := kmsg.Record{Value: []byte("x")}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	batch := kmsg.RecordBatch{Magic: 2, ProducerID: producer, FirstSequence: sequence, NumRecords: 1, Records: record.AppendTo(nil)}
	batch.Length = int32(len(batch.AppendTo(nil)) - 12)
	batch.CRC = int32(crc32.Checksum(batch.AppendTo(nil)[21:], crc32.MakeTable(crc32.Castagnoli)))
	return &kmsg.ProduceRequest{Version: 7, Acks: -1, Topics: []kmsg.ProduceRequestTopic{
		{Topic: "logs", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.AppendTo(nil)}}},
	}}
}

func fetchFrom(offset int64) *kmsg.FetchRequest {
	return &kmsg.FetchRequest{Version: 11, MaxBytes: 1 << 20, Topics: []kmsg.FetchRequestTopic{
		{Topic: "logs", Partitions: []kmsg.FetchRequestTopicPartition{{FetchOffset: offset, PartitionMaxBytes: 1 << 20}}},
	}}
}

// kafkaRule is a call on the topic "logs" or the group "g", and what access makes of it.
type kafkaRule struct {
	request kmsg.Request
	scope   string // that it needs, if any
	named   bool   // it names the topic or the group, so a key for others cannot make it
	grows   bool   // a read-only tenant cannot make it
}

func kafkaRules() []kafkaRule {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{"logs"}}
	g := []string{"g"}
	return []kafkaRule{
		{request: &kmsg.MetadataRequest{Version: 8, Topics: []kmsg.MetadataRequestTopic{{Topic: new("logs")}}}, named: true},
		{request: produceOne(-1, -1), scope: "write", named: true, grows: true},
		{request: &kmsg.InitProducerIDRequest{}, scope: "write"},
		{request: fetchFrom(1), scope: "consume", named: true},
		{request: &kmsg.ListOffsetsRequest{Version: 1, Topics: []kmsg.ListOffsetsRequestTopic{
			{Topic: "logs", Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Timestamp: -1}}},
		}}, named: true},
		{request: &kmsg.FindCoordinatorRequest{CoordinatorKey: "g"}},
		{request: &kmsg.JoinGroupRequest{Version: 2, Group: "g", MemberID: "m", SessionTimeoutMillis: 60_000, ProtocolType: "consumer",
			Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}}}, scope: "consume", named: true},
		{request: &kmsg.SyncGroupRequest{Group: "g", MemberID: "m"}, scope: "consume", named: true},
		{request: &kmsg.HeartbeatRequest{Group: "g", MemberID: "m"}, scope: "consume", named: true},
		{request: &kmsg.OffsetCommitRequest{Version: 2, Group: "g", MemberID: "m", Topics: []kmsg.OffsetCommitRequestTopic{
			{Topic: "logs", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1}}},
		}}, scope: "consume", named: true},
		{request: &kmsg.LeaveGroupRequest{Group: "g", MemberID: "m"}, scope: "consume", named: true},
		{request: &kmsg.ConsumerGroupHeartbeatRequest{Group: "g", MemberID: "m", MemberEpoch: -1}, scope: "consume", named: true},
		{request: &kmsg.OffsetFetchRequest{Version: 2, Group: "g"}, named: true},
		{request: &kmsg.ListGroupsRequest{}},
		{request: &kmsg.DescribeGroupsRequest{Groups: g}, named: true},
		{request: &kmsg.ConsumerGroupDescribeRequest{Groups: g}, named: true},
		{request: &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
			{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "logs"},
		}}, named: true},
		{request: &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "new", NumPartitions: 1}}}, scope: "admin", named: true, grows: true},
		{request: &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "logs", Count: 2}}}, scope: "admin", named: true, grows: true},
		{request: &kmsg.DeleteGroupsRequest{Groups: g}, scope: "admin", named: true},
		{request: &kmsg.DeleteTopicsRequest{TopicNames: []string{"logs"}}, scope: "admin", named: true},
	}
}

func TestEveryKafkaCallHasARuleOfAccess(t *testing.T) {
	covered := []kmsg.Key{kmsg.ApiVersions, kmsg.SASLHandshake, kmsg.SASLAuthenticate} // These come before signing in.
	for _, rule := range kafkaRules() {
		covered = append(covered, kmsg.Key(rule.request.Key()))
	}
	slices.Sort(covered)
	equal(t, "the calls", covered, kafka.Calls())
}

func TestEveryKafkaCallPassesThroughAccess(t *testing.T) {
	// walk makes each call on a connection of its own, all of which sign in before change is made.
	walk := func(name string, settings object, change func(c *client, keyID string), refused func(kafkaRule) bool) {
		t.Run(name, func(t *testing.T) {
			c, owner := newKafkaTenant(t)
			c.createTopic("logs", 1)
			c.call("POST", "groups", object{"name": "g", "topic_ids": "logs"}).is(201)
			made := decode[key](c.call("POST", "/v1/keys", merged(object{"name": "k", "scopes": []string{"admin", "write", "consume"}}, settings)), 201)
			var conns []kafkaConn
			for range kafkaRules() {
				conns = append(conns, kafkaLogin{owner.address, made.ID, made.Secret}.signIn(t))
			}
			if change != nil {
				change(c, made.ID)
			}
			refusals := []string{hungUp, "TOPIC_AUTHORIZATION_FAILED", "GROUP_AUTHORIZATION_FAILED", "CLUSTER_AUTHORIZATION_FAILED", "POLICY_VIOLATION"}
			for i, rule := range kafkaRules() {
				if got := conns[i].outcome(rule.request); slices.Contains(refusals, got) != refused(rule) {
					t.Errorf("%s gave %q; want a refusal: %t", kmsg.NameForKey(rule.request.Key()), got, refused(rule))
				}
			}
		})
	}
	setStatus := func(status string) func(*client, string) {
		return func(c *client, _ string) {
			operator(c.t, shared).call("PATCH", "/v1/tenants/"+c.tenant, object{"status": status}).is(200)
		}
	}
	always := func(kafkaRule) bool { return true }

	walk("every scope", nil, nil, func(kafkaRule) bool { return false })
	for _, scope := range []string{"write", "consume"} {
		walk(scope, object{"scopes": []string{scope}}, nil, func(r kafkaRule) bool { return r.scope != "" && r.scope != scope })
	}
	others := object{"topics": []string{"other*"}, "groups": []string{"other"}}
	walk("a key for other topics and groups", others, nil, func(r kafkaRule) bool { return r.named })
	walk("read-only", nil, setStatus("read_only"), func(r kafkaRule) bool { return r.grows })
	walk("suspended", nil, setStatus("suspended"), always)
	walk("revoked", nil, func(c *client, id string) { c.call("DELETE", "/v1/keys/"+id, nil).is(204) }, always)

	t.Run("not signed in", func(t *testing.T) {
		_, login := newKafkaTenant(t)
		for _, rule := range kafkaRules() {
			equal(t, kmsg.NameForKey(rule.request.Key()), dialKafka(t, login.address).outcome(rule.request), hungUp)
		}
	})
	t.Run("another tenant's topic", func(t *testing.T) {
		_, login := newKafkaTenant(t)
		theirs := fetchFrom(1)
		theirs.Topics[0].Topic = onboard(t, shared).createTopic("logs", 1).ID
		equal(t, "a fetch by its id", login.signIn(t).outcome(theirs), "UNKNOWN_TOPIC_OR_PARTITION")
	})
}

func TestKafkaBelievesOnlyATrustedProxyAboutTheClientsAddress(t *testing.T) {
	t.Parallel()
	internal := fixedAddress(t)
	server, c, login := serveKafka(t, "--kafka-internal", internal)
	operator(t, server).call("PATCH", "/v1/tenants/"+c.tenant, object{"allowed_cidrs": []string{"192.0.2.0/24"}}).is(200)
	signIn := func(address, client string) string {
		conn := dialKafka(t, address)
		if client != "" {
			_, err := fmt.Fprintf(conn, "PROXY TCP4 %s 127.0.0.1 40000 9092\r\n", client)
			must(t, err)
		}
		if refusal := conn.outcome(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"}); refusal != "" {
			return refusal
		}
		return conn.outcome(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00" + login.user + "\x00" + login.password)})
	}
	const refused = "SASL_AUTHENTICATION_FAILED"
	equal(t, "from outside the range", signIn(login.address, ""), refused)
	equal(t, "on the internal network", signIn(internal, ""), "")
	equal(t, "through a proxy that is not trusted", signIn(login.address, "192.0.2.7"), hungUp)

	server.stop()
	server.args = append(server.args, "--trusted-proxies", "127.0.0.0/8")
	server.start()
	equal(t, "through a trusted proxy", signIn(login.address, "192.0.2.7"), "")
	equal(t, "through it from outside the range", signIn(login.address, "198.51.100.7"), refused)
	equal(t, "the proxy itself", signIn(login.address, ""), refused)
}

func TestKafkaSignsInOverTLSWithEachMechanism(t *testing.T) {
	t.Parallel()
	certFile, keyFile := testkit.Certificate(t)
	pem, err := os.ReadFile(certFile)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem)
	// The harness speaks plain HTTP, so the tenant is made before the internal network gets its certificate.
	address := fixedAddress(t)
	server := serve(t)
	login := onboard(t, server).kafkaLogin(address)
	server.stop()
	server.args = []string{"--kafka-internal", address, "--internal-tls-cert", certFile, "--internal-tls-key", keyFile}
	server.start()

	for _, password := range []string{login.password, "wrong"} {
		user := "local/default/" + login.user
		for _, mechanism := range []sasl.Mechanism{
			plain.Auth{User: user, Pass: password}.AsMechanism(),
			scram.Auth{User: user, Pass: password}.AsSha256Mechanism(),
			scram.Auth{User: user, Pass: password}.AsSha512Mechanism(),
		} {
			client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.SASL(mechanism), kgo.DialTLSConfig(&tls.Config{RootCAs: roots}))
			must(t, err)
			err = client.Ping(t.Context())
			client.Close()
			if password == "wrong" && !errors.Is(err, kerr.SaslAuthenticationFailed) || password != "wrong" && err != nil {
				t.Errorf("%s with the password %.5s: %v", mechanism.Name(), password, err)
			}
		}
	}
}

func TestKafkaRefusesWhatItCannotTakeAndStoresNothing(t *testing.T) {
	c, login := newKafkaTenant(t)
	c.createTopic("logs", 1)
	whole := new(kmsg.RequestFormatter).AppendRequest(nil, produceOne(-1, -1), 1)
	cutShort := slices.Clone(whole[:len(whole)-10])
	bigendian.BigEndian.PutUint32(cutShort, uint32(len(cutShort)-4))
	for name, frame := range map[string][]byte{
		"an oversize frame": {0x7f, 0, 0, 0}, "a negative size": {0xff, 0xff, 0xff, 0xff}, "HTTP": []byte("GET / HTTP/1.1\r\n\r\n"),
		"a request that is cut short": cutShort,
	} {
		conn := login.signIn(t)
		_, err := conn.Write(frame)
		must(t, err)
		if n, err := conn.Read(make([]byte, 1)); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%s left its connection open", name)
		}
	}
	conn, damaged := login.signIn(t), produceOne(-1, -1)
	damaged.Topics[0].Partitions[0].Records[65]++
	equal(t, "a damaged batch", conn.outcome(damaged), "CORRUPT_MESSAGE")
	equal(t, "a transaction", conn.outcome(&kmsg.InitProducerIDRequest{TransactionalID: new("t")}), "TRANSACTIONAL_ID_AUTHORIZATION_FAILED")
	equal(t, "a call on ACLs", conn.outcome(&kmsg.DescribeACLsRequest{}), "UNSUPPORTED_VERSION")
	equal(t, "a fetch at 0", conn.outcome(fetchFrom(0)), "OFFSET_OUT_OF_RANGE")
	equal(t, "records stored", len(c.stored("logs")), 0)
}

func TestKafkaStoresARepeatedBatchOnceThroughARestart(t *testing.T) {
	t.Parallel()
	server, c, login := serveKafka(t)
	c.createTopic("logs", 1)
	offsetOf := func(sequence int32) string {
		reply, err := login.signIn(t).ask(produceOne(7, sequence))
		must(t, err)
		p := reply.(*kmsg.ProduceResponse).Topics[0].Partitions[0]
		return fmt.Sprint(p.BaseOffset, " ", p.ErrorCode)
	}
	for sequence := range int32(5) {
		equal(t, "a new batch", offsetOf(sequence), fmt.Sprint(sequence+1, " 0"))
	}
	server.crash()
	equal(t, "the fifth from last, again", offsetOf(0), "1 0")
	equal(t, "a batch after a gap", offsetOf(6), fmt.Sprint("-1 ", kerr.OutOfOrderSequenceNumber.Code))
	equal(t, "records stored", len(c.stored("logs")), 5)
}

// batchCounter adds up record batches as the client has them on the wire.
type batchCounter struct{ bytes, batches atomic.Int64 }

func (b *batchCounter) OnProduceBatchWritten(_ kgo.BrokerMetadata, _ string, _ int32, m kgo.ProduceBatchMetrics) {
	const header = 61
	b.bytes.Add(int64(header + m.CompressedBytes))
	b.batches.Add(1)
}

func TestKafkaMetersAreTheBytesOfRecordBatches(t *testing.T) {
	c, login := newKafkaTenant(t)
	c.createTopic("logs", 1)
	var written batchCounter
	franzGo{kgo.WithHooks(&written)}.produce(t, login, numbered(1, 500))
	conn := login.signIn(t)
	reply, err := conn.ask(fetchFrom(1))
	must(t, err)
	equal(t, "a fetch that finds nothing", conn.outcome(fetchFrom(501)), "")

	read := len(reply.(*kmsg.FetchResponse).Topics[0].Partitions[0].RecordBatches)
	want := traffic{Written: int(written.bytes.Load()), Public: read, Requests: int(written.batches.Load()) + 1}
	poll(func() bool { return c.metered().Totals == want })
	equal(t, "the meters", c.metered().Totals, want)
}

func TestAKafkaProducerOverItsQuotaIsSlowedAndNotFailed(t *testing.T) {
	c, login := newKafkaTenant(t)
	c.createTopic("logs", 1)
	operator(t, shared).call("PATCH", "/v1/tenants/"+c.tenant, object{"quotas": object{"requests_per_second": 2}}).is(200)
	conn := login.signIn(t)
	eventually(t, "a reply says that it was throttled", func() bool {
		reply, err := conn.ask(produceOne(-1, -1))
		must(t, err)
		equal(t, "its error", firstErrorCode(reflect.ValueOf(reply).Elem()), 0)
		return reply.(*kmsg.ProduceResponse).ThrottleMillis > 0
	})
}

func TestKafkaAnswersOnceForAGroupThatARequestRepeats(t *testing.T) {
	c, login := newKafkaTenant(t)
	c.createTopic("logs", 1)
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs"}).is(201)
	conn, names := login.signIn(t), []string{"g", "other", "g"}
	for _, request := range []kmsg.Request{
		&kmsg.DescribeGroupsRequest{Groups: names},
		&kmsg.ConsumerGroupDescribeRequest{Groups: names},
		&kmsg.OffsetFetchRequest{Version: 8, Groups: []kmsg.OffsetFetchRequestGroup{{Group: "g"}, {Group: "other"}, {Group: "g"}}},
	} {
		reply, err := conn.ask(request)
		must(t, err)
		equal(t, "groups in the reply to "+kmsg.NameForKey(request.Key()), reflect.ValueOf(reply).Elem().FieldByName("Groups").Len(), 2)
	}
}

func TestAKafkaConsumerCannotChangeItsTopicsWhileItRuns(t *testing.T) {
	c, login := newKafkaTenant(t)
	c.createTopic("logs", 1)
	c.createTopic("audit", 1)
	conn := login.signIn(t)
	subscribe := func(epoch int32, pattern *string, topics ...string) string {
		return conn.outcome(&kmsg.ConsumerGroupHeartbeatRequest{
			Version: 1, Group: "g", MemberID: "m", MemberEpoch: epoch, SubscribedTopicNames: topics, SubscribedTopicRegex: pattern,
		})
	}
	equal(t, "joining", subscribe(0, nil, "logs", "audit"), "")
	equal(t, "no change", subscribe(1, nil), "")
	equal(t, "the same topics", subscribe(1, nil, "audit", "logs"), "")
	equal(t, "fewer topics", subscribe(1, nil, "logs"), "INVALID_REQUEST")
	equal(t, "more topics", subscribe(1, nil, "logs", "audit", "other"), "INVALID_REQUEST")
	equal(t, "a pattern", subscribe(1, new("l.*")), "INVALID_REQUEST")
}
