package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Move starts to move one copy of a stream from one node to another. JetStream fills the new copy before it drops the old.
func (s *System) Move(ctx context.Context, stream, from, to string) error {
	subject := fmt.Sprintf(server.JSApiServerStreamMoveT, server.DEFAULT_GLOBAL_ACCOUNT, stream)
	return request(ctx, s.nc, subject, server.JSApiMetaServerStreamMoveRequest{Server: from, Tags: []string{nodeTag(to)}})
}

// Evacuate is Move from a node that JetStream knows only by its id. JetStream picks the target.
func (s *System) Evacuate(ctx context.Context, stream, id string) error {
	subject := fmt.Sprintf(server.JSApiStreamEvacuatePeerT, stream)
	return request(ctx, s.conn.writes.Conn(), subject, server.JSApiStreamEvacuatePeerRequest{Peer: id})
}

// Forget takes a node out of the cluster. JetStream drops the copies that it still has, and makes new ones on other nodes.
func (s *System) Forget(ctx context.Context, id string) error {
	return request(ctx, s.nc, server.JSApiRemoveServer, server.JSApiMetaServerRemoveRequest{Peer: id})
}

// TransferStream asks a stream's leader to hand over to the copy on that node.
func (s *System) TransferStream(ctx context.Context, stream, to string) error {
	subject := fmt.Sprintf(server.JSApiStreamLeaderStepDownT, stream)
	return request(ctx, s.conn.writes.Conn(), subject, preferring(to))
}

// TransferCluster asks the cluster's leader to hand over to that node, or to any if it is empty.
func (s *System) TransferCluster(ctx context.Context, to string) error {
	return request(ctx, s.nc, server.JSApiLeaderStepDown, preferring(to))
}

func preferring(node string) server.JSApiLeaderStepdownRequest {
	return server.JSApiLeaderStepdownRequest{Placement: &server.Placement{Preferred: node}}
}

// ResignStreams hands streams that this node leads to another copy that it hears from. It asks resign about each, with the
// stream's other nodes. Unlike TransferStream, it works while this node cannot reach the cluster's leader.
func (s *System) ResignStreams(resign func(others []string) bool) error {
	ns := s.server.nats.Load()
	info, err := ns.Jsz(&server.JSzOptions{Account: server.DEFAULT_GLOBAL_ACCOUNT, Streams: true, StreamLeaderOnly: true})
	if err != nil {
		return err
	}
	var failures []error
	for _, stream := range weirStreams(info) {
		var others []string
		for _, peer := range stream.Cluster.Replicas {
			others = append(others, peer.Name)
		}
		if resign(others) {
			failures = append(failures, ns.JetStreamStepdownStream(server.DEFAULT_GLOBAL_ACCOUNT, stream.Name))
		}
	}
	return errors.Join(failures...)
}

func weirStreams(info *server.JSInfo) (streams []server.StreamDetail) {
	for _, account := range info.AccountDetails {
		for _, stream := range account.Streams {
			if strings.HasPrefix(stream.Name, streamPrefix) && stream.Cluster != nil {
				streams = append(streams, stream)
			}
		}
	}
	return streams
}

// request makes a call of JetStream's API whose reply says only whether it failed.
func request(ctx context.Context, nc *nats.Conn, subject string, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sharedTimeout)
	defer cancel()
	m, err := nc.RequestWithContext(ctx, subject, data)
	if err != nil {
		return translate(err)
	}
	var reply server.ApiResponse
	if err := json.Unmarshal(m.Data, &reply); err != nil {
		return translate(err)
	}
	if reply.Error != nil {
		return translate(reply.Error)
	}
	return nil
}
