package client_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weir/weir/client"
)

// This copies the large orders so far to another topic, each exactly once.
func ExampleProcess() {
	ctx := context.Background()
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	if _, err := c.CreateTopic(ctx, client.TopicSettings{Name: "large-orders"}); err != nil {
		log.Fatal(err)
	}
	cfg := client.ConsumerConfig{
		ConsumerGroupName: "sorter", TopicIDs: []string{"orders"},
		OffsetStartTime: client.Begin, OffsetEndTime: client.At(time.Now().Add(time.Millisecond)),
	}
	err = client.Process(ctx, cfg, func(_ context.Context, records []client.Record) (outputs []client.Output, _ error) {
		for _, r := range records {
			var order struct{ Cents int }
			if err := r.Decode(&order); err != nil {
				return nil, client.FailedAt(r, err)
			}
			if order.Cents >= 1000 {
				outputs = append(outputs, client.Output{Topic: "large-orders", Message: r.Message()})
			}
		}
		return outputs, nil
	})
	if err != nil {
		log.Print(err)
	}
}

// This sends the orders that it cannot handle to a dead-letter topic, and then reads why.
func ExampleFailedAt() {
	ctx := context.Background()
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	if _, err := c.CreateTopic(ctx, client.TopicSettings{Name: "refused"}); err != nil {
		log.Fatal(err)
	}
	group := client.GroupSettings{Name: "payer", TopicIDs: []string{"large-orders"}, DeadLetter: &client.DeadLetter{Topic: "refused"}}
	if _, err := c.CreateGroup(ctx, group); err != nil {
		log.Fatal(err)
	}
	cfg := client.ConsumerConfig{
		ConsumerGroupName: "payer", MaxTries: 2, OffsetStartTime: client.Begin, OffsetEndTime: client.At(time.Now().Add(time.Millisecond)),
	}
	err = c.Consume(ctx, cfg, func(_ context.Context, records []client.Record) error {
		for _, r := range records {
			var order struct{ Cents int }
			if err := r.Decode(&order); err != nil {
				return client.FailedAt(r, err)
			}
			if order.Cents > 1200 {
				return client.FailedAt(r, fmt.Errorf("%d cents is over the limit", order.Cents))
			}
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	page, err := c.Search(ctx, "refused", client.SearchRequest{})
	if err != nil {
		log.Fatal(err)
	}
	for _, letter := range page.Records {
		reason, _ := letter.Header("weir-reason")
		fmt.Printf("refused: %s\n", reason)
	}
}

func ExampleClient_SearchPages() {
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	for page, err := range c.SearchPages(context.Background(), "large-orders", client.SearchRequest{Text: "1250", Order: client.NewestFirst}) {
		if err != nil {
			log.Fatal(err)
		}
		for _, r := range page.Records {
			fmt.Printf("found %s\n", r.Body)
		}
	}
}
