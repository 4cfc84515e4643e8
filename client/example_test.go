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
