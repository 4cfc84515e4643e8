package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// window is how many messages each client keeps in flight, publishing or pulling.
const window = 4 * perRequest

var jetStreamReady = regexp.MustCompile(`Listening for client connections on (\S+)`)

// jetStream is nats-server with its defaults, a stream on disk for each partition, and a connection for each client.
type jetStream struct {
	process *process
	load    *workload
	clients []jetstream.JetStream
	groups  int
}

func startJetStream(ctx context.Context, binary, data string, load *workload) (system, error) {
	p, match, err := startProcess(ctx, jetStreamReady, nil, binary,
		"--jetstream", "--store_dir", data, "--addr", "127.0.0.1", "--port", "-1")
	if err != nil {
		return nil, err
	}
	j := &jetStream{process: p, load: load}
	for i := range partitions {
		if err := j.addPartition(ctx, match[1], streamName(i)); err != nil {
			return nil, errors.Join(err, j.stop(ctx))
		}
	}
	return j, nil
}

func streamName(partition int) string { return fmt.Sprint("p", partition) }

func (j *jetStream) addPartition(ctx context.Context, address, name string) error {
	conn, err := nats.Connect(address, nats.NoReconnect())
	if err != nil {
		return err
	}
	client, err := jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(2*window))
	if err != nil {
		conn.Close()
		return err
	}
	j.clients = append(j.clients, client)
	_, err = client.CreateStream(ctx, jetstream.StreamConfig{Name: name, Storage: jetstream.FileStorage})
	return err
}

func (j *jetStream) write(context.Context) ([]worker, error) {
	workers := make([]worker, partitions)
	for i := range workers {
		workers[i] = func(ctx context.Context, t *tally) error { return j.publish(ctx, i, t) }
	}
	return workers, nil
}

// publish paces itself a request at a time. At the client library's own limit it would sleep and wake for each message.
func (j *jetStream) publish(ctx context.Context, partition int, t *tally) (err error) {
	client, subject := j.clients[partition], streamName(partition)
	var inFlight []jetstream.PubAckFuture // the last message of each request
	for r := range j.load.share(partition) {
		if len(inFlight) == window/perRequest {
			if err := await(ctx, inFlight[0]); err != nil {
				return err
			}
			inFlight = inFlight[1:]
		}
		var last jetstream.PubAckFuture
		for _, body := range r.records {
			if last, err = client.PublishAsync(subject, body); err != nil {
				return err
			}
		}
		inFlight = append(inFlight, last)
		t.merge(r.tally)
	}
	for _, last := range inFlight {
		if err := await(ctx, last); err != nil {
			return err
		}
	}
	// One look at the stream finds a refused message at less cost than a look at each acknowledgement.
	stream, err := client.Stream(ctx, subject)
	if err != nil {
		return err
	}
	if stored := stream.CachedInfo().State.Msgs; stored != uint64(t.count) {
		return fmt.Errorf("stream %s stored %d messages of %d", subject, stored, t.count)
	}
	return nil
}

func await(ctx context.Context, message jetstream.PubAckFuture) error {
	select {
	case <-message.Ok():
		return nil
	case err := <-message.Err():
		return err
	case <-time.After(patience):
		return errors.New("a message was never acknowledged")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (j *jetStream) read(ctx context.Context) ([]worker, error) {
	j.groups++
	workers := make([]worker, partitions)
	for i, client := range j.clients {
		// One acknowledgement covers all before it, as a commit does.
		consumer, err := client.CreateConsumer(ctx, streamName(i), jetstream.ConsumerConfig{
			Durable: fmt.Sprint("g", j.groups), AckPolicy: jetstream.AckAllPolicy, MaxAckPending: -1, AckWait: time.Hour,
		})
		if err != nil {
			return nil, err
		}
		workers[i] = func(ctx context.Context, t *tally) error { return drain(ctx, consumer, t) }
	}
	return workers, nil
}

// drain acknowledges once a request's worth, and waits for the server to confirm only the last.
func drain(ctx context.Context, consumer jetstream.Consumer, t *tally) error {
	pending := int(consumer.CachedInfo().NumPending)
	if pending == 0 {
		return nil
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	finished := make(chan jetstream.Msg, 1)
	pulling, err := consumer.Consume(func(m jetstream.Msg) {
		if t.add(m.Data()); t.count == pending {
			finished <- m
		} else if t.count%perRequest == 0 {
			if err := m.Ack(); err != nil {
				fail(err)
			}
		}
	}, jetstream.PullMaxMessages(window), jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { fail(err) }))
	if err != nil {
		return err
	}
	closed := pulling.Closed()
	defer func() { pulling.Stop(); <-closed }()
	select {
	case last := <-finished:
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return last.DoubleAck(ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (j *jetStream) stop(context.Context) error {
	for _, client := range j.clients {
		client.Conn().Close()
	}
	return j.process.stop()
}
