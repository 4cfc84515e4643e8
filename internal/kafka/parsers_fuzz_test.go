package kafka

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	libplain "github.com/twmb/franz-go/pkg/sasl/plain"
	libscram "github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
)

// FuzzPlainToken: franz-go's token gives its user and secret back, unless it acts as another user or a part holds the separator.
func FuzzPlainToken(f *testing.F) {
	f.Add("", "local/logs/wk_a", "the secret")
	f.Add("wk_a", "wk_a", "a:b/c")
	f.Add("wk_b", "wk_a", "the secret")
	f.Add("", "wk_a", "the\x00secret")
	f.Fuzz(func(t *testing.T, actingAs, user, secret string) {
		if _, _, err := parsePlain(secret); err == nil && strings.Count(secret, "\x00") != 2 {
			t.Fatalf("%q was taken for a whole token", secret)
		}
		_, token, err := libplain.Auth{Zid: actingAs, User: user, Pass: secret}.AsMechanism().Authenticate(t.Context(), "")
		if err != nil {
			return // The client itself refuses these.
		}
		gotUser, gotSecret, err := parsePlain(string(token))
		if actingAs != "" && actingAs != user || strings.Contains(user+secret, "\x00") {
			if api.CodeOf(err) != api.Unauthenticated {
				t.Fatalf("%q gave %v, want unauthenticated", token, err)
			}
			return
		}
		if err != nil || gotUser != user || gotSecret != secret {
			t.Fatalf("%q gave %q, %q, %v", token, gotUser, gotSecret, err)
		}
	})
}

