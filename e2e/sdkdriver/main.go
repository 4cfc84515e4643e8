// Command sdkdriver runs the Go SDK for the scenarios in e2e/sdk_scenarios_test.go. Each SDK has a driver that does the same:
//
//	driver consume FILE   prints each record; fails at one that has "bad"; after one that has "slow", waits until FILE.go exists
//	driver copy FILE      copies each record to the topic "out", exactly once
//	driver produce FILE   writes each line of its input to the topic "logs", as text, and flushes
package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/weir/weir/client"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := run(ctx, os.Args[1], os.Args[2])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, job, file string) error {
	cfg, err := client.LoadConsumerConfig(file)
	if err != nil {
		return err
	}
	switch job {
	case "consume":
		return client.Consume(ctx, cfg, func(_ context.Context, records []client.Record) error { return show(records, file+".go") })
	case "copy":
		return client.Process(ctx, cfg, copyOut)
	}
	return produce(ctx, cfg.Config)
}

func show(records []client.Record, goOn string) error {
	for _, r := range records {
		if bytes.Contains(r.Body, []byte("bad")) {
			return client.FailedAt(r, errors.New("it is bad"))
		}
		fmt.Printf("%s\n", r.Body)
		for bytes.Contains(r.Body, []byte("slow")) {
			if _, err := os.Stat(goOn); err == nil {
				break
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
	return nil
}

func copyOut(_ context.Context, records []client.Record) (outputs []client.Output, err error) {
	for _, r := range records {
		outputs = append(outputs, client.Output{Topic: "out", Message: client.Message{Body: r.Body}})
	}
	return outputs, nil
}

func produce(ctx context.Context, cfg client.Config) error {
	weir, err := client.New(cfg)
	if err != nil {
		return err
	}
	producer, err := weir.Producer("logs", client.ProducerConfig{})
	if err != nil {
		return err
	}
	for lines := bufio.NewScanner(os.Stdin); err == nil && lines.Scan(); {
		err = errors.Join(producer.Send(ctx, client.Message{Body: []byte(lines.Text()), Kind: client.Text}), producer.Flush(ctx))
	}
	return errors.Join(err, producer.Close(ctx))
}
