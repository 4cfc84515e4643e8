package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/pcgroups"
)

// pcAckWait also sets how soon a member tries again for partitions that were not yet free. The default is five seconds,
// and the library keeps its pins and pulls to no less than one.
const pcAckWait = time.Second

var pcServerReady = regexp.MustCompile(`Listening for client connections on (\S+)`)

// pcGroup is an elastic group of pcgroups, on nats-server with its defaults, and so with no fsync.
type pcGroup struct {
	address string
	js      jetstream.JetStream
}

func withPCGroup(ctx context.Context, binary, dir string, use func(elasticGroup) error) error {
	data, err := os.MkdirTemp(dir, "pcgroups-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	p, match, err := startProcess(ctx, pcServerReady, nil, binary, "--jetstream", "--store_dir", data, "--addr", "127.0.0.1", "--port", "-1")
	if err != nil {
		return err
	}
	g := &pcGroup{address: match[1]}
	if g.js, err = g.connect(); err == nil {
		if err = g.create(ctx); err == nil {
			err = use(g)
		}
		g.js.Conn().Close()
	}
	return errors.Join(err, p.stop())
}

func (g *pcGroup) connect() (jetstream.JetStream, error) {
	conn, err := nats.Connect(g.address, nats.NoReconnect())
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
	}
	return js, err
}

func (g *pcGroup) create(ctx context.Context) error {
	_, err := g.js.CreateStream(ctx, jetstream.StreamConfig{Name: "relay", Subjects: []string{"relay.*"}, Storage: jetstream.FileStorage})
	if err != nil {
		return err
	}
	byKey := []pcgroups.PartitioningFilter{{Filter: "relay.*", PartitioningWildcards: []int{1}}}
	_, err = pcgroups.CreateElastic(ctx, g.js, "relay", "group", partitions, byKey, -1, -1)
	return err
}

func (g *pcGroup) publish(ctx context.Context, key int, body []byte) error {
	_, err := g.js.Publish(ctx, fmt.Sprint("relay.", key), body)
	return err
}

// join adds the member before it consumes: one that is already running when it is added always backs off for 400 ms or more.
// A member that leaves keeps running until ctx ends, so that it deletes its consumer and nobody waits for that to expire.
func (g *pcGroup) join(ctx context.Context, name string, handle func([]byte), running *sync.WaitGroup, fail func(error)) (func() error, error) {
	js, err := g.connect()
	if err != nil {
		return nil, err
	}
	var member pcgroups.ConsumerGroupConsumeContext
	if _, err = pcgroups.AddMembers(ctx, js, "relay", "group", []string{name}); err == nil {
		member, err = pcgroups.ElasticConsume(ctx, js, "relay", "group", name, func(m jetstream.Msg) {
			handle(m.Data())
			_ = m.Ack() // A lost acknowledgement only repeats the record.
		}, jetstream.ConsumerConfig{AckPolicy: jetstream.AckExplicitPolicy, AckWait: pcAckWait})
	}
	if err != nil {
		js.Conn().Close()
		return nil, err
	}
	running.Go(func() {
		defer js.Conn().Close()
		select {
		case err := <-member.Done():
			if ctx.Err() == nil {
				fail(errors.Join(fmt.Errorf("member %s stopped", name), err))
			}
		case <-ctx.Done():
			member.Stop()
			<-member.Done() //nolint:errcheck // It may report that its watcher has closed, which ending ctx does.
		}
	})
	return func() error {
		_, err := pcgroups.DeleteMembers(ctx, js, "relay", "group", []string{name})
		return err
	}, nil
}
