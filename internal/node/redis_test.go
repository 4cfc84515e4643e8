package node

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/testkit"
)

func TestRedisURLs(t *testing.T) {
	for url, want := range map[string]string{
		"redis://h":                       "h:6379 : db0 false",
		"redis://u:p%40,x@h:1/2":          "h:1 u:p@,x db2 false",
		"redis://a:1,[::1]:2,b":           "a:1,[::1]:2,b:6379 : db0 true",
		"rediss+cluster://:p@a:1/":        "a:1 :p db0 true",
		"redis+sentinel://:p@a,b:2/m/3":   "a:26379,b:2 :p mdb3 false",
		"redis+sentinel://:secret@a":      "name the master",
		"redis+cluster://:secret@a/1":     "only database 0",
		"redis://:secret@a?tls_ca=ca.pem": "with rediss",
		"redis://:secret#x@a":             "give a URL",
		"redis://:secret@a:70000":         "give a URL",
		"redis://:secret@a,":              "give a URL",
		"http://:secret@a":                "give a URL",
		"a:6379":                          "give a URL",
	} {
		target, err := parseRedisURL(url)
		got := fmt.Sprint(err)
		if err == nil {
			o := target.options
			got = fmt.Sprintf("%s %s:%s %sdb%d %t", target.Addr, o.Username, o.Password, o.MasterName, o.DB, o.IsClusterMode)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %q, want %q and no password", url, got, want)
		}
	}
}

func dialRedis(t *testing.T, url string) (redis.UniversalClient, error) {
	t.Helper()
	n := &Node{log: testkit.Log(t)}
	t.Cleanup(n.Close)
	return n.openRedis(t.Context(), url)
}

// wantRedis stores enough keys to reach every shard of a cluster.
func wantRedis(t *testing.T, client redis.UniversalClient, err error) {
	t.Helper()
	for i := 0; err == nil && i < 20; i++ {
		err = client.Eval(t.Context(), "return redis.call('INCR', KEYS[1])", []string{fmt.Sprint("k", i)}).Err()
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestRedisClusterIsFoundFromAnyURL(t *testing.T) {
	t.Parallel()
	shards := testkit.RedisCluster(t)
	seed := shards.Nodes[0]
	for _, url := range []string{shards.URL, seed.URL} {
		client, err := dialRedis(t, url)
		wantRedis(t, client, err)
	}
	seed.Kill()
	client, err := dialRedis(t, seed.URL)
	if err != nil {
		t.Fatal(err)
	}
	seed.Restart()
	testkit.Eventually(t, "the seed to serve", func() bool {
		return strings.Contains(seed.Client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
	})
	// A transaction comes first, so it is what must notice the cluster.
	for i := range 20 {
		if _, err := assignstore.NewLeases(client).Observe(t.Context(), assignstore.Holder{Group: fmt.Sprint(i)}); err != nil {
			t.Fatal(err)
		}
	}
	wantRedis(t, client, nil)
}

func TestRedisOverTLS(t *testing.T) {
	t.Parallel()
	cert, key := testkit.Certificate(t)
	addr := testkit.FreeAddr(t)
	testkit.RedisServer(t, "--tls-port", strings.TrimPrefix(addr, "127.0.0.1:"),
		"--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert)
	client, err := dialRedis(t, fmt.Sprintf("rediss://%s?tls_ca=%s&tls_cert=%s&tls_key=%s", addr, cert, cert, key))
	wantRedis(t, client, err)
	_, err = dialRedis(t, "rediss://"+addr)
	wantError(t, err, addr, "certificate")
}

func TestWrongSentinelSettingsAreRefused(t *testing.T) {
	t.Parallel()
	url := testkit.RedisSentinel(t).URL
	client, err := dialRedis(t, url)
	wantRedis(t, client, err)
	for right, cause := range map[string]string{"data-secret": "WRONGPASS", "sentinel-secret": "WRONGPASS", "weir": "no master"} {
		_, err := dialRedis(t, strings.Replace(url, right, "wrong", 1))
		wantError(t, err, cause)
	}
}