// FuzzUserName: a name is split as its grammar says. One with a colon may be a whole key, and so is refused.
func FuzzUserName(f *testing.F) {
	for _, seed := range []string{"wk_a", "logs/wk_a", "local/logs/wk_a", "local//wk_a", "a/b/c/d", "logs/wk_a:secret", ""} {
		f.Add(seed)
	}
	grammar := regexp.MustCompile(`^(?:(?:([^/:]*)/)?([^/:]*)/)?([^/:]*)$`)
	f.Fuzz(func(t *testing.T, user string) {
		got, err := parseUserName(user)
		parts := grammar.FindStringSubmatch(user)
		if parts == nil {
			if api.CodeOf(err) != api.Unauthenticated {
				t.Fatalf("got %+v, %v; want unauthenticated", got, err)
			}
			return
		}
		if want := (userName{region: parts[1], logset: parts[2], keyID: parts[3]}); err != nil || got != want {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	})
}

// FuzzFrameStart: a frame is taken just if its size is within the limit for its call and its sender, and all of it is left to read.
func FuzzFrameStart(f *testing.F) {
	for _, limit := range []uint32{1, maxFrameUnsigned, maxFrame, maxProduceFrame} {
		for _, size := range []uint32{limit, limit + 1} {
			f.Add(size, []byte{0, byte(kmsg.Produce)}, true)
			f.Add(size, []byte{0, byte(kmsg.Fetch), 0, 12}, true)
			f.Add(size, []byte{0, byte(kmsg.Produce)}, false)
		}
	}
	f.Add(uint32(0x16030100), []byte{0xf1, 1}, false) // A TLS client begins so.
	f.Add(uint32(10), []byte{0}, true)
	f.Fuzz(func(t *testing.T, stated uint32, frame []byte, signedIn bool) {
		c := &conn{reader: bufio.NewReader(bytes.NewReader(slices.Concat(binary.BigEndian.AppendUint32(nil, stated), frame)))}
		limit := uint32(maxFrameUnsigned)
		if signedIn {
			c.caller, limit = new(access.Caller), maxFrame
		}
		if signedIn && bytes.HasPrefix(frame, []byte{0, byte(kmsg.Produce)}) {
			limit = maxProduceFrame
		}
		size, key, err := c.peekFrame()
		switch {
		case len(frame) < 2:
			if err == nil {
				t.Fatal("a frame with no key was taken")
			}
		case stated < 2 || stated > limit:
			if !errors.Is(err, errMalformed) {
				t.Fatalf("%d bytes, with a limit of %d, gave %v", stated, limit, err)
			}
		case err != nil || size != int(stated) || uint16(key) != binary.BigEndian.Uint16(frame):
			t.Fatalf("got %d bytes of call %d, %v", size, key, err)
		default:
			if left, err := io.ReadAll(c.reader); err != nil || !bytes.Equal(left, frame) {
				t.Fatalf("%q is left to read, %v", left, err)
			}
		}
	})
}

// FuzzScramMessages: a client that does not know the secret is never let in, whatever it sends.
func FuzzScramMessages(f *testing.F) {
	f.Add("n,,n=wk_a,r=abc", "c=biws,r=NONCE,p=AAAA")
	f.Add("y,a=other,n=logs/wk_a,r==,r=x", "c=eSxhPW90aGVyLA==,r=xNONCE,p=")
	f.Add("p=tls-unique,,n=a,r=b", ",p=,p=")
	f.Fuzz(func(t *testing.T, first, last string) {
		s, answer, err := beginScram("SCRAM-SHA-256", first)
		if err != nil {
			if api.CodeOf(err) != api.Unauthenticated {
				t.Fatalf("got %v, want unauthenticated", err)
			}
			return
		}
		if fields := scramFields(string(answer)); len(fields) != 3 || fields["r"] != s.nonce {
			t.Fatalf("the client's text has changed the answer's fields: %q", answer)
		}
		// The nonce is random, so the fuzzer needs help to get past its check.
		if _, proved := s.finish(strings.Replace(last, "NONCE", s.nonce, 1), []byte("the secret")); proved {
			t.Fatal("the client was let in")
		}
	})
}

// FuzzScramExchange: franz-go's client is let in with the secret and with no other, and accepts the server's proof.
func FuzzScramExchange(f *testing.F) {
	f.Add("local/logs/wk_a", "", []byte("nonce"), false)
	f.Add("a,r=b=", "x,p=y", []byte{0xff}, true)
	f.Fuzz(func(t *testing.T, user, actingAs string, nonce []byte, long bool) {
		auth := libscram.Auth{User: user, Zid: actingAs, Pass: "the secret", Nonce: nonce}
		mechanism := auth.AsSha256Mechanism()
		if long {
			mechanism = auth.AsSha512Mechanism()
		}
		session, first, err := mechanism.Authenticate(t.Context(), "")
		if err != nil {
			return // The client itself refuses these names.
		}
		s, answer, err := beginScram(mechanism.Name(), string(first))
		if err != nil {
			t.Fatalf("%q: %v", first, err)
		}
		_, last, err := session.Challenge(answer)
		if err != nil {
			t.Fatalf("%q: %v", answer, err)
		}
		if _, proved := s.finish(string(last), []byte("another secret")); proved {
			t.Fatal("the client has proved a secret that it lacks")
		}
		proof, proved := s.finish(string(last), []byte(auth.Pass))
		if done, _, err := session.Challenge(proof); !proved || !done || err != nil {
			t.Fatalf("%q was answered with %q: %v", last, proof, err)
		}
	})
}

// FuzzBatchHeader: a batch that is taken is all of its bytes, as kmsg would write them, and is no part of a transaction.
// The length and the checksum are put right here, since hardly any input would get past them.
func FuzzBatchHeader(f *testing.F) {
	for _, seed := range []kmsg.RecordBatch{
		{Magic: batchMagic, NumRecords: 1, ProducerID: -1, FirstSequence: -1, Records: []byte("abc")},
		{Magic: batchMagic, NumRecords: 2, ProducerID: 7, Attributes: transactionalBits},
		{Magic: 1},
	} {
		f.Add(seed.AppendTo(nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = readBatch(data) // It must not panic.
		if len(data) < crcEnd {
			return
		}
		data = slices.Clone(data)
		binary.BigEndian.PutUint32(data[lengthEnd-4:], uint32(len(data)-lengthEnd))
		binary.BigEndian.PutUint32(data[crcEnd-4:], crc32.Checksum(data[crcEnd:], castagnoli))
		b, err := readBatch(data)
		if err != nil {
			return
		}
		if !bytes.Equal(b.AppendTo(nil), data) || b.NumRecords < 1 || b.Attributes&transactionalBits != 0 {
			t.Fatalf("took %+v", b)
		}
		data[len(data)-1] ^= 1
		if _, err := readBatch(data); err == nil {
			t.Fatal("an altered batch was taken")
		}
	})
}

// FuzzSubscription: a join that is taken has a session within the limits, and lists no more than its bytes can hold.
func FuzzSubscription(f *testing.F) {
	subscription := kmsg.ConsumerMemberMetadata{
		Version: 1, Topics: []string{"logs"},
		OwnedPartitions: []kmsg.ConsumerMemberMetadataOwnedPartition{{Topic: "logs", Partitions: []int32{0, -1}}},
	}
	f.Add("cooperative-sticky", subscription.AppendTo(nil), int32(45000))
	f.Add("range", subscription.AppendTo(nil)[:12], int32(1000))
	f.Fuzz(func(t *testing.T, assignor string, metadata []byte, session int32) {
		join, err := parseJoin(&kmsg.JoinGroupRequest{
			ProtocolType: consumerProtocol, SessionTimeoutMillis: session,
			Protocols: []kmsg.JoinGroupRequestProtocol{{Name: assignor, Metadata: metadata}},
		})
		if err != nil {
			return
		}
		if join.Session < time.Second || join.Session > time.Hour || len(join.Topics) > len(metadata) {
			t.Fatalf("took %+v", join)
		}
		if len(join.Owned) > 0 && isEager(assignor) {
			t.Fatalf("an eager consumer keeps %v", join.Owned)
		}
	})
}

// FuzzTopicConfig: no setting of a new topic overflows into a negative retention.
func FuzzTopicConfig(f *testing.F) {
	f.Add(retentionMillis, "-1", int32(1))
	f.Add(retentionBytes, "9223372036854775807", int32(1024))
	f.Add(cleanupPolicy, "compact", int32(-1))
	f.Fuzz(func(t *testing.T, name, value string, partitions int32) {
		settings, err := topicSettings(kmsg.CreateTopicsRequestTopic{
			Topic: "logs", NumPartitions: partitions, Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: name, Value: &value}},
		})
		if err != nil {
			return
		}
		if settings.Retention != nil && *settings.Retention < 0 || settings.RetentionBytes != nil && *settings.RetentionBytes < 0 {
			t.Fatal("the retention is negative")
		}
	})
}
