// Package access decides who may do what, and what it costs. Every protocol passes through it for keys, networks,
// scopes, regions, logsets, quotas, admission, meters and audit. It knows no protocol.
//
// A protocol finds the [Caller], once for each request or for each connection. Then, for each request:
//
//	call := service.NewCall(ctx, request)
//	err := call.Admit(caller, access.Write, access.WriteClass) // key, network, scope, the tenant's bound
//	logset, err := call.Logset("east", "default")              // region, fence, logset
//	topic, err := logset.Topic("logs")
//	reply, err := topic.Write(options, body)                   // scope, quotas, admission, meter
//	call.End(sent, err)                                        // once the reply has been sent
//
// [Region], [Logset], [Topic] and [Group] are the only way to the services, and each comes from the step before it. Their
// methods check the scope that they need and audit what they change, whatever the protocol asked of Admit. They
// serve one call and fail after its End, so a connection cannot outlast a revocation by keeping one.
package access

import (
	"context"
	"sync"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/limit/fair"
	"github.com/weir/weir/internal/limit/quota"
	"github.com/weir/weir/regions"
	"github.com/weir/weir/tenancy"
)

// The bytes of records that may be in flight. Writes and reads have a gate each, so that neither can starve the other.
// Heartbeats and commits pass through neither.
const (
	WriteBudget      = 256 << 20
	ReadBudget       = 256 << 20
	unverifiedBudget = 128 << 20
)

// Caller is a tenant's key whose secret has been proved. A connection may keep it: Admit checks it afresh.
type Caller = tenancy.Caller

// Network is the side that a listener is on.
type Network = regions.Network

// ErrUnknownKey is the cause of Verify's refusal of an id that names no key.
var ErrUnknownKey = tenancy.ErrUnknownKey

// Config is what a Service needs.
type Config struct {
	Tenancy       *tenancy.Service
	Regions       *regions.Set
	Writes, Reads *admit.Gate // nil for gates of WriteBudget and ReadBudget
}

// Service holds a process's gates and bounds, so all of its protocols share one. It is safe for concurrent use.
type Service struct {
	tenancy       *tenancy.Service
	regions       *regions.Set
	writes, reads *admit.Gate
	unverified    map[regions.Network]*admit.Gate
	bodies        *admit.Gate
	decoded       *admit.Gate
	bounds        [classCount]*quota.Bound
	streams       openStreams
	turns         *fair.Scheduler
}

// New returns a service. It starts nothing, so there is nothing to close.
func New(config Config) *Service {
	s := &Service{tenancy: config.Tenancy, regions: config.Regions, writes: config.Writes, reads: config.Reads, bounds: newBounds()}
	s.turns = fair.Process()
	s.bodies, s.decoded = admit.NewGate(bodyBudget), admit.NewGate(decodedBudget)
	if s.writes == nil {
		s.writes = admit.NewGate(WriteBudget)
	}
	if s.reads == nil {
		s.reads = admit.NewGate(ReadBudget)
	}
	s.unverified = map[regions.Network]*admit.Gate{
		regions.Public: admit.NewGate(unverifiedBudget), regions.Internal: admit.NewGate(unverifiedBudget),
	}
	return s
}

// Authenticate finds the caller who presents a key with its secret.
func (s *Service) Authenticate(ctx context.Context, key api.Key) (*Caller, error) {
	return s.tenancy.Authenticate(ctx, key)
}

// Verify finds the caller who proves a secret without sending it. check is given the secret, and must not keep it.
func (s *Service) Verify(ctx context.Context, keyID string, check func(secret []byte) error) (*Caller, error) {
	return s.tenancy.Verify(ctx, keyID, check)
}

// Regions lists the regions that are served here, the default first, and then those of other deployments.
func (s *Service) Regions() []api.Region { return s.regions.Known() }

// IsRegion reports whether a region of that name is served, here or elsewhere.
func (s *Service) IsRegion(name string) bool {
	_, here := s.regions.Get(name)
	_, elsewhere := s.regions.Elsewhere(name)
	return here || elsewhere
}

// Ready fails unless every region's backends answer.
func (s *Service) Ready(ctx context.Context) error {
	for _, region := range s.regions.All() {
		if err := region.Ready(ctx); err != nil {
			return api.Errorf(api.Unavailable, "region %q is not ready; the gateway's log says why", region.Name).Because(err)
		}
	}
	return nil
}

// FlushMeters puts what this gateway has counted in the ledger. It calls failed, perhaps concurrently, for each region
// where it cannot.
func (s *Service) FlushMeters(ctx context.Context, failed func(region string, err error)) {
	var flushes sync.WaitGroup
	for _, region := range s.regions.All() {
		flushes.Go(func() {
			if err := region.Meter.Flush(ctx); err != nil {
				failed(region.Name, err)
			}
		})
	}
	flushes.Wait()
}
