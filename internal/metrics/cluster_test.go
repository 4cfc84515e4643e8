package metrics

import (
	"context"
	"errors"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/api"
)

// fakeCluster takes its time whatever its context says.
type fakeCluster struct {
	status  api.Cluster
	err     error
	takes   time.Duration
	hasDisk bool
	calls   int
}

func (f *fakeCluster) Status(context.Context) (api.Cluster, error) {
	f.calls++
	time.Sleep(f.takes)
	return f.status, f.err
}

func (f *fakeCluster) Disk() (free, size, reserve int64, ok bool) { return 30, 100, 10, f.hasDisk }

func watching(t *testing.T, source ClusterSource) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), surveys: newSurveys()}
	m.WatchCluster(source)
	t.Cleanup(m.Close)
	return m
}

// expectScrape names each series by its metric and its labels' values.
func expectScrape(t *testing.T, m *Metrics, wait time.Duration, want map[string]float64) {
	t.Helper()
	began := time.Now()
	families, err := m.Gatherer().Gather()
	got := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			name := family.GetName()
			for _, label := range series.GetLabel() {
				name += " " + label.GetValue()
			}
			got[name] = series.GetGauge().GetValue()
		}
	}
	if err != nil || !maps.Equal(got, want) || time.Since(began) != wait {
		t.Errorf("after %v: %v, %v\nwant, after %v: %v", time.Since(began), got, err, wait, want)
	}
}

func TestTheClusterAndTheDiskAreMeasured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &fakeCluster{hasDisk: true, takes: 2 * time.Second, status: api.Cluster{
			Streams: 9, UnderReplicated: 3, Moving: 2, Damage: []api.Damage{{Stream: "s"}},
			Nodes: []api.Node{{Name: "a", Alive: true, CaughtUp: true, Copies: 8, Leaders: 7}, {Name: "b\xff", Alive: true, Leaving: true}},
		}}
		want := map[string]float64{
			"weir_cluster_up": 1, "weir_cluster_healthy": 0, "weir_cluster_streams": 9, "weir_cluster_under_replicated_streams": 3,
			"weir_cluster_moving_streams": 2, "weir_cluster_damage": 1,
			"weir_node_alive a": 1, "weir_node_caught_up a": 1, "weir_node_leaving a": 0, "weir_node_copies a": 8, "weir_node_leaders a": 7,
			"weir_node_alive b\uFFFD": 1, "weir_node_caught_up b\uFFFD": 0, "weir_node_leaving b\uFFFD": 1,
			"weir_node_copies b\uFFFD": 0, "weir_node_leaders b\uFFFD": 0,
			"weir_disk_free_bytes": 30, "weir_disk_size_bytes": 100, "weir_disk_reserve_bytes": 10,
		}
		m := watching(t, source)
		expectScrape(t, m, source.takes, want)
		expectScrape(t, m, 0, want)
		if source.calls != 1 {
			t.Errorf("two scrapes in a row made %d calls", source.calls)
		}
	})
}

func TestAClusterThatIsUnknownNeverLooksHealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		healthy := map[string]float64{
			"weir_cluster_up": 1, "weir_cluster_healthy": 1, "weir_cluster_streams": 0, "weir_cluster_under_replicated_streams": 0,
			"weir_cluster_moving_streams": 0, "weir_cluster_damage": 0,
		}
		unknown := map[string]float64{"weir_cluster_up": 0, "weir_cluster_healthy": 0}
		source := &fakeCluster{status: api.Cluster{Healthy: true}}
		m := watching(t, source)
		expectScrape(t, m, 0, healthy)

		time.Sleep(minRest)
		source.err = errors.New("no majority")
		expectScrape(t, m, 0, unknown)

		time.Sleep(minRest)
		source.err = nil
		expectScrape(t, m, 0, healthy)

		time.Sleep(minRest)
		source.takes = statusTimeout + time.Second
		expectScrape(t, m, statusTimeout, unknown)
		expectScrape(t, m, time.Second, unknown)

		time.Sleep(minRest)
		m.Close()
		expectScrape(t, m, 0, unknown)
	})
}
