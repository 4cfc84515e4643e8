package backup

import (
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/weir/weir/internal/broker"
	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/regions"
	"github.com/weir/weir/tenancy"
)

// The names of streams and of kinds of document, as docs/formats.md lists them.
const (
	controlTable      = "control"
	catalogSuffix     = "_catalog"
	checkpointsSuffix = "_checkpoints"

	tenantKind  = "tenant"
	topicKind   = "topic"
	groupKind   = "group"
	lockKind    = "lock"
	restoreKind = "restore"
)

// parallel bounds the small calls to JetStream that are made at once.
const parallel = 32

func isCatalog(table string) bool {
	return table == controlTable || strings.HasSuffix(table, catalogSuffix)
}

func kindOf(key string) string {
	kind, _, _ := strings.Cut(key, ".")
	return kind
}

// Config is what a Service needs.
type Config struct {
	Conn    *broker.Conn
	Control *catalog.Catalog
	Tenancy *tenancy.Service
	Regions *regions.Set
	Spool   string // the folder that holds an archive while it is restored
	Log     *slog.Logger
}

// Service backs up and restores the deployment that its gateway is part of.
type Service struct {
	cfg       Config
	progress  *catalog.Table[progress, *progress]
	restoring atomic.Bool
}

// New returns a service. It starts nothing, so there is nothing to close.
func New(cfg Config) (*Service, error) {
	table, err := catalog.NewTable[progress](cfg.Control, restoreKind)
	return &Service{cfg: cfg, progress: table}, err
}
