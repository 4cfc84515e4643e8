// Package tenancy knows who is calling: the operator, or a tenant through one of its keys.
//
// Tenants and keys live in the control store's catalog. Authentication reads the gateway's copy of it, so a known key
// costs no round trip and keeps working while the store is out of reach.
//
// The package is Weir's own wiring. [Open] needs a catalog of an internal type, so no other program can open a [Service]. Such a
// program manages tenants and keys with package client.
package tenancy

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
)

// minSecret is the least length of the master key and the operator's token.
const minSecret = 16

// Config is what a Service needs.
type Config struct {
	Catalog       *catalog.Catalog // the control store
	Conn          *broker.Conn     // to the control store, for the audit trails
	Log           *slog.Logger
	MasterKey     string // encrypts key secrets; a store accepts only the one it was first opened with
	OperatorToken string
	// While one of those is being replaced, its old value is accepted too.
	OldMasterKey, OldOperatorToken string
	Regions                        []string // every known region, served here or not
	// Plans are the quotas of each plan. The plan "default" exists even if it is not given.
	Plans map[string]api.Quotas
	// FilePlans are those of the configuration, which no call can change. CheckPlan, if set, checks the prices of another.
	FilePlans map[string]api.PlanSettings
	CheckPlan func(api.PlanSettings) error
	// RequireUpgrade, if set, refuses a feature that an older deployment on the same control store would ignore.
	RequireUpgrade func(ctx context.Context, feature string) error
	// OnDelete, if set, removes a tenant's data once its deletion is stored. Deleted lets a failed one be taken up again.
	OnDelete func(ctx context.Context, tenantID string) error
}

// Service keeps tenants and their keys. It is safe for concurrent use.
type Service struct {
	catalog     *catalog.Catalog
	tenants     *catalog.Table[Tenant, *Tenant]
	keys        *catalog.Table[key, *key]
	deleted     atomic.Pointer[deletedList]
	vault       *vault
	audit       *Audit
	operators   *catalog.Table[operator, *operator]
	rootTokens  [][sha256.Size]byte // digests, so that comparing takes the same time for any length
	origins     atomic.Pointer[originSet]
	regions     []string
	plans       map[string]api.Quotas
	filePlans   map[string]api.PlanSettings
	storedPlans *catalog.Table[plan, *plan]
	checkPlan   func(api.PlanSettings) error
	upgraded    func(ctx context.Context, feature string) error
	onDelete    func(ctx context.Context, tenantID string) error
	log         *slog.Logger
}

// Open loads the tenants. It fails if their secrets were encrypted under another master key.
func Open(ctx context.Context, config Config) (*Service, error) {
	if len(config.MasterKey) < minSecret {
		return nil, fmt.Errorf("the master key (WEIR_MASTER_KEY) must have %d characters or more", minSecret)
	}
	if len(config.OperatorToken) < minSecret {
		return nil, fmt.Errorf("the operator token (WEIR_OPERATOR_TOKEN) must have %d characters or more", minSecret)
	}
	s := &Service{
		catalog:    config.Catalog,
		rootTokens: [][sha256.Size]byte{sha256.Sum256([]byte(config.OperatorToken))},
		filePlans:  config.FilePlans,
		checkPlan:  config.CheckPlan,
		upgraded:   config.RequireUpgrade,
		regions:    slices.Clone(config.Regions),
		plans:      map[string]api.Quotas{defaultPlan: {}},
		onDelete:   config.OnDelete,
		log:        config.Log,
	}
	maps.Copy(s.plans, config.Plans)
	if config.OldOperatorToken != "" {
		s.rootTokens = append(s.rootTokens, sha256.Sum256([]byte(config.OldOperatorToken)))
	}
	var err error
	s.operators, err = catalog.NewTable[operator](config.Catalog, "operator")
	if err != nil {
		return nil, err
	}
	s.storedPlans, err = catalog.NewTable[plan](config.Catalog, "plan")
	if err != nil {
		return nil, err
	}
	s.vault, err = openVault(ctx, config.Catalog, config.MasterKey, config.OldMasterKey)
	if err != nil {
		return nil, err
	}
	s.tenants, err = catalog.NewTable[Tenant](config.Catalog, "tenant")
	if err != nil {
		return nil, err
	}
	s.keys, err = catalog.NewTable[key](config.Catalog, "key")
	if err != nil {
		return nil, err
	}
	s.audit, err = openAudit(ctx, config.Conn, config.Log)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close stores the audit events that are waiting. Call it before the catalog and the connection are closed.
func (s *Service) Close() { s.audit.close() }

// Audit returns the trails of changes.
func (s *Service) Audit() *Audit { return s.audit }

func (s *Service) requireUpgrade(ctx context.Context, feature string) error {
	if s.upgraded == nil {
		return nil
	}
	return s.upgraded(ctx, feature)
}
