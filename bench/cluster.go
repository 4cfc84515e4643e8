package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const clusterNodes = 3

func startWeirCluster(ctx context.Context, binary, data string, load *workload) (system, error) {
	addresses, err := unusedAddresses(clusterNodes + 1)
	if err != nil {
		return nil, err
	}
	routes, leases := addresses[:clusterNodes], addresses[clusterNodes]
	w := newWeir(load)
	if w.process, err = launchRedis(ctx, redisProgram, data, leases); err != nil {
		return nil, err
	}
	env := []string{
		"WEIR_OPERATOR_TOKEN=" + w.token, "WEIR_MASTER_KEY=" + rand.Text(), "WEIR_CLUSTER_SECRET=" + rand.Text(),
		"WEIR_REDIS=redis://" + leases,
	}
	// No node is ready without another, so they start together.
	var starting sync.WaitGroup
	w.nodes = make([]*process, clusterNodes)
	matches, failures := make([][]string, clusterNodes), make([]error, clusterNodes)
	for i, route := range routes {
		starting.Go(func() {
			node := fmt.Sprint("n", i+1)
			w.nodes[i], matches[i], failures[i] = startProcess(ctx, weirReady, env, binary, "serve",
				"--data", filepath.Join(data, node), "--public", "127.0.0.1:0", "--internal", "127.0.0.1:0",
				flushFlag(), "--node", node, "--cluster-listen", route, "--cluster-peers", strings.Join(routes, ","))
		})
	}
	starting.Wait()
	if err = errors.Join(failures...); err == nil {
		for _, match := range matches {
			w.endpoints = append(w.endpoints, match[1])
		}
		w.logset = w.logsetAt(0)
		err = w.untilAllAnswer(ctx, "/readyz")
	}
	if err == nil {
		err = w.onboard(ctx, matches[0][2])
	}
	if err == nil {
		err = w.untilAllAnswer(ctx, logsetPath+"/topics/"+w.topic)
	}
	if err != nil {
		return nil, errors.Join(err, w.stop(ctx))
	}
	return w, nil
}

func (w *weir) untilAllAnswer(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, endpoint := range w.endpoints {
		for {
			err := w.send(ctx, http.MethodGet, endpoint+path, "Accept", "application/json", nil, new(bytes.Buffer))
			if err == nil {
				break
			}
			if receiveFrom(ctx, time.After(100*time.Millisecond)) != nil {
				return err
			}
		}
	}
	return nil
}
