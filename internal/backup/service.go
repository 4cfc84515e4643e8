package backup

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/regions"
	"github.com/weir/weir/tenancy"
)

// The names of streams and of kinds of document, as docs/formats.md lists them.
const (
	controlTable      = "control"
	catalogSuffix     = "_catalog"
	checkpointsSuffix = "_checkpoints"
	outboxSuffix      = "_usage"

	tenantKind  = "tenant"
	logsetKind  = "logset"
	dataKeyKind = "datakey"
	topicKind   = "topic"
	groupKind   = "group"
	lockKind    = "lock"
	restoreKind = "restore"
	bucketKind  = "bucket"

	lockKey = lockKind + ".master"
)

// parallel bounds the small calls to JetStream that are made at once.
const parallel = 32

func isCatalog(table string) bool {
	return table == controlTable || strings.HasSuffix(table, catalogSuffix)
}

// isPlainTable reports whether a table is copied entry by entry, as usage and audit trails are.
func isPlainTable(table string) bool {
	return !isCatalog(table) && !strings.HasSuffix(table, outboxSuffix) && !strings.HasSuffix(table, checkpointsSuffix)
}

func kindOf(key string) string {
	kind, _, _ := strings.Cut(key, ".")
	return kind
}

// Config is what a Service needs.
type Config struct {
	Conn        *broker.Conn // the deployment's own NATS
	ControlConn *broker.Conn // nil if the control store is on Conn
	Control     *catalog.Catalog
	Tenancy     *tenancy.Service
	Regions     *regions.Set
	Spool       string // the folder that holds an archive while it is restored
	// Status describes the cluster, whose copies a repair must wait for. It may be nil.
	Status func(context.Context) (api.Cluster, error)
	Log    *slog.Logger
}

// Service backs up and restores the deployment that its gateway is part of.
type Service struct {
	cfg       Config
	progress  *catalog.Table[progress, *progress]
	restoring atomic.Bool
}

// New returns a service. It starts nothing, so there is nothing to close.
func New(cfg Config) (*Service, error) {
	cfg.ControlConn = cmp.Or(cfg.ControlConn, cfg.Conn)
	table, err := catalog.NewTable[progress](cfg.Control, restoreKind)
	return &Service{cfg: cfg, progress: table}, err
}

// Restoring reports whether a restore has begun, through any gateway, and has not ended.
func (s *Service) Restoring() bool { return s.progress.Get(progressID) != nil }
