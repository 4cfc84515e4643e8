package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// window is how many messages each client keeps in flight, publishing or pulling.
const window = 4 * perRequest

// syncAlways has JetStream sync each message before it acknowledges it, and take one as large as Weir's batches can be.
const syncAlways = "jetstream { sync_interval: always }\nmax_payload: 20MB\n"

var jetStreamReady = regexp.MustCompile(`Listening for client connections on (\S+)`)

// jetStream is nats-server with a stream on disk for each partition, and a connection for each client.
type jetStream struct {
	process *process
	address string
	load    *workload
	clients []jetstream.JetStream // those of the partitions come first
	groups  int
}

func startJetStream(ctx context.Context, binary, data string, load *workload) (system, error) {
	return launchJetStream(ctx, binary, data, load, "")
}

func startSyncedJetStream(ctx context.Context, binary, data string, load *workload) (system, error) {
	return launchJetStream(ctx, binary, data, load, syncAlways)
}

func launchJetStream(ctx context.Context, binary, data string, load *workload, settings string) (*jetStream, error) {
	args := []string{"--jetstream", "--store_dir", data, "--addr", "127.0.0.1", "--port", "-1"}
	if settings != "" {
		file := filepath.Join(data, "nats.conf")
		if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
			return nil, err
		}
		args = append(args, "--config", file)
	}
	p, match, err := startProcess(ctx, jetStreamReady, nil, binary, args...)
	if err != nil {
		return nil, err
	}
	j := &jetStream{process: p, address: match[1], load: load}
	for i := range partitions {
		client, err := j.connect()
		if err == nil {
			_, err = client.CreateStream(ctx, jetstream.StreamConfig{Name: streamName(i), Storage: jetstream.FileStorage})
		}
		if err != nil {
			return nil, errors.Join(err, j.stop(ctx))
		}
	}
	return j, nil
}

func streamName(partition int) string { return fmt.Sprint("p", partition) }

func (j *jetStream) connect() (jetstream.JetStream, error) {
	conn, err := nats.Connect(j.address, nats.NoReconnect())
	if err != nil {
		return nil, err
	}
	client, err := jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(2*window))
	if err != nil {
		conn.Close()
		return nil, err
	}
	j.clients = append(j.clients, client)
	return client, nil
}

func (j *jetStream) sender(partition int) (sendOne, error) {
	client, err := j.connect()
	subject := streamName(partition)
	return func(ctx context.Context, body []byte) error {
		_, err := client.Publish(ctx, subject, body)
		return err
	}, err
}

func (j *jetStream) write(context.Context) ([]worker, error) {
	return j.publishers(window/perRequest, func(r *request) [][]byte { return r.records }), nil
}

// publishers each keep the messages of depth requests in flight.
func (j *jetStream) publishers(depth int, messages func(*request) [][]byte) []worker {
	workers := make([]worker, partitions)
	for i := range workers {
		workers[i] = func(ctx context.Context, t *tally) error { return j.publish(ctx, i, depth, messages, t) }
	}
	return workers
}

// publish paces itself a request at a time. At the client library's own limit it would sleep and wake for each message.
func (j *jetStream) publish(ctx context.Context, partition, depth int, messages func(*request) [][]byte, t *tally) (err error) {
	client, subject := j.clients[partition], streamName(partition)
	var inFlight []jetstream.PubAckFuture // the last message of each request
	var sent uint64
	for r := range j.load.share(partition) {
		if len(inFlight) == depth {
			if err := await(ctx, inFlight[0]); err != nil {
				return err
			}
			inFlight = inFlight[1:]
		}
		var last jetstream.PubAckFuture
		for _, body := range messages(r) {
			sent++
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
	if stored := stream.CachedInfo().State.Msgs; stored != sent {
		return fmt.Errorf("stream %s stored %d messages of %d", subject, stored, sent)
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
	return j.drainers(ctx, window, func(m jetstream.Msg, t *tally) error { t.add(m.Data()); return nil })
}

// newConsumers makes one for each partition. One acknowledgement covers all before it, as a commit does.
func (j *jetStream) newConsumers(ctx context.Context) (consumers []jetstream.Consumer, err error) {
	j.groups++
	for i, client := range j.clients[:partitions] {
		consumer, err := client.CreateConsumer(ctx, streamName(i), jetstream.ConsumerConfig{
			Durable: fmt.Sprint("g", j.groups), AckPolicy: jetstream.AckAllPolicy, MaxAckPending: -1, AckWait: time.Hour,
		})
		if err != nil {
			return nil, err
		}
		consumers = append(consumers, consumer)
	}
	return consumers, nil
}

func (j *jetStream) drainers(ctx context.Context, depth int, open func(jetstream.Msg, *tally) error) (workers []worker, err error) {
	consumers, err := j.newConsumers(ctx)
	for _, consumer := range consumers {
		workers = append(workers, func(ctx context.Context, t *tally) error {
			return drain(ctx, consumer, depth, func(m jetstream.Msg) error { return open(m, t) })
		})
	}
	return workers, err
}

// follow acknowledges as seldom as a bulk read does, which spares JetStream the syncs.
func (j *jetStream) follow(ctx context.Context, handle func(body []byte)) error {
	consumers, err := j.newConsumers(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, consumer := range consumers {
		group.Go(func() error {
			return pull(ctx, consumer, window, -1, func(m jetstream.Msg) error { handle(m.Data()); return nil })
		})
	}
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func drain(ctx context.Context, consumer jetstream.Consumer, depth int, handle func(jetstream.Msg) error) error {
	pending := int(consumer.CachedInfo().NumPending)
	if pending == 0 {
		return nil
	}
	return pull(ctx, consumer, depth, pending, handle)
}

// pull handles total messages, or with -1 goes on until ctx ends. It keeps depth of them in flight, acknowledges a
// quarter of those at a time, and waits for the server to confirm only the last.
func pull(ctx context.Context, consumer jetstream.Consumer, depth, total int, handle func(jetstream.Msg) error) error {
	count := 0
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	finished := make(chan jetstream.Msg, 1)
	pulling, err := consumer.Consume(func(m jetstream.Msg) {
		count++
		if err := handle(m); err != nil {
			fail(err)
		} else if count == total {
			finished <- m
		} else if count%(depth/4) == 0 {
			if err := m.Ack(); err != nil {
				fail(err)
			}
		}
	}, jetstream.PullMaxMessages(depth), jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { fail(err) }))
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
