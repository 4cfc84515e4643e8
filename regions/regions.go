// Package regions says which regions a process serves, where callers reach them, and which services stand behind each.
//
// Another program can use [CheckNames], and a [Set] of names and endpoints. A [Region]'s stores and services are Weir's own wiring,
// which no other program can open.
package regions

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/quota"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/topics"
)

// Network is the side that a call came from. The listener decides it, never a header.
type Network string

// The networks.
const (
	Public   Network = "public"
	Internal Network = "internal"
)

// Region is a place that keeps its own records and checkpoints.
type Region struct {
	Name             string
	PublicEndpoint   string
	InternalEndpoint string
	// These are HOST:PORT, or empty where there is no such listener.
	KafkaPublicEndpoint, KafkaInternalEndpoint string

	Conn      *broker.Conn   // which other regions, and the control store, may share
	Bucket    *bucket.Bucket // its own prefix; nil if it has none
	Catalog   *catalog.Catalog
	Peers     *peers.Set // the region's live gateways
	Keys      *seal.Keyring
	Engine    *journal.Engine
	Directory *topics.Directory
	Topics    *topics.Service
	Writer    *topics.Writer
	Reader    *log.Reader
	Groups    *groups.Coordinator
	Meter     *billing.Meter
	Limiter   *quota.Limiter
	// Backends are the stores that the services need.
	Backends []Backend
	// Fence, if set, fails while this gateway is cut off, and may not have heard that a key was revoked.
	Fence func(context.Context) error
}

// Backend is a store whose health decides a region's readiness.
type Backend struct {
	Name string
	Ping func(context.Context) error
}

// Endpoint is the region's URL for a caller on the given network.
func (r *Region) Endpoint(network Network) string {
	if network == Internal {
		return r.InternalEndpoint
	}
	return r.PublicEndpoint
}

// CheckFence fails while this gateway must serve nothing of the region.
func (r *Region) CheckFence(ctx context.Context) error {
	if r.Fence == nil {
		return nil
	}
	return r.Fence(ctx)
}

// Ready asks each backend now. The error names those that failed, and may hold their addresses.
func (r *Region) Ready(ctx context.Context) error {
	var failures []error
	for _, backend := range r.Backends {
		if err := backend.Ping(ctx); err != nil {
			failures = append(failures, fmt.Errorf("%s of region %s: %w", backend.Name, r.Name, err))
		}
	}
	return errors.Join(failures...)
}

// Set is the regions of a process. It never changes, so it is safe for concurrent use.
type Set struct {
	regions   []*Region
	elsewhere []api.Region
}

// NewSet makes a set of regions whose names have passed CheckNames. The first is the default.
func NewSet(regions ...*Region) *Set { return &Set{regions: slices.Clone(regions)} }

// WithElsewhere returns a set that also knows the regions of other deployments.
func (s *Set) WithElsewhere(others ...api.Region) *Set {
	return &Set{regions: s.regions, elsewhere: slices.Concat(s.elsewhere, others)}
}

// Elsewhere finds a region that another deployment serves.
func (s *Set) Elsewhere(name string) (api.Region, bool) {
	for _, r := range s.elsewhere {
		if r.Name == name {
			return r, true
		}
	}
	return api.Region{}, false
}

// Known lists the regions that are served here, and then those of other deployments.
func (s *Set) Known() []api.Region {
	known := make([]api.Region, 0, len(s.regions)+len(s.elsewhere))
	for _, r := range s.regions {
		known = append(known, api.Region{
			Name: r.Name, PublicEndpoint: r.PublicEndpoint, InternalEndpoint: r.InternalEndpoint,
			KafkaPublicEndpoint: r.KafkaPublicEndpoint, KafkaInternalEndpoint: r.KafkaInternalEndpoint,
		})
	}
	return append(known, s.elsewhere...)
}

// Get finds a region that is served here.
func (s *Set) Get(name string) (*Region, bool) {
	for _, r := range s.regions {
		if r.Name == name {
			return r, true
		}
	}
	return nil, false
}

// All lists the regions that are served here, the default first.
func (s *Set) All() []*Region { return slices.Clone(s.regions) }

// A region's name is part of stream names and can be a label of a host name, so it is stricter than other names.
var validName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?$`)

// CheckNames refuses a list that cannot name the regions of a process.
func CheckNames(names []string) error {
	if len(names) == 0 {
		return errors.New("name at least one region")
	}
	for i, name := range names {
		if !validName.MatchString(name) {
			return fmt.Errorf("%q cannot name a region: use 1 to 32 of a-z, 0-9 and -, with no - at either end", name)
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("region %q is named twice", name)
		}
	}
	return nil
}
