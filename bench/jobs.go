package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

// withWorkload runs use on a new server whose topic holds the workload.
func withWorkload(ctx context.Context, binary, dir string, load *workload, use func(context.Context, *weir, *client.Client) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, stall)
	defer cancel()
	s, err := startWeir(ctx, binary, dir, load)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop(ctx)) }()
	writers, err := s.write(ctx)
	if err != nil {
		return err
	}
	if _, err := race(ctx, writers, load.want); err != nil {
		return err
	}
	w := s.(*weir)
	c, err := client.New(client.Config{Endpoint: w.endpoints[0], Key: w.token, Region: "local", IgnoreEnvironment: true})
	if err != nil {
		return err
	}
	defer c.Close()
	return use(ctx, w, c)
}

// compare gives the row for two ways through the workload.
func compare(measure string, load *workload, bound float64, way, against func() (time.Duration, error)) (row, error) {
	rate, otherRate, err := ratesInTurns(load, way, against)
	return rateRow(measure, rate, otherRate, bound), err
}

// ratesInTurns lets two ways through the workload take turns.
func ratesInTurns(load *workload, way, against func() (time.Duration, error)) (rate, otherRate float64, err error) {
	var took [2]timings
	for turn := range 2 * turns {
		one, err := []func() (time.Duration, error){way, against}[turn%2]()
		if err != nil {
			return 0, 0, err
		}
		took[turn%2] = append(took[turn%2], one)
	}
	records := float64(load.want.count)
	return records / took[0].median().Seconds(), records / took[1].median().Seconds(), nil
}

// copier copies all that a consumer reads to a topic.
type copier func(ctx context.Context, c *client.Client, cfg client.ConsumerConfig, to string) error

func copyScenario(ctx context.Context, weirBinary, _, dir string, load *workload) (rows []row, err error) {
	err = withWorkload(ctx, weirBinary, dir, load, func(ctx context.Context, w *weir, c *client.Client) error {
		r, err := compare("an exactly-once copy, against a plain consume and write", load, 0.7,
			func() (time.Duration, error) { return w.timeCopy(ctx, c, copyExactlyOnce) },
			func() (time.Duration, error) { return w.timeCopy(ctx, c, copyPlainly) })
		if err == nil {
			rows = append(rows, r)
		}
		return err
	})
	return rows, err
}

// timeCopy copies the topic to a new one, which must then hold the workload.
func (w *weir) timeCopy(ctx context.Context, c *client.Client, run copier) (time.Duration, error) {
	cfg := w.sdkGroup()
	cfg.OffsetEndTime = client.At(time.Now().Add(time.Millisecond))
	to, err := c.CreateTopic(ctx, client.TopicSettings{Name: "copy-" + cfg.ConsumerGroupName, Partitions: new(partitions)})
	if err != nil {
		return 0, err
	}
	start := time.Now()
	if err := run(ctx, c, cfg, to.Name); err != nil {
		return 0, err
	}
	took := time.Since(start)
	if _, err := timeSearch(ctx, c, to.Name, client.SearchRequest{}, w.load.want); err != nil {
		return 0, fmt.Errorf("read the copy back: %w", err)
	}
	return took, c.DeleteTopic(ctx, to.Name, false)
}

func copyExactlyOnce(ctx context.Context, c *client.Client, cfg client.ConsumerConfig, to string) error {
	return c.Process(ctx, cfg, func(_ context.Context, records []client.Record) ([]client.Output, error) {
		outputs := make([]client.Output, len(records))
		for i := range records {
			outputs[i] = client.Output{Topic: to, Message: records[i].Message()}
		}
		return outputs, nil
	})
}

// copyPlainly has a producer for each partition. It flushes before the handler returns, as a job must if it is to lose nothing.
func copyPlainly(ctx context.Context, c *client.Client, cfg client.ConsumerConfig, to string) (err error) {
	producers := make([]*client.Producer, partitions)
	for i := range producers {
		p, failure := c.Producer(to, client.ProducerConfig{Linger: time.Second})
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, p.Close(ctx)) }()
		producers[i] = p
	}
	return c.Consume(ctx, cfg, func(ctx context.Context, records []client.Record) error {
		p := producers[records[0].Partition-1]
		for i := range records {
			if err := p.Send(ctx, records[i].Message()); err != nil {
				return client.Stop(err)
			}
		}
		if err := p.Flush(ctx); err != nil {
			return client.Stop(err)
		}
		return nil
	})
}

// searchScenario searches for the word that the filter compares a field with.
func searchScenario(ctx context.Context, weirBinary, _, dir string, load *workload) (rows []row, err error) {
	test, err := onePercent(load)
	if err != nil {
		return nil, err
	}
	filter, err := newSelection(load, "")
	if err != nil {
		return nil, err
	}
	var holding tally
	for _, r := range load.requests {
		for _, body := range r.records {
			if bytes.Contains(body, []byte(test.word)) {
				holding.add(body)
			}
		}
	}
	err = withWorkload(ctx, weirBinary, dir, load, func(ctx context.Context, w *weir, c *client.Client) error {
		byText, byFilter := client.SearchRequest{Text: test.word}, client.SearchRequest{Query: filter.query}
		r, err := compare("records scanned by a text search, against a filter that keeps 1%", load, 1,
			func() (time.Duration, error) { return timeSearch(ctx, c, w.topic, byText, holding) },
			func() (time.Duration, error) { return timeSearch(ctx, c, w.topic, byFilter, filter.want) })
		if err == nil {
			rows = append(rows, r)
		}
		return err
	})
	return rows, err
}

// timeSearch pages through a whole topic, and must find exactly the wanted records.
func timeSearch(ctx context.Context, c *client.Client, topic string, search client.SearchRequest, want tally) (time.Duration, error) {
	search.Limit = api.MaxSearchLimit
	pageThrough := func(ctx context.Context, t *tally) error {
		for page, err := range c.SearchPages(ctx, topic, search) {
			if err != nil {
				return err
			}
			for i := range page.Records {
				t.add(page.Records[i].Body)
			}
		}
		return nil
	}
	return race(ctx, []worker{pageThrough}, want)
}
