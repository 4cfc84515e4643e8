package e2e

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var limitRow = regexp.MustCompile("(?m)^\\| ([^|]+) \\| ([\\d,]*\\d)[^|]* \\| (\\d{3}) `(\\w+)` \\|$")

// The figures come from the page itself. Each is accepted, and one more is refused as the page says.
func TestLimitsAreThoseOfTheTable(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	const records = "topics/logs/records"
	filtered := func(query string) reply {
		return c.call("GET", "topics/logs/partitions/1/records?start_time=end&query="+url.QueryEscape(query), nil)
	}
	list := func(n int, format string) (items []string) {
		for i := range n {
			items = append(items, fmt.Sprintf(format, i))
		}
		return items
	}
	trials := map[string]func(n int) reply{
		"A record": func(n int) reply { return c.call("POST", records, strings.Repeat("a", n)) },
		"Nesting in a JSON record": func(n int) reply {
			return c.call("POST", records, strings.Repeat("[", n)+strings.Repeat("]", n), ndjson)
		},
		"A record's key": func(n int) reply {
			return c.call("POST", records+"?key_field=k", object{"k": strings.Repeat("k", n)})
		},
		"A write, decompressed and as UTF-8": func(n int) reply {
			return c.call("POST", records, gzipped(t, "1"+strings.Repeat(" ", n-1)), ndjson, "Content-Encoding: gzip")
		},
		"The body of any other call": func(n int) reply { return c.call("PATCH", "topics/logs", "{}"+strings.Repeat(" ", n-2)) },
		"A name":                     func(n int) reply { return c.call("POST", "topics", object{"name": strings.Repeat("n", n)}) },
		"A page of a list":           func(n int) reply { return c.call("GET", fmt.Sprint("topics?limit=", n), nil) },
		"A reply's records": func(n int) reply {
			return c.call("GET", fmt.Sprint("topics/logs/partitions/1/records?start_time=end&max_bytes=", n), nil)
		},
		"A filter": func(n int) reply { return filtered(`v("` + strings.Repeat("a", n-len(`v("")`)) + `")`) },
		"Nesting in a filter": func(n int) reply {
			return filtered(strings.Repeat("op_not(", n) + "True" + strings.Repeat(")", n))
		},
		"Writable partitions of a new topic": func(n int) reply {
			return c.call("POST", "topics", object{"name": fmt.Sprint("wide", n), "partitions": n})
		},
		"A heartbeat interval": func(n int) reply {
			return c.call("PUT", "groups/g/consumers/a", object{"topic_ids": "logs", "heartbeat_interval": n})
		},
		"Logsets, topics or groups that a key names": func(n int) reply {
			return c.call("POST", "/v1/keys", object{"scopes": []string{"view"}, "logsets": list(n, "logset-%d")})
		},
		"Address ranges of a tenant": func(n int) reply {
			return operator(t, shared).call("POST", "/v1/tenants", object{"name": fmt.Sprint(c.tenant, "-", n), "allowed_cidrs": list(n, "2001:db8:%x::/48")})
		},
		"The span of a usage call": func(n int) reply {
			const from = 1767225600
			return c.call("GET", fmt.Sprintf("/v1/usage?from=%d&to=%d", from, from+n*86400), nil)
		},
	}
	for _, row := range limitRow.FindAllStringSubmatch(readPage(t, "docs/limits.md"), -1) {
		try := trials[row[1]]
		if delete(trials, row[1]); try == nil {
			continue
		}
		most, err := strconv.Atoi(strings.ReplaceAll(row[2], ",", ""))
		must(t, err)
		status, err := strconv.Atoi(row[3])
		must(t, err)
		if r := try(most); r.err != nil || r.status >= 300 {
			t.Errorf("%s, at its limit: %s", row[1], r)
		}
		try(most+1).refused(status, row[4])
	}
	for name := range trials {
		t.Errorf("the table has no row for %q", name)
	}
}
