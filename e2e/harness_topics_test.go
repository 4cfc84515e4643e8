package e2e

import (
	"fmt"
	"maps"
	"strings"
)

const ndjson = "Content-Type: application/x-ndjson"

// numbered returns the records from to to, both included. They are all recordSize bytes long.
func numbered(from, to int) []string {
	var lines []string
	for n := from; n <= to; n++ {
		lines = append(lines, fmt.Sprintf(`{"n":"%06d"}`, n))
	}
	return lines
}

const recordSize = len(`{"n":"000000"}`)

// merged lays settings over defaults.
func merged(defaults object, settings ...object) object {
	for _, s := range settings {
		maps.Copy(defaults, s)
	}
	return defaults
}

func (c *client) createTopic(name string, partitions int, settings ...object) topic {
	c.t.Helper()
	return decode[topic](c.call("POST", "topics", merged(object{"name": name, "partitions": partitions}, settings...)), 201)
}

func (c *client) topic(name string) topic {
	c.t.Helper()
	return decode[topic](c.call("GET", "topics/"+name, nil), 200)
}

// write sends JSON lines, with a query such as "key=k".
func (c *client) write(topic, query string, lines []string, headers ...string) written {
	c.t.Helper()
	path := "topics/" + topic + "/records?" + query
	w := decode[written](c.call("POST", path, strings.Join(lines, "\n"), append(headers, ndjson)...), 200)
	equal(c.t, "records written", w.Count, len(lines))
	return w
}

// writeEnvelopes writes to the topic "logs".
func (c *client) writeEnvelopes(query string, envelopes ...string) {
	c.t.Helper()
	c.call("POST", "topics/logs/records?"+query, strings.Join(envelopes, "\n"), "Content-Type: application/vnd.weir.records+json").is(200)
}

// writeTo writes to one partition of the topic "logs".
func (c *client) writeTo(partition int, lines []string) {
	c.t.Helper()
	c.write("logs", fmt.Sprint("partition=", partition), lines)
}

func (c *client) read(topic string, partition int, query string) partitionRead {
	c.t.Helper()
	return decode[partitionRead](c.call("GET", fmt.Sprintf("topics/%s/partitions/%d/records?%s", topic, partition, query), nil), 200)
}

// stored returns all of a topic's records, a partition after another.
func (c *client) stored(topic string) []record {
	c.t.Helper()
	var all []record
	for _, p := range c.topic(topic).Partitions {
		for next := p.Start; next < p.End; {
			page := c.read(topic, p.Partition, fmt.Sprint("offset=", next))
			if len(page.Records) == 0 {
				c.t.Fatalf("partition %d ends at %d, but has nothing at %d", p.Partition, p.End, next)
			}
			all, next = append(all, page.Records...), page.NextOffset
		}
	}
	return all
}
