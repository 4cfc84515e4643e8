package node

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/sample"
	"github.com/weir/weir/internal/topics"
)

const (
	demoTenant     = "demo"
	demoTopic      = "sample"
	demoPartitions = 3
	demoRecords    = 30 // few enough to read in a terminal
)

// Demo is what a newcomer needs to make a first call.
type Demo struct {
	PublicURL, InternalURL string
	Tenant, Region, Topic  string
	Key                    string // ID:SECRET
	SelfSignedCert         string // the path of a certificate that a client must be told to trust, if any
}

// SeedDemo adds whatever is missing of the demo tenant, its topic and the topic's sample records.
func (n *Node) SeedDemo(ctx context.Context) (Demo, error) {
	tenant, err := n.tenancy.Ensure(ctx, demoTenant)
	if err != nil {
		return Demo{}, err
	}
	region := n.regions.All()[0]
	if err := seedTopic(ctx, region.Topics, tenant.ID); err != nil {
		return Demo{}, err
	}
	demo := Demo{
		PublicURL: cmp.Or(n.cfg.PublicEndpoint, n.public.url), InternalURL: cmp.Or(n.cfg.InternalEndpoint, n.internal.url),
		Tenant: demoTenant, Region: region.Name, Topic: demoTopic, Key: tenant.Key.Token(),
	}
	if cert := n.public.cert; cert != nil {
		if leaf := cert.latest().Leaf; leaf != nil && bytes.Equal(leaf.RawIssuer, leaf.RawSubject) {
			demo.SelfSignedCert, err = filepath.Abs(cert.certFile)
		}
	}
	return demo, err
}

func seedTopic(ctx context.Context, service *topics.Service, tenantID string) error {
	logset, err := service.Logset(ctx, tenantID, "default")
	if err != nil {
		return err
	}
	topic, err := service.Topic(ctx, logset, demoTopic)
	if api.CodeOf(err) == api.NotFound {
		topic, err = service.CreateTopic(ctx, logset, api.TopicSettings{Name: demoTopic, Partitions: new(demoPartitions)})
	}
	if err != nil {
		return err
	}
	described, err := service.Describe(ctx, topic)
	if err != nil {
		return err
	}
	for _, p := range described.Partitions {
		if p.End > p.Start {
			return nil
		}
	}
	_, err = service.Write(ctx, topic, topics.WriteOptions{KeyField: "user"}, func(emit func(*record.Record) error) error {
		return ingest.Parse("application/x-ndjson", sample.New(1).Lines(demoRecords), emit)
	})
	return err
}
