// Command numbers writes and reads numbered records. `make released` builds it on the released SDK.
//
//	numbers create TOPIC PARTITIONS
//	numbers produce TOPIC FROM TO      writes records such as {"n":"000001"}, and prints how many were stored
//	numbers consume TOPIC GROUP COUNT  prints each record on a line, until it has seen COUNT different ones
//	numbers lag GROUP
//
// It finds Weir by WEIR_ENDPOINT and WEIR_KEY. With a COUNT of 0 it consumes until SIGINT or SIGTERM.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"

	"github.com/weir/weir/client"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	c, err := client.New(client.Config{})
	if err != nil {
		return err
	}
	defer c.Close()
	switch {
	case len(args) == 3 && args[0] == "create":
		_, err := c.CreateTopic(ctx, client.TopicSettings{Name: args[1], Partitions: new(number(args[2]))})
		return err
	case len(args) == 4 && args[0] == "produce":
		return produce(ctx, c, args[1], number(args[2]), number(args[3]))
	case len(args) == 4 && args[0] == "consume":
		return consume(ctx, args[1], args[2], number(args[3]))
	case len(args) == 2 && args[0] == "lag":
		group, err := c.Group(ctx, args[1])
		fmt.Println(group.Lag)
		return err
	}
	return errors.New("give create TOPIC PARTITIONS, produce TOPIC FROM TO, consume TOPIC GROUP COUNT or lag GROUP")
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		log.Fatal(err)
	}
	return n
}

func produce(ctx context.Context, c *client.Client, topic string, from, to int) error {
	p, err := c.Producer(topic, client.ProducerConfig{})
	if err != nil {
		return err
	}
	for n := from; n <= to && err == nil; n++ {
		err = p.Send(ctx, client.Message{Key: []byte(strconv.Itoa(n)), Body: fmt.Appendf(nil, `{"n":"%06d"}`, n)})
	}
	err = errors.Join(err, p.Close(ctx))
	fmt.Println(p.Stored())
	return err
}

func consume(ctx context.Context, topic, group string, count int) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	seen := map[string]bool{}
	cfg := client.ConsumerConfig{ConsumerGroupName: group, TopicIDs: []string{topic}, OffsetStartTime: client.Begin}
	return client.Consume(ctx, cfg, func(_ context.Context, records []client.Record) error {
		mu.Lock()
		defer mu.Unlock()
		for _, r := range records {
			seen[string(r.Body)] = true
			fmt.Println(string(r.Body))
		}
		if count > 0 && len(seen) >= count {
			stop()
		}
		return nil
	})
}
