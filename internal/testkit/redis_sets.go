package testkit

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Shards is a Redis Cluster of three masters.
type Shards struct {
	Nodes  []*RedisProcess
	URL    string // for --redis
	Client *redis.ClusterClient
}

// RedisCluster starts a cluster, and returns once every node serves its slots.
func RedisCluster(t testing.TB) *Shards {
	t.Helper()
	const masters, slots = 3, 16384
	s := &Shards{}
	var addrs []string
	for i := range masters {
		// The default port of the bus, 10,000 above the server's, may be taken or out of range.
		bus := portOf(FreeAddr(t))
		node := RedisServer(t, "--cluster-enabled", "yes", "--cluster-port", bus)
		check(t, node.Client.ClusterAddSlotsRange(t.Context(), i*slots/masters, (i+1)*slots/masters-1).Err())
		for _, earlier := range s.Nodes {
			check(t, earlier.Client.Do(t.Context(), "cluster", "meet", "127.0.0.1", portOf(node.Addr), bus).Err())
		}
		s.Nodes, addrs = append(s.Nodes, node), append(addrs, node.Addr)
	}
	for _, node := range s.Nodes {
		Eventually(t, "the Redis Cluster to form", func() bool {
			return strings.Contains(node.Client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		})
	}
	s.URL = "redis+cluster://" + strings.Join(addrs, ",")
	s.Client = redis.NewClusterClient(&redis.ClusterOptions{Addrs: addrs, ContextTimeoutEnabled: true})
	t.Cleanup(func() { _ = s.Client.Close() }) // The test may have closed it already.
	return s
}

// Watched is a master and its replica, with a Sentinel that promotes the replica if the master dies.
type Watched struct {
	Master, Replica, Sentinel *RedisProcess // as they started
	URL                       string        // for --redis
}

// RedisSentinel starts the three, and returns once a failover is possible. The master is called "weir". The Sentinel
// has the password "sentinel-secret", and the others "data-secret".
func RedisSentinel(t testing.TB) *Watched {
	t.Helper()
	args := []string{"--requirepass", "data-secret", "--masterauth", "data-secret", "--repl-diskless-sync-delay", "0"}
	w := &Watched{Master: RedisServer(t, args...)}
	w.Replica = RedisServer(t, append(args, "--replicaof", "127.0.0.1", portOf(w.Master.Addr))...)
	for _, p := range []*RedisProcess{w.Master, w.Replica} {
		p.Redis = connect(t, p.Addr, "data-secret")
	}
	// A Sentinel looks for replicas when it starts, and then only every ten seconds.
	Eventually(t, "the replica to follow", func() bool {
		return strings.Contains(w.Replica.Client.Info(t.Context(), "replication").Val(), "master_link_status:up")
	})
	config := filepath.Join(t.TempDir(), "sentinel.conf")
	check(t, os.WriteFile(config, fmt.Appendf(nil, `requirepass sentinel-secret
sentinel monitor weir 127.0.0.1 %s 1
sentinel auth-pass weir data-secret
sentinel down-after-milliseconds weir 1000
sentinel failover-timeout weir 3000
`, portOf(w.Master.Addr)), 0o600))
	w.Sentinel = launchRedis(t, []string{config, "--sentinel"})
	w.Sentinel.Redis = connect(t, w.Sentinel.Addr, "sentinel-secret")
	Eventually(t, "the Sentinel to know the replica", func() bool {
		replicas := w.Sentinel.Client.Do(t.Context(), "sentinel", "replicas", "weir").Val()
		return strings.Contains(fmt.Sprint(replicas), "master-link-status:ok")
	})
	w.URL = "redis+sentinel://:data-secret@" + w.Sentinel.Addr + "/weir?sentinel_password=sentinel-secret"
	return w
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr) // Every address here came from a listener.
	return port
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
