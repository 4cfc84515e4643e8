package config

import (
	"fmt"
	"strings"
	"testing"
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
		o, err := ParseRedisURL(url)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %s:%s %sdb%d %t", strings.Join(o.Addrs, ","), o.Username, o.Password, o.MasterName, o.DB, o.IsClusterMode)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %q, want %q and no password", url, got, want)
		}
	}
}
