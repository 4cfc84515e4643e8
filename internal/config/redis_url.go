package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// No error here quotes the URL, any part of which may be a part of its password.
var (
	errRedisURL = errors.New("give a URL such as redis://[[USER]:PASSWORD@]HOST:PORT[/DB], redis+cluster://HOST:PORT,HOST:PORT or " +
		"redis+sentinel://HOST:PORT,HOST:PORT/MASTER[/DB], with rediss for TLS, and special characters of the password percent-encoded")
	errRedisQuery = errors.New("the URL's query may hold tls_ca, tls_cert, tls_key and tls_server_name with rediss, " +
		"and sentinel_user and sentinel_password with +sentinel")
)

func checkRedisURL(text string) error {
	if text == "" {
		return nil
	}
	_, err := ParseRedisURL(text)
	return err
}

// ParseRedisURL reads a Redis URL. The options have a MasterName for Sentinel, and IsClusterMode for Cluster.
//
// go-redis's parsers would not do: they take neither a list of hosts, nor +cluster and +sentinel, nor the tls_ options,
// and their errors quote the URL.
func ParseRedisURL(text string) (*redis.UniversalOptions, error) {
	u, hosts, err := parseURLWithHosts(text)
	if err != nil {
		return nil, err
	}
	scheme, kind, _ := strings.Cut(u.Scheme, "+")
	if scheme != "redis" && scheme != "rediss" || !slices.Contains([]string{"", "sentinel", "cluster"}, kind) {
		return nil, errRedisURL
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errRedisURL
	}
	take := func(name string) string {
		defer query.Del(name)
		return query.Get(name)
	}

	o := &redis.UniversalOptions{Username: u.User.Username(), IsClusterMode: kind == "cluster" || kind == "" && len(hosts) > 1}
	o.Password, _ = u.User.Password()
	db, defaultPort := strings.Trim(u.Path, "/"), "6379"
	if kind == "sentinel" {
		o.MasterName, db, _ = strings.Cut(db, "/")
		if o.MasterName == "" {
			return nil, errors.New("name the master that the Sentinels watch: redis+sentinel://HOST:PORT,HOST:PORT/MASTER")
		}
		o.SentinelUsername, o.SentinelPassword = take("sentinel_user"), take("sentinel_password")
		defaultPort = "26379"
	}
	o.DB, err = strconv.Atoi(cmp.Or(db, "0"))
	if err != nil || o.DB < 0 {
		return nil, errRedisURL
	}
	if o.IsClusterMode && o.DB != 0 {
		return nil, errors.New("a Redis Cluster has only database 0")
	}
	for _, host := range hosts {
		h, err := url.Parse("//" + strings.TrimSpace(host))
		if err != nil || h.Hostname() == "" {
			return nil, errRedisURL
		}
		addr := net.JoinHostPort(h.Hostname(), cmp.Or(h.Port(), defaultPort))
		if checkAddr(addr) != nil {
			return nil, errRedisURL
		}
		o.Addrs = append(o.Addrs, addr)
	}
	if scheme == "rediss" {
		o.TLSConfig, err = PeerTLS(take("tls_ca"), take("tls_cert"), take("tls_key"))
		if err != nil {
			return nil, err
		}
		o.TLSConfig = cmp.Or(o.TLSConfig, &tls.Config{MinVersion: tls.VersionTLS12})
		o.TLSConfig.ServerName = take("tls_server_name") // If empty, each server is checked against its own address.
	}
	if len(query) > 0 {
		return nil, errRedisQuery
	}
	return o, nil
}

// parseURLWithHosts takes the list of hosts out of a URL, since net/url allows only one, and parses the rest.
func parseURLWithHosts(text string) (*url.URL, []string, error) {
	scheme, rest, found := strings.Cut(text, "://")
	if !found {
		return nil, nil, errRedisURL
	}
	end := strings.IndexAny(rest+"/", "/?#")
	start := strings.LastIndex(rest[:end], "@") + 1
	u, err := url.Parse(scheme + "://" + rest[:start] + "hosts" + rest[end:])
	if err != nil || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return nil, nil, errRedisURL
	}
	return u, strings.Split(rest[start:end], ","), nil
}
