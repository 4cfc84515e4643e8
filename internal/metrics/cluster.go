package metrics

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/api"
)

// statusTimeout is longer than a status waits for a dead node, since that is when it is needed most.
const statusTimeout = 3 * time.Second

var (
	nodeLabels = []string{"node"}

	clusterUp      = prometheus.NewDesc("weir_cluster_up", "Whether this gateway can learn the cluster's status.", nil, nil)
	clusterHealthy = prometheus.NewDesc("weir_cluster_healthy",
		"Whether every stream is known to have all its copies, current, on live nodes.", nil, nil)
	clusterStreams  = prometheus.NewDesc("weir_cluster_streams", "Streams that Weir keeps.", nil, nil)
	underReplicated = prometheus.NewDesc("weir_cluster_under_replicated_streams", "Streams that lack a current copy on a live node.", nil, nil)
	movingStreams   = prometheus.NewDesc("weir_cluster_moving_streams", "Streams with a copy on its way to another node.", nil, nil)
	clusterDamage   = prometheus.NewDesc("weir_cluster_damage", "Findings of stored data that is missing or cannot be read.", nil, nil)

	nodeAlive    = prometheus.NewDesc("weir_node_alive", "Whether the node answers.", nodeLabels, nil)
	nodeCaughtUp = prometheus.NewDesc("weir_node_caught_up", "Whether all the node's copies are current.", nodeLabels, nil)
	nodeLeaving  = prometheus.NewDesc("weir_node_leaving", "Whether the node is being removed.", nodeLabels, nil)
	nodeCopies   = prometheus.NewDesc("weir_node_copies", "Streams that the node holds.", nodeLabels, nil)
	nodeLeaders  = prometheus.NewDesc("weir_node_leaders", "Streams that the node leads.", nodeLabels, nil)

	diskFree    = prometheus.NewDesc("weir_disk_free_bytes", "Free space on the disk of this node's store.", nil, nil)
	diskSize    = prometheus.NewDesc("weir_disk_size_bytes", "Size of that disk.", nil, nil)
	diskReserve = prometheus.NewDesc("weir_disk_reserve_bytes", "Writes stop while less than this is free.", nil, nil)
)

// ClusterSource knows the nodes, and this node's disk.
type ClusterSource interface {
	Status(ctx context.Context) (api.Cluster, error)
	// Disk is in bytes. ok is false if the store is not this process's own.
	Disk() (free, size, reserve int64, ok bool)
}

// WatchCluster adds the metrics of copies, nodes and disk. Call it once, and close the metrics before the source.
func (m *Metrics) WatchCluster(source ClusterSource) {
	m.registry.MustRegister(&clusterWatch{source: source, owner: m.surveys})
}

// clusterWatch is a collector. Unlike a survey it never falls back on earlier results, which could call a broken cluster healthy.
type clusterWatch struct {
	source ClusterSource
	owner  *surveys // of its goroutine

	mu     sync.Mutex
	latest *statusCall
}

// statusCall is one call of Status, which the scrapes that come during it or just after it share.
type statusCall struct {
	done chan struct{} // closed when the fields below are set

	status api.Cluster
	known  bool
	ended  time.Time
}

func (c *statusCall) outdated() bool {
	select {
	case <-c.done:
		return time.Since(c.ended) >= minRest
	default:
		return false
	}
}

// Describe names nothing, which lets the series come and go.
func (*clusterWatch) Describe(chan<- *prometheus.Desc) {}

// Collect gives the disk whether or not the status is known: a full disk may be why it is not.
func (w *clusterWatch) Collect(out chan<- prometheus.Metric) {
	free, size, reserve, ok := w.source.Disk()
	if ok {
		out <- gauge(diskFree, float64(free))
		out <- gauge(diskSize, float64(size))
		out <- gauge(diskReserve, float64(reserve))
	}
	status, known := w.status()
	out <- flag(clusterUp, known)
	out <- flag(clusterHealthy, known && status.Healthy)
	if !known {
		return
	}
	out <- gauge(clusterStreams, float64(status.Streams))
	out <- gauge(underReplicated, float64(status.UnderReplicated))
	out <- gauge(movingStreams, float64(status.Moving))
	out <- gauge(clusterDamage, float64(len(status.Damage)))
	for _, n := range status.Nodes {
		name := strings.ToValidUTF8(n.Name, "\uFFFD")
		out <- flag(nodeAlive, n.Alive, name)
		out <- flag(nodeCaughtUp, n.CaughtUp, name)
		out <- flag(nodeLeaving, n.Leaving, name)
		out <- gauge(nodeCopies, float64(n.Copies), name)
		out <- gauge(nodeLeaders, float64(n.Leaders), name)
	}
}

func (w *clusterWatch) status() (status api.Cluster, known bool) {
	call := w.currentCall()
	select {
	case <-call.done:
		return call.status, call.known
	case <-time.After(statusTimeout):
	case <-w.owner.life.Done():
	}
	return api.Cluster{}, false
}

func (w *clusterWatch) currentCall() *statusCall {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.latest != nil && !w.latest.outdated() {
		return w.latest
	}
	call := &statusCall{done: make(chan struct{})}
	w.latest = call
	w.owner.spawn(func(life context.Context) {
		ctx, cancel := context.WithTimeout(life, statusTimeout)
		defer cancel()
		status, err := w.source.Status(ctx)
		// An answer that comes late may be of any age.
		call.known = err == nil && ctx.Err() == nil
		call.status, call.ended = status, time.Now()
		close(call.done)
	})
	return call
}

func flag(desc *prometheus.Desc, set bool, labels ...string) prometheus.Metric {
	if set {
		return gauge(desc, 1, labels...)
	}
	return gauge(desc, 0, labels...)
}
