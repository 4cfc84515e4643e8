// Package tenancy knows who is calling: the operator, or a tenant through one of its keys.
//
// Tenants and keys live in the control store's catalog. Authentication reads the gateway's copy of it, so a known key
// costs no round trip and keeps working while the store is out of reach.
package tenancy

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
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
	Regions       []string // every known region, served here or not
	// Plans are the quotas of each plan. The plan "default" exists even if it is not given.
	Plans map[string]api.Quotas
	// OnDelete, if set, removes a tenant's data once its deletion is stored. Deleted lets a failed one be taken up again.
	OnDelete func(ctx context.Context, tenantID string) error
}

// Service keeps tenants and their keys. It is safe for concurrent use.
type Service struct {
	catalog  *catalog.Catalog
	tenants  *catalog.Table[Tenant, *Tenant]
	keys     *catalog.Table[key, *key]
	deleted  atomic.Pointer[deletedList]
	vault    *vault
	audit    *Audit
	operator [sha256.Size]byte // the token's digest, so that comparing takes the same time for any length
	regions  []string
	plans    map[string]api.Quotas
	onDelete func(ctx context.Context, tenantID string) error
	log      *slog.Logger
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
		catalog:  config.Catalog,
		operator: sha256.Sum256([]byte(config.OperatorToken)),
		regions:  slices.Clone(config.Regions),
		plans:    map[string]api.Quotas{defaultPlan: {}},
		onDelete: config.OnDelete,
		log:      config.Log,
	}
	maps.Copy(s.plans, config.Plans)
	var err error
	s.vault, err = openVault(ctx, config.Catalog, config.MasterKey)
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

// IsOperator reports, in constant time, whether token is the operator's.
func (s *Service) IsOperator(token string) bool {
	digest := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(digest[:], s.operator[:]) == 1
}
