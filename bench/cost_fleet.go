package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	fleetTenants    = 5000
	fleetPartitions = 20 // of each tenant
	fleetIdle       = 20 * time.Second
	firstWrites     = 101
	// probedTenants are enough to have some on every journal.
	probedTenants = 32
	probeTimeout  = 2 * time.Second
)

// fleet is three nodes that hold many tenants.
type fleet struct {
	nodes []*deployment
	keys  []string // the tenants'
	load  *workload
}

// fleetScenario gives the rows that it has, even if a later step fails.
func fleetScenario(ctx context.Context, weirBinary, _, dir string, w *workload) (rows []row, err error) {
	addresses, err := unusedAddresses(clusterNodes + 1)
	if err != nil {
		return nil, err
	}
	routes, leases := addresses[:clusterNodes], addresses[clusterNodes]
	redis, err := launchRedis(ctx, redisProgram, dir, leases)
	if err != nil {
		return nil, err
	}
	f, operator := &fleet{load: w}, rand.Text()
	env := []string{"WEIR_MASTER_KEY=" + rand.Text(), "WEIR_CLUSTER_SECRET=" + rand.Text(), "WEIR_REDIS=redis://" + leases}
	for i, route := range routes {
		name := fmt.Sprint("n", i+1)
		d := newDeployment(weirBinary, filepath.Join(dir, name), operator)
		d.env, d.flags = env, []string{"--node", name, "--cluster-listen", route, "--cluster-peers", strings.Join(routes, ",")}
		f.nodes = append(f.nodes, d)
	}
	defer func() { err = errors.Join(err, f.together((*deployment).stop), redis.stop()) }()
	if err := f.together(func(d *deployment) error { return d.start(ctx) }); err != nil {
		return nil, err
	}
	f.keys, err = f.nodes[0].addTenants(ctx, scaled(fleetTenants, 2), fleetPartitions)
	for _, step := range []func(context.Context) ([]row, error){f.idle, f.firstWrite, f.restart, f.kill} {
		if err != nil {
			break
		}
		var more []row
		more, err = step(ctx)
		rows = append(rows, more...)
	}
	return rows, err
}

// together is for starting and stopping, since no node is ready without another.
func (f *fleet) together(do func(*deployment) error) error {
	var all errgroup.Group
	for _, d := range f.nodes {
		all.Go(func() error { return do(d) })
	}
	return all.Wait()
}

// idle gives the figures of the node that uses most.
func (f *fleet) idle(ctx context.Context) ([]row, error) {
	if err := f.nodes[0].settle(ctx); err != nil {
		return nil, err
	}
	before := make([]float64, len(f.nodes))
	start := time.Now()
	for i, d := range f.nodes {
		var err error
		if before[i], err = d.cpu(); err != nil {
			return nil, err
		}
	}
	if err := receiveFrom(ctx, time.After(scaledTime(fleetIdle))); err != nil {
		return nil, err
	}
	var share, memory float64
	for i, d := range f.nodes {
		cpu, cpuErr := d.cpu()
		resident, memoryErr := d.memory("VmRSS")
		if err := errors.Join(cpuErr, memoryErr); err != nil {
			return nil, err
		}
		share = max(share, (cpu-before[i])/time.Since(start).Seconds())
		memory = max(memory, float64(resident))
	}
	size := fmt.Sprintf("three nodes, %d tenants, %d written partitions, idle: ", len(f.keys), len(f.keys)*fleetPartitions)
	return []row{
		{measure: size + "CPU", weir: fmt.Sprintf("%.1f%% of a core", 100*share), target: "at most 3%", met: share <= 0.03},
		{measure: size + "memory", weir: fmt.Sprintf("%.0f MB", memory/1e6), target: "at most 500 MB", met: memory <= 500e6},
	}, nil
}

func (f *fleet) firstWrite(ctx context.Context) ([]row, error) {
	tenant, partitions := f.nodes[0].as(f.keys[0]), scaled(firstWrites, 3)
	if err := tenant.connect(); err != nil {
		return nil, err
	}
	if err := tenant.createTopic(ctx, "new", partitions); err != nil {
		return nil, err
	}
	var took [2]timings // first writes, and second ones
	for i := range 2 * partitions {
		start := time.Now()
		if err := tenant.writeOne(ctx, "new", 1+i/2, f.load.nth(i)); err != nil {
			return nil, err
		}
		took[i%2] = append(took[i%2], time.Since(start))
	}
	return []row{growthRow("there, a partition's first write, against its second", took[1], took[0])}, nil
}

func (f *fleet) restart(ctx context.Context) ([]row, error) {
	d := f.nodes[1]
	start := time.Now()
	if err := d.restart(ctx); err != nil {
		return nil, err
	}
	if err := f.untilWritesWork(ctx, d); err != nil {
		return nil, err
	}
	return []row{within("there, a node's restart, from its stop until it is ready and takes writes", time.Since(start), 10*time.Second)}, nil
}

// kill ends the node that sequences the most journals.
func (f *fleet) kill(ctx context.Context) ([]row, error) {
	if err := f.nodes[0].settle(ctx); err != nil {
		return nil, err
	}
	victim, most := 0, 0.0
	for i, d := range f.nodes {
		m, err := d.metrics(ctx)
		if err != nil {
			return nil, err
		}
		if journals := m["weir_journal_sequencer"]; journals > most {
			victim, most = i, journals
		}
	}
	start := time.Now()
	f.nodes[victim].kill()
	if err := f.untilWritesWork(ctx, f.nodes[(victim+1)%len(f.nodes)]); err != nil {
		return nil, err
	}
	return []row{within("there, writes after the busiest node is killed", time.Since(start), 15*time.Second)}, nil
}

// untilWritesWork returns once each of some tenants has had a write acknowledged by a node.
func (f *fleet) untilWritesWork(ctx context.Context, d *deployment) error {
	var all errgroup.Group
	for i, key := range f.keys[:min(len(f.keys), probedTenants)] {
		all.Go(func() error {
			var last error
			err := pollUntil(ctx, "a write", func() bool {
				try, cancel := context.WithTimeout(ctx, probeTimeout)
				defer cancel()
				last = d.as(key).writeOne(try, "logs", 1, f.load.nth(i))
				if last != nil {
					_ = receiveFrom(try, time.After(100*time.Millisecond)) // A storm of tries would slow the election.
				}
				return last == nil
			})
			return errors.Join(err, last)
		})
	}
	return all.Wait()
}
