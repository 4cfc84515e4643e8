package e2e

import (
	"net/url"
	"testing"
)

func TestAFilterSelectsRecordsForFetchesAndReads(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	lines := []string{`{"status":200,"id":9007199254740992}`, `{"status":"500","id":9007199254740993}`, `{"status":404}`, `{}`}
	c.writeTo(1, lines)
	for group, test := range map[string]struct {
		query string
		want  []string
	}{
		"errors": {`log_keep(op_gt(v("status"), 400))`, lines[1:3]},
		"exact":  {`op_eq(v("id"), 9007199254740993)`, lines[1:2]},
		"drop":   {`log_drop(has_field("id"))`, lines[2:]},
	} {
		equal(t, group+": fetched", bodies(c.join(group, "A", object{"query": test.query}).drain()), test.want)
		read := c.read("logs", 1, "query="+url.QueryEscape(test.query))
		equal(t, group+": read", bodies(read.Records), test.want)
		equal(t, group+": next_offset", read.NextOffset, 5)
	}
	equal(t, "a match keeps its offset", c.read("logs", 1, "query="+url.QueryEscape(`op_eq(v("status"), 404)`)).Records[0].Offset, 3)
}

func TestLagReachesZeroWhenAFilterDropsEverything(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 3)
	c.write("logs", "key_field=n", numbered(1, 5000))
	a := c.join("g", "A", object{"query": `has_field("absent")`})
	equal(t, "lag before", c.group("g").Lag, 5000)
	eventually(t, "the lag is zero", func() bool {
		equal(t, "records", len(a.fetch().Records), 0)
		return c.group("g").Lag == 0
	})
}

func TestAMistakeInAFilterShowsAtOnce(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	const misspelt = `log_keep(str_exists(v("a"), "b"))`
	c.call("PUT", "groups/g/consumers/A", object{"topic_ids": "logs", "query": misspelt}).refused(400, "invalid_query", "line 1", "str_exist")
	c.call("GET", "groups/g", nil).refused(404, "not_found")
	c.call("GET", "topics/logs/partitions/1/records?query="+url.QueryEscape(misspelt), nil).refused(400, "invalid_query", "str_exist")

	c.join("g", "first", object{"query": `has_field("a")`})
	c.call("PUT", "groups/g/consumers/B", object{"query": `has_field("b")`}).refused(409, "conflict", "first", "query")
}
