// Package node is one Weir process: its data folder, the wiring of its services, and its start and stop.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/gateway"
	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/backup"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/store/cluster"
	"github.com/weir/weir/internal/upgrade"
	"github.com/weir/weir/regions"
	"github.com/weir/weir/tenancy"
)

// stopTimeout leaves time to close the stores within the 30 s that process managers commonly allow.
const stopTimeout = 20 * time.Second

const controlTable = "control"

// Node is a gateway and the backends that it embeds.
type Node struct {
	cfg config.Config
	log *slog.Logger

	folder           *folder
	public, internal *listener
	failed           chan error // has room for each listener
	cluster          *cluster.Service
	control          *catalog.Catalog
	kafka            []*kafkaListener
	controlVersion   *upgrade.Control
	upgrades         []*upgrade.Region
	tenancy          *tenancy.Service
	regions          *regions.Set
	backups          *backup.Service
	owners           map[string]*backup.Owner // by region
	prices           config.PriceList
	missingPlans     sync.Map // the names that have been logged

	closers []func() // in the order of opening
}

// Open locks the data folder, binds the ports and opens every service.
func Open(ctx context.Context, cfg config.Config, log *slog.Logger) (*Node, error) {
	n := &Node{cfg: cfg, log: log, failed: make(chan error, 2), owners: map[string]*backup.Owner{}}
	err := n.reserveResources()
	if err == nil {
		err = n.open(ctx)
	}
	if err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// reserveResources takes what the machine may refuse, so that a mistake shows before the store is opened, which can be slow.
func (n *Node) reserveResources() (err error) {
	n.prices, err = n.cfg.PriceList()
	if err != nil {
		return err
	}
	publicCert, err := n.certificate(regions.Public, n.cfg.PublicTLSCert, n.cfg.PublicTLSKey)
	if err != nil {
		return err
	}
	internalCert, err := n.certificate(regions.Internal, n.cfg.InternalTLSCert, n.cfg.InternalTLSKey)
	if err != nil {
		return err
	}
	n.folder, err = openFolder(n.cfg.Data, n.mode(), n.cfg.Cluster.Node)
	if err != nil {
		return err
	}
	n.onClose(n.folder.close)
	if (n.mode() == outside || n.cfg.Control.URL != "") && (n.cfg.MasterKey == "" || n.cfg.OperatorToken == "") {
		n.log.Warn("using secrets from the data folder; give every gateway the same WEIR_MASTER_KEY and WEIR_OPERATOR_TOKEN, and keep a copy")
	}
	n.cfg.MasterKey, err = masterKey.resolve(n.cfg.MasterKey, n.folder)
	if err != nil {
		return err
	}
	n.cfg.OperatorToken, err = operatorToken.resolve(n.cfg.OperatorToken, n.folder)
	if err != nil {
		return err
	}
	if err := n.listenForKafka(); err != nil {
		return err
	}
	n.public, err = n.listen(regions.Public, n.cfg.Public, n.cfg.PublicEndpoint, publicCert)
	if err != nil {
		return err
	}
	n.internal, err = n.listen(regions.Internal, n.cfg.Internal, n.cfg.InternalEndpoint, internalCert)
	return err
}

// open starts the backends, and then the services. A shared JetStream may have no quorum yet, so that is waited for.
func (n *Node) open(ctx context.Context) error {
	b, err := n.openBackends(ctx)
	if err != nil {
		return err
	}
	for opened := len(n.closers); ; {
		if b.anyShared() {
			n.startListeners()
		}
		err := n.openServices(ctx, b)
		// A stream that another gateway is creating can be both taken and not yet there.
		if !b.anyShared() || api.CodeOf(err) != api.Unavailable && !errors.Is(err, broker.ErrNoStream) {
			return err
		}
		for _, l := range n.listeners() {
			l.handler.Store(new(gateway.Starting()))
		}
		n.closeFrom(opened)
		n.log.Info("waiting for JetStream", "public", n.public.url, "internal", n.internal.url, "error", err)
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (n *Node) openServices(ctx context.Context, b backends) error {
	control := b.nats[n.cfg.Control]
	n.warnOfLeftBehind(ctx, b, control, controlTable)
	if err := n.openTenancy(ctx, control); err != nil {
		return err
	}
	ledger, err := billing.OpenLedger(ctx, control)
	if err != nil {
		return err
	}
	n.upgrades = nil
	served := make([]*regions.Region, len(n.cfg.Regions))
	for i, name := range n.cfg.Regions {
		served[i], err = n.openRegion(ctx, name, b)
		if err != nil {
			return withPrefix("region "+name, err)
		}
	}
	n.regions = regions.NewSet(served...).WithElsewhere(n.cfg.Elsewhere()...)
	n.backups, err = backup.New(backup.Config{
		Conn: b.own(), ControlConn: control, Control: n.control, Tenancy: n.tenancy, Regions: n.regions, Spool: n.cfg.Data,
		Status: n.cluster.Status, Log: n.log,
	})
	if err != nil {
		return err
	}
	for _, r := range served {
		if err := n.openMeter(ctx, r, ledger); err != nil {
			return withPrefix("region "+r.Name, err)
		}
		n.onClose(n.followDeletions(r))
	}
	if err := n.finishUpgrade(ctx, control); err != nil {
		return err
	}
	n.forgetOldDeletions()
	n.onClose(n.watchSpendLimits(ledger))
	return n.openGateway(ledger)
}

func (n *Node) openGateway(ledger *billing.Ledger) error {
	proxies, err := n.cfg.Proxies()
	if err != nil {
		return err
	}
	m := metrics.New(n.tenancy, n.regions, n.log)
	n.onClose(m.Close)
	status := clusterAndJournals{Service: n.cluster, regions: n.regions}
	m.WatchCluster(status)
	n.keepManifests(m)
	service := access.New(access.Config{Tenancy: n.tenancy, Regions: n.regions})
	g := gateway.New(gateway.Config{
		Tenancy: n.tenancy, Regions: n.regions, Metrics: m, Backups: n.backups, Log: n.log,
		Ledger: ledger, Prices: n.pricesOf, TrustedProxies: proxies, Cluster: status,
		Access: service,
	})
	for _, l := range n.listeners() {
		m.WatchConnections(string(l.network), l.socket.counts)
		l.handler.Store(new(g.Handler(l.network)))
	}
	return n.serveKafka(service, proxies, m)
}

func (n *Node) openTenancy(ctx context.Context, conn *broker.Conn) error {
	control, err := catalog.Open(ctx, conn, controlTable, n.log)
	if err != nil {
		return err
	}
	n.onClose(control.Close)
	n.control = control
	n.controlVersion, err = upgrade.OpenControl(control, func() error { return n.openTenants(ctx, conn) })
	return err
}

func (n *Node) openTenants(ctx context.Context, conn *broker.Conn) (err error) {
	n.tenancy, err = tenancy.Open(ctx, tenancy.Config{
		Catalog: n.control, Conn: conn, Log: n.log, MasterKey: n.cfg.MasterKey, OperatorToken: n.cfg.OperatorToken,
		Regions: n.cfg.KnownRegions(), Plans: n.cfg.PlanQuotas(), OnDelete: n.deleteTenant,
		OldMasterKey: n.cfg.OldMasterKey, OldOperatorToken: n.cfg.OldOperatorToken, FilePlans: n.cfg.FilePlans(),
		CheckPlan: n.cfg.CheckStoredPlan,
		RequireUpgrade: func(ctx context.Context, feature string) error {
			return n.controlVersion.Require(ctx, upgrade.Format, feature)
		},
	})
	if err != nil {
		return err
	}
	n.onClose(n.tenancy.Close)
	return nil
}

func (n *Node) listeners() []*listener { return []*listener{n.public, n.internal} }

func (n *Node) startListeners() {
	for _, l := range n.listeners() {
		l.start(n.failed)
	}
}

// Serve answers calls until ctx ends or a listener fails. Then it answers the calls that are waiting, and lets the rest finish.
func (n *Node) Serve(ctx context.Context) (err error) {
	n.startListeners()
	n.log.Info("listening", "public", n.public.url, "internal", n.internal.url)
	select {
	case <-ctx.Done():
	case err = <-n.failed:
	}

	n.log.Info("stopping")
	for _, r := range n.regions.All() {
		r.Groups.EndWaits()
		r.Topics.EndWaits()
		r.Peers.Leave()
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	var stopping sync.WaitGroup
	for _, l := range n.listeners() {
		stopping.Go(func() {
			// A stalled client is no failure of the process: nothing that was cut off had been acknowledged.
			if err := l.stop(grace); err != nil {
				n.log.Warn("cut off calls that did not finish in time", "network", l.network, "error", err)
			}
		})
	}
	for _, l := range n.kafka {
		stopping.Go(func() { l.server.Stop(grace) })
	}
	stopping.Wait()
	return err
}

func (n *Node) onClose(closer func()) { n.closers = append(n.closers, closer) }

// Close ends each service before the backends beneath it, and unlocks the data folder last. Serve must have returned.
func (n *Node) Close() { n.closeFrom(0) }

func (n *Node) closeFrom(first int) {
	for _, closer := range slices.Backward(n.closers[first:]) {
		closer()
	}
	n.closers = n.closers[:first]
}

// withPrefix says what an error is about. It passes nil through.
func withPrefix(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", subject, err)
}
