package node

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/weir/weir/gateway"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/regions"
)

// standBy answers for a gateway that waits for those of format 1 to stop. It is ready once its backends are, so that an
// upgrade goes on to the next node, and it tells the operator about the cluster. Every other call gets 503.
func (n *Node) standBy(r *regions.Region) {
	backends := &regions.Region{Name: r.Name, Backends: slices.Clone(r.Backends)}
	g := gateway.New(gateway.Config{Tenancy: n.tenancy, Regions: regions.NewSet(backends), Cluster: n.cluster, Log: n.log})
	for _, l := range n.listeners() {
		mux, served := http.NewServeMux(), g.Handler(l.network)
		mux.Handle("/", gateway.Starting())
		for _, pattern := range []string{"/readyz", "/v1/cluster", "/v1/cluster/"} {
			mux.Handle(pattern, served)
		}
		l.handler.Store(new(http.Handler(mux)))
	}
	n.log.Info("waiting for the gateways of format 1 to stop", "region", r.Name, "public", n.public.url, "internal", n.internal.url)
}

// finishUpgrade follows the switch of every region that is served here.
func (n *Node) finishUpgrade(ctx context.Context, control *broker.Conn) error {
	known, err := n.regionsOfControl(ctx, control)
	if err != nil {
		return err
	}
	awaited, err := n.controlVersion.Raise(ctx, n.cfg.Regions, known)
	if err != nil {
		return withPrefix("control store", err)
	}
	if len(awaited) > 0 {
		n.log.Info("the control store keeps its format until these regions have been upgraded", "regions", awaited)
	}
	for _, u := range n.upgrades {
		n.onClose(u.StartCleanup(n.restoring))
	}
	return nil
}

// regionsOfControl lists the regions that use the control store: those in the settings, and any other on the same outside NATS.
func (n *Node) regionsOfControl(ctx context.Context, control *broker.Conn) ([]string, error) {
	known := slices.Clone(n.cfg.KnownRegions())
	if n.mode() != outside && n.cfg.Control.URL == "" {
		return known, nil
	}
	tables, err := control.Tables(ctx)
	for _, table := range tables {
		if region, isCatalog := strings.CutSuffix(table, "_catalog"); isCatalog && !slices.Contains(known, region) {
			known = append(known, region)
		}
	}
	return known, err
}

func (n *Node) restoring(ctx context.Context) (bool, error) {
	err := n.control.Sync(ctx)
	return n.backups.Restoring(), err
}
