package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	sdk "github.com/weir/weir/client"
)

// jobRound is an exactly-once job's part of a round. Its topics and group are its own, so no reset or claim touches them.
type jobRound struct {
	*sdkRound
	chaosJob
}

func (r *round) newJobRounds() (jobs []*jobRound) {
	for _, job := range []chaosJob{copyJob, splitJob} {
		j := &jobRound{sdkRound: r.newSDKRound(job.name), chaosJob: job}
		j.job = j.process
		for _, output := range job.outputs {
			r.tenant.createTopic(j.outputTopic(output), 2)
		}
		jobs = append(jobs, j)
	}
	return jobs
}

func (j *jobRound) outputTopic(output string) string { return j.topic + "-" + output }

// topics returns the input, and then the outputs.
func (j *jobRound) topics() []string {
	names := []string{j.topic}
	for _, output := range j.outputs {
		names = append(names, j.outputTopic(output))
	}
	return names
}

// start runs the job until the faults are over and it has caught up.
func (j *jobRound) start(seed uint64) {
	a := j.newActor(seed)
	writer, splitter := a.newActor(a.random.Uint64()), a.newActor(a.random.Uint64())
	j.running.Go(func() {
		var load, consumers sync.WaitGroup
		load.Go(func() { j.produce(writer, 0) })
		load.Go(func() { j.splitPartitions(splitter) })
		members := j.changeGroup(a, &consumers)
		load.Wait()
		poll(func() bool { return j.alive.Err() != nil || j.caughtUp() }) // The checker reports what is missing.
		for _, m := range members {
			m.cancel()
		}
		consumers.Wait()
		j.pool.CloseIdleConnections()
	})
}

// splitPartitions splits the first partition of each of the job's topics, twice.
func (j *jobRound) splitPartitions(a *actor) {
	for range 2 {
		for _, name := range j.topics() {
			if !rest(j.busy, a.between(500, 2000)) {
				return
			}
			r, _ := a.settle("POST", "topics/"+name+"/partitions/1/split", nil)
			if r.status == http.StatusOK {
				j.note(func(h *sdkHistory) { h.Changes = append(h.Changes, "partition split") })
			}
		}
	}
}

// caughtUp counts the outputs too, since a gateway may report the lag before it has heard of the last write.
func (j *jobRound) caughtUp() bool {
	stored := 0
	for _, output := range j.outputs {
		var t topic
		r := j.tenant.try(j.alive, "GET", "topics/"+j.outputTopic(output), nil)
		if r.status != http.StatusOK || json.Unmarshal(r.body, &t) != nil {
			return false
		}
		for _, p := range t.Partitions {
			stored += p.End - 1
		}
	}
	return stored >= len(j.wanted(j.seen.Flushed)) && j.committedAll()
}

// process takes a while, and sometimes fails: as a whole, or at a record.
func (j *jobRound) process(ctx context.Context, cfg sdk.ConsumerConfig) error {
	cfg.Query = j.query
	return sdk.Process(ctx, cfg, func(ctx context.Context, records []sdk.Record) (outputs []sdk.Output, _ error) {
		if !rest(ctx, rand.N(20*time.Millisecond)) || rand.IntN(50) == 0 {
			return nil, errors.New("not processed")
		}
		for _, r := range records {
			var input sdkRecord
			if err := r.Decode(&input); err != nil {
				return nil, sdk.Stop(err)
			}
			if rand.IntN(200) == 0 {
				return outputs, sdk.FailedAt(r, errors.New("not this time"))
			}
			for _, output := range j.route(input) {
				outputs = append(outputs, sdk.Output{Topic: j.outputTopic(output), Message: r.Message()})
			}
		}
		return outputs, nil
	})
}

// judge checks the outputs once the job has stopped.
func (j *jobRound) judge(totals map[string]int) {
	var stored []jobOutput
	for _, output := range j.outputs {
		log, _ := j.readBack(j.outputTopic(output))
		for _, records := range log {
			for _, r := range records {
				stored = append(stored, jobOutput{output, r.Body})
			}
		}
	}
	found := j.check(j.seen.Flushed, stored)
	for _, v := range found[:min(len(found), 20)] {
		j.t.Errorf("job %s: %s: %s", j.topic, v.Rule, v.Detail)
	}
	if len(stored) == 0 {
		j.t.Errorf("job %s stored nothing", j.topic)
	}
	totals[fmt.Sprintf("jobs: outputs of the %s", j.name)] += len(stored)
	for _, change := range j.seen.Changes {
		totals["jobs: "+change]++
	}
	for _, call := range j.seen.Calls {
		if call.Code == string(sdk.StaleCommit) {
			totals["jobs: stale commits"]++
		}
	}
}
