package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/internal/api"
)

const (
	commitPartitions = 256
	commitRounds     = 101
)

// committer is the only consumer of a group, whose name is that of its topic.
type committer struct {
	name          string
	partitions    int
	lease, cursor string
	took          timings
}

func commitScenario(ctx context.Context, weirBinary, _, dir string, _ *workload) ([]row, error) {
	one, many := &committer{name: "one", partitions: 1}, &committer{name: "many", partitions: commitPartitions}
	err := withDeployment(ctx, weirBinary, dir, func(d *deployment) error {
		both := []*committer{one, many}
		for _, c := range both {
			if err := c.join(ctx, d); err != nil {
				return err
			}
		}
		for i := range 2 * scaled(commitRounds, 3) {
			if err := both[i%2].round(ctx, d); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return []row{growthRow(fmt.Sprintf("a commit of %d partitions, against one", commitPartitions), one.took, many.took)}, nil
}

func (c *committer) call(ctx context.Context, d *deployment, method, verb string, in, out any) error {
	reply, err := d.call(ctx, method, "/groups/"+c.name+"/consumers/c"+verb, nil, in)
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, out)
}

func (c *committer) join(ctx context.Context, d *deployment) error {
	if err := d.createTopic(ctx, c.name, c.partitions); err != nil {
		return err
	}
	var joined api.Registration
	err := c.call(ctx, d, http.MethodPut, "", api.ConsumerSettings{TopicIDs: api.TopicRefs{c.name}, OffsetStartTime: api.Begin}, &joined)
	c.lease = joined.Lease
	return err
}

// round times a commit that moves the checkpoint of every partition.
func (c *committer) round(ctx context.Context, d *deployment) error {
	if err := d.writeEverywhere(ctx, c.name, c.partitions); err != nil {
		return err
	}
	for left := keysPerPartition * c.partitions; left > 0; {
		var fetched struct {
			Records []struct{}
			Cursor  string
		}
		if err := c.call(ctx, d, http.MethodPost, "/fetch", api.FetchRequest{Lease: c.lease, Cursor: c.cursor}, &fetched); err != nil {
			return err
		}
		if len(fetched.Records) == 0 {
			return fmt.Errorf("%d records of topic %s did not arrive", left, c.name)
		}
		c.cursor, left = fetched.Cursor, left-len(fetched.Records)
	}
	start := time.Now()
	reply, err := d.call(ctx, http.MethodPost, "/groups/"+c.name+"/consumers/c/commit", nil, api.CommitRequest{Cursor: c.cursor})
	if err != nil {
		return err
	}
	c.took = append(c.took, time.Since(start))
	var stored api.CommitReply
	if err := json.Unmarshal(reply, &stored); err != nil || len(stored.Committed) != c.partitions {
		return fmt.Errorf("a commit of %d partitions was answered with %s", c.partitions, reply)
	}
	return nil
}
