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
	"github.com/weir/weir/regions"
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
	KeyID, Secret          string
	Kafka                  string // HOST:PORT, if the public network has that listener
	TLS                    bool
	SelfSignedCert         string // the path of a certificate that a client must be told to trust, if any
}

// SeedDemo adds whatever is missing of the demo tenant, its topic and the topic's sample records.
func (n *Node) SeedDemo(ctx context.Context) (Demo, error) {
	tenant, err := n.tenancy.Ensure(ctx, demoTenant)
	if err != nil {
		return Demo{}, err
	}
	region := n.regions.All()[0]
	if err := seedTopic(ctx, region, tenant.ID); err != nil {
		return Demo{}, err
	}
	demo := Demo{
		PublicURL: cmp.Or(n.cfg.PublicEndpoint, n.public.url), InternalURL: cmp.Or(n.cfg.InternalEndpoint, n.internal.url),
		Tenant: demoTenant, Region: region.Name, Topic: demoTopic, Key: tenant.Key.Token(),
		KeyID: tenant.Key.ID, Secret: tenant.Key.Secret, Kafka: n.kafkaEndpoint(regions.Public), TLS: n.public.cert.config() != nil,
	}
	if cert := n.public.cert; cert != nil {
		if leaf := cert.latest().Leaf; leaf != nil && bytes.Equal(leaf.RawIssuer, leaf.RawSubject) {
			demo.SelfSignedCert, err = filepath.Abs(cert.certFile)
		}
	}
	return demo, err
}

func seedTopic(ctx context.Context, r *regions.Region, tenantID string) error {
	logset, err := r.Directory.Logset(ctx, tenantID, "default")
	if err != nil {
		return err
	}
	topic, err := r.Directory.Topic(ctx, logset, demoTopic)
	if api.CodeOf(err) == api.NotFound {
		topic, err = r.Topics.CreateTopic(ctx, logset, api.TopicSettings{Name: demoTopic, Partitions: new(demoPartitions)})
	}
	if err != nil {
		return err
	}
	described, err := r.Topics.Describe(ctx, topic)
	if err != nil {
		return err
	}
	for _, p := range described.Partitions {
		if p.End > p.Start {
			return nil
		}
	}
	_, err = r.Writer.Write(ctx, topic, topics.WriteOptions{KeyField: "user"}, func(emit func(*record.Record) error) error {
		return ingest.Parse("application/x-ndjson", sample.New(1).Lines(demoRecords), emit)
	})
	return err
}
