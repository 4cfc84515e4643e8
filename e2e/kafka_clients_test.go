package e2e

import (
	"context"
	"errors"
	"testing"

	"github.com/IBM/sarama"
	kafkago "github.com/segmentio/kafka-go"
	kafkagoplain "github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"
)

// kafkaClient is a library or a program with its default settings. It uses the topic "logs" and the group "g".
type kafkaClient interface {
	produce(t *testing.T, login kafkaLogin, values []string)
	// consume returns a function that stops the consumer as its users would.
	consume(t *testing.T, login kafkaLogin, handle func(value string)) (stop func())
}

func TestGoKafkaClientsProduceAndConsumeInAGroup(t *testing.T) {
	t.Parallel()
	beforeFlexibleVersions := kgo.MaxVersions(kversion.V2_1_0())
	optIn := context.WithValue(context.Background(), "opt_in_kafka_next_gen_balancer_beta", true) //nolint:revive,staticcheck // It is franz-go's key.
	for name, library := range map[string]kafkaClient{
		"franz-go":         franzGo{},
		"franz-go, eager":  franzGo{kgo.Balancers(kgo.RangeBalancer()), beforeFlexibleVersions},
		"franz-go, KIP848": franzGo{kgo.WithContext(optIn)},
		"sarama":           saramaLibrary{},
		"kafka-go":         kafkaGo{},
	} {
		t.Run(name, func(t *testing.T) { joinLeaveAndResume(t, library) })
	}
}

// joinLeaveAndResume logs how many records came twice.
func joinLeaveAndResume(t *testing.T, library kafkaClient) {
	t.Parallel()
	server, c, login := serveKafka(t)
	c.createTopic("logs", 4)
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "offset_start_time": "begin"}).is(201)
	var seen deliveries
	send := func(from, to int) {
		library.produce(t, login, numbered(from, to))
		seen.await(t, numbered(from, to))
	}

	stopFirst := library.consume(t, login, seen.add)
	send(1, 40)
	stopSecond := library.consume(t, login, seen.add)
	c.awaitSharers(2)
	send(41, 80)
	stopFirst()
	send(81, 120)
	stopSecond()
	equal(t, "the lag after a clean stop", c.group("g").Lag, 0)
	_, repeats := seen.count()
	t.Logf("%d records came twice", repeats)

	server.crash()
	library.produce(t, login, numbered(121, 160))
	var resumed deliveries
	stopThird := library.consume(t, login, resumed.add)
	resumed.await(t, numbered(121, 160))
	stopThird()
	distinct, _ := resumed.count()
	equal(t, "records handled after the restart", distinct, 40)
	equal(t, "records stored", len(c.stored("logs")), 160)
}

type franzGo []kgo.Opt

func (f franzGo) produce(t *testing.T, login kafkaLogin, values []string) {
	client := login.franz(t, f...)
	defer client.Close()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: "logs", Key: []byte(value), Value: []byte(value)})
	}
	must(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

func (f franzGo) consume(t *testing.T, login kafkaLogin, handle func(string)) func() {
	client := login.franz(t, append([]kgo.Opt{kgo.ConsumerGroup("g"), kgo.ConsumeTopics("logs")}, f...)...)
	return inBackground(t, func(ctx context.Context) error {
		defer client.Close()
		for {
			fetches := client.PollFetches(ctx)
			fetches.EachRecord(func(r *kgo.Record) { handle(string(r.Value)) })
			if ctx.Err() != nil {
				return client.CommitUncommittedOffsets(context.WithoutCancel(ctx))
			}
			if err := fetches.Err(); err != nil {
				return err
			}
		}
	})
}

type saramaLibrary struct{}

func (saramaLibrary) config(login kafkaLogin) *sarama.Config {
	config := sarama.NewConfig()
	config.Net.SASL.Enable, config.Net.SASL.User, config.Net.SASL.Password = true, login.user, login.password
	config.Producer.Return.Successes = true // which its blocking producer requires
	return config
}

func (s saramaLibrary) produce(t *testing.T, login kafkaLogin, values []string) {
	producer, err := sarama.NewSyncProducer([]string{login.address}, s.config(login))
	must(t, err)
	var messages []*sarama.ProducerMessage
	for _, value := range values {
		messages = append(messages, &sarama.ProducerMessage{Topic: "logs", Key: sarama.StringEncoder(value), Value: sarama.StringEncoder(value)})
	}
	must(t, errors.Join(producer.SendMessages(messages), producer.Close()))
}

func (s saramaLibrary) consume(t *testing.T, login kafkaLogin, handle func(string)) func() {
	group, err := sarama.NewConsumerGroup([]string{login.address}, "g", s.config(login))
	must(t, err)
	return inBackground(t, func(ctx context.Context) (err error) {
		for err == nil && ctx.Err() == nil {
			err = group.Consume(ctx, []string{"logs"}, saramaHandler(handle))
		}
		return errors.Join(err, group.Close())
	})
}

type saramaHandler func(string)

func (saramaHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (saramaHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (handle saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		handle(string(message.Value))
		session.MarkMessage(message, "")
	}
	return nil
}

type kafkaGo struct{}

func (kafkaGo) produce(t *testing.T, login kafkaLogin, values []string) {
	transport := &kafkago.Transport{SASL: kafkagoplain.Mechanism{Username: login.user, Password: login.password}}
	defer transport.CloseIdleConnections()
	writer := &kafkago.Writer{Addr: kafkago.TCP(login.address), Topic: "logs", Transport: transport}
	var messages []kafkago.Message
	for _, value := range values {
		messages = append(messages, kafkago.Message{Value: []byte(value)})
	}
	must(t, errors.Join(writer.WriteMessages(t.Context(), messages...), writer.Close()))
}

func (kafkaGo) consume(t *testing.T, login kafkaLogin, handle func(string)) func() {
	dialer := &kafkago.Dialer{SASLMechanism: kafkagoplain.Mechanism{Username: login.user, Password: login.password}}
	reader := kafkago.NewReader(kafkago.ReaderConfig{Brokers: []string{login.address}, GroupID: "g", Topic: "logs", Dialer: dialer})
	return inBackground(t, func(ctx context.Context) error {
		for {
			message, err := reader.FetchMessage(ctx)
			if err != nil && ctx.Err() != nil {
				return reader.Close()
			}
			if err != nil {
				return errors.Join(err, reader.Close())
			}
			handle(string(message.Value))
			if err := reader.CommitMessages(context.WithoutCancel(ctx), message); err != nil {
				t.Logf("a commit failed, so its record comes again: %v", err)
			}
		}
	})
}
