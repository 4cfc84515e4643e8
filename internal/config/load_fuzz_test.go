package config

import (
	"net"
	"reflect"
	"strconv"
	"testing"
)

// FuzzFile: a file that is taken has prices that can be used, and gives the same settings when an editor puts a mark before it.
func FuzzFile(f *testing.F) {
	f.Add("regions: [west, east]\nflush_after: 10m\ntrusted-proxies: 10.0.0.0/8\nkafka-public: 127.0.0.1:9092\n")
	f.Add("plans:\n  pro:\n    currency: EUR\n    prices: {write_bytes: 0.10}\n    quotas: {partitions: 64}\n")
	f.Add("other-regions:\n  far: &a {public-endpoint: 'https://far.example.com/'}\n  away: *a\ndata: d\n")
	f.Add(`{"data": true, "region-settings": {"local": [1]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		cfg, err := load(t, "# settings\n"+text, nil)
		if err != nil {
			return
		}
		if _, err := cfg.PriceList(); err != nil {
			t.Fatal(err)
		}
		if marked, err := load(t, "\ufeff# settings\n"+text, nil); err != nil || !reflect.DeepEqual(marked, cfg) {
			t.Fatalf("with a mark it gives %+v, %v; want %+v", marked, err, cfg)
		}
	})
}

// FuzzEndpoint: an endpoint that is taken has a host and a port, and is read the same when they are joined again.
func FuzzEndpoint(f *testing.F) {
	for _, seed := range []string{"kafka.example.com:9093", "[::1]:09092", ":1", "a:65536", "tcp://a:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		host, port, err := SplitEndpoint(text)
		if err != nil {
			return
		}
		sameHost, samePort, err := SplitEndpoint(net.JoinHostPort(host, strconv.Itoa(int(port))))
		if err != nil || host == "" || port < 1 || sameHost != host || samePort != port {
			t.Fatalf("%q and %d came back as %q and %d, %v", host, port, sameHost, samePort, err)
		}
	})
}
