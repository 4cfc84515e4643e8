package redisconn

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/testkit"
)

func dialRedis(t *testing.T, url string) (redis.UniversalClient, error) {
	t.Helper()
	options, err := config.ParseRedisURL(url)
	if err != nil {
		return nil, err
	}
	client, closeClient, err := Open(t.Context(), options, testkit.Log(t))
	if err == nil {
		t.Cleanup(closeClient)
	}
	return client, err
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("error = %v; want one with %q", err, word)
		}
	}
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
