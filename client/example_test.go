package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/weir/weir/client"
)

// This prints the orders so far, and stops. The examples find Weir by WEIR_ENDPOINT and WEIR_KEY.
func ExampleConsume() {
	cfg := client.ConsumerConfig{
		ConsumerGroupName: "totals", TopicIDs: []string{"orders"},
		OffsetStartTime: client.Begin, OffsetEndTime: client.At(time.Now().Add(time.Millisecond)),
	}
	err := client.Consume(context.Background(), cfg, func(_ context.Context, records []client.Record) error {
		for _, r := range records {
			var order struct{ Cents int }
			if err := r.Decode(&order); err != nil {
				return client.Stop(err) // Retrying would not help.
			}
			fmt.Printf("%s spent %d\n", r.Key, order.Cents)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleClient_Producer() {
	ctx := context.Background()
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	p, err := c.Producer("orders", client.ProducerConfig{})
	if err != nil {
		log.Print(err)
		return
	}
	err = p.Send(ctx, client.Message{Key: []byte("ada"), Body: []byte(`{"cents":1250}`)})
	if err := errors.Join(err, p.Close(ctx)); err != nil {
		log.Print(err)
	}
	fmt.Println("stored", p.Stored())
}

func ExampleClient_CreateTopic() {
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	topic, err := c.CreateTopic(context.Background(), client.TopicSettings{Name: "orders", Partitions: new(4)})
	switch {
	case client.CodeOf(err) == client.AlreadyExists:
		fmt.Println("it was there")
	case err != nil:
		log.Print(err)
	default:
		fmt.Println("created with", len(topic.Partitions), "partitions")
	}
}

// The second of three nodes takes partitions 2, 5, 8 and so on, with its other settings from a file.
func ExampleModulo() {
	cfg, err := client.LoadConsumerConfig("consumer.yaml")
	if err != nil {
		log.Fatal(err)
	}
	cfg.Assignor = client.Modulo(1, 3)
	err = client.Consume(context.Background(), cfg, func(_ context.Context, records []client.Record) error {
		fmt.Println(len(records), "records from partition", records[0].Partition)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}

// This prints the first large orders of each partition, with no group.
func ExampleClient_Read() {
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	ctx := context.Background()
	topic, err := c.Topic(ctx, "orders")
	if err != nil {
		log.Print(err)
		return
	}
	for _, p := range topic.Partitions {
		result, err := c.Read(ctx, "orders", p.Partition, client.ReadRequest{Query: `op_gt(v("cents"), 1000)`})
		if err != nil {
			log.Print(err)
			return
		}
		for _, r := range result.Records {
			fmt.Printf("%d: %s\n", r.Offset, r.Body)
		}
	}
}

// This makes a group read its topics again.
func ExampleClient_ResetGroup() {
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	reply, err := c.ResetGroup(context.Background(), "totals", client.ResetRequest{To: client.Begin})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println("moved", len(reply.Partitions), "checkpoints")
}

// This shows how many records a group has yet to commit.
func ExampleClient_Group() {
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	group, err := c.Group(context.Background(), "totals")
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println("lag", group.Lag, "with", len(group.Consumers), "consumers")
}

// A new partition takes half the keys of one that is too busy.
func ExampleClient_Split() {
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	topic, err := c.Split(context.Background(), "orders", 1)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println("now", len(topic.Partitions), "partitions")
}

// This makes a key that can only write.
func ExampleAccount_CreateKey() {
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	settings := client.KeySettings{Name: "shipper", Scopes: []client.Scope{client.ScopeWrite}}
	key, err := c.Account("").CreateKey(context.Background(), settings)
	if err != nil {
		log.Print(err)
		return
	}
	// Save key.ID and key.Secret now: no later call shows the secret.
	fmt.Println(key.Name, "may", key.Scopes)
}

// This consumer picks its own partitions, and takes them all.
func ExampleAssignorFunc() {
	all := func(_ context.Context, partitions []client.TopicPartition) (claims []client.Claim, _ error) {
		fmt.Println("claiming", len(partitions), "partitions")
		for _, p := range partitions {
			claims = append(claims, client.Claim{PartitionRef: p})
		}
		return claims, nil
	}
	cfg := client.ConsumerConfig{
		ConsumerGroupName: "archive", TopicIDs: []string{"orders"}, Assignor: client.AssignorFunc(all),
		OffsetStartTime: client.Begin, OffsetEndTime: client.At(time.Now()),
	}
	err := client.Consume(context.Background(), cfg, func(_ context.Context, records []client.Record) error {
		fmt.Println("handled", len(records))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}
