// Package regionkit opens a region's topics on the real storage engine, for the tests of what lies above them.
package regionkit

import (
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/topics"
)

// Topics is one gateway's part in a region.
type Topics struct {
	Catalog   *catalog.Catalog
	Peers     *peers.Set
	Directory *topics.Directory
	Engine    *journal.Engine
	Service   *topics.Service
	Writer    *topics.Writer
	Reader    *log.Reader
}

// Open opens what ends with the test. quotas may be nil.
func Open(t testing.TB, conn *broker.Conn, region string, quotas func(tenantID string) api.Quotas) Topics {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	logger := testkit.Log(t)
	docs, err := catalog.Open(t.Context(), conn, region+"_catalog", logger)
	check(err)
	t.Cleanup(docs.Close)
	directory, err := topics.OpenDirectory(topics.DirectoryConfig{Region: region, Catalog: docs, Quotas: quotas})
	check(err)
	keys, err := seal.Open(docs, testkit.PlainWrapper{})
	check(err)
	gateways := peers.New(conn, region, logger)
	engine, err := journal.Open(t.Context(), journal.Config{
		Region: region, Conn: conn, Peers: gateways, Topics: directory, Keys: keys, Journals: 1, Logger: logger,
	})
	check(err)
	t.Cleanup(engine.Close)
	directory.OnChange(engine.TopicChanged)
	filters := log.NewFilters()
	service := topics.Open(topics.Config{Directory: directory, Log: engine, Filters: filters, Peers: gateways, Logger: logger})
	t.Cleanup(service.Close)
	return Topics{
		Catalog: docs, Peers: gateways, Directory: directory, Engine: engine, Service: service,
		Writer: topics.NewWriter(service), Reader: log.NewReader(engine, filters),
	}
}
