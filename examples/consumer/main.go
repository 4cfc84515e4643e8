// Consumer prints a topic's records. It finds Weir by WEIR_ENDPOINT and WEIR_KEY.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/weir/weir/client"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	cfg := client.ConsumerConfig{ConsumerGroupName: "printer", TopicIDs: []string{"sample"}, OffsetStartTime: client.Begin}
	err := client.Consume(ctx, cfg, func(_ context.Context, records []client.Record) error {
		for _, r := range records {
			fmt.Printf("%d@%d %s\n", r.Partition, r.Offset, r.Body)
		}
		return nil // This commits them.
	})
	if stop(); err != nil {
		log.Fatal(err)
	}
}
