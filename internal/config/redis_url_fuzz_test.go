package config

import (
	"net/url"
	"strings"
	"testing"
)

// FuzzRedisURL: any password survives when it is percent-encoded, and when it is not, no message shows it.
func FuzzRedisURL(f *testing.F) {
	f.Add("p@ss/w?rd#%", "a:1,b:2/0")
	f.Add("", "[::1]/3?x=y")
	f.Fuzz(func(t *testing.T, password, rest string) {
		const mark = "hunter2"
		if strings.Contains(rest, mark) {
			return
		}
		for _, scheme := range []string{"redis", "redis+cluster", "redis+sentinel"} {
			path := map[string]string{"redis+sentinel": "/master"}[scheme]
			target, err := ParseRedisURL(scheme + "://" + url.UserPassword("user", password).String() + "@a:1,b" + path)
			if err != nil || target.Password != password || len(target.Addrs) != 2 {
				t.Fatalf("%s: got %+v, %v", scheme, target, err)
			}
			target, err = ParseRedisURL(scheme + "://:" + mark + password + mark + "@" + rest)
			if err != nil && strings.Contains(err.Error(), mark) || err == nil && strings.Contains(strings.Join(target.Addrs, ","), mark) {
				t.Fatalf("%s: the password shows in %+v, %v", scheme, target, err)
			}
		}
	})
}
