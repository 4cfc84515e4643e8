package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A fixture is a folder of testdata that holds one deployment, as a release of that format version left it.
const (
	fixtureFolder = "data.tar.gz"
	fixtureBackup = "weir.backup"
	fixtureFacts  = "facts.json"
)

func fixtureDir(version int) string { return filepath.Join("testdata", fmt.Sprint("format-", version)) }

// facts is what a fixture holds. Every later release reads it, so a field may be added but never changed.
type facts struct {
	MasterKey string `json:"master_key"`
	Key       string `json:"key"` // the tenant's admin key
	// Answers are calls that change nothing, in the order in which they must be made.
	Answers []recordedAnswer `json:"answers"`
	// Records are by topic, a partition after another.
	Records map[string][]exactRecord `json:"records"`
	// LogGroup is the one upload to the topic "cls".
	LogGroup []byte `json:"log_group"`
	// Checkpoints are those of the group "billing" in the topic "orders", from partition 1 on.
	Checkpoints []int `json:"checkpoints"`
	// Lease and Cursor are of that group's consumer "worker", which was running, and had not committed the cursor.
	Lease  string `json:"lease"`
	Cursor string `json:"cursor"`
	// Delivered is where the cursor stands in partition 1.
	Delivered int `json:"delivered"`
}

type recordedAnswer struct {
	Path   string `json:"path"`
	Key    string `json:"key,omitempty"` // without one, the operator calls
	Status int    `json:"status"`
	Reply  any    `json:"reply"`
}

// exactRecord keeps a body as a string, so that saving it changes none of its bytes.
type exactRecord struct {
	position
	Time   int64  `json:"time"`
	Key    string `json:"key,omitempty"`
	JSON   string `json:"json,omitempty"`
	Text   string `json:"text,omitempty"`
	Binary []byte `json:"binary,omitempty"`
}

func exactly(records []record) (exact []exactRecord) {
	for _, r := range records {
		exact = append(exact, exactRecord{r.position, r.Time, r.Key, string(r.Body), r.Text, r.Base64})
	}
	return exact
}

// currentFormat is the version that the binary gives a new data folder.
func currentFormat(t *testing.T) int {
	t.Helper()
	var format struct{ Version int }
	text, err := os.ReadFile(filepath.Join(shared.data, "format.json"))
	must(t, err)
	must(t, json.Unmarshal(text, &format))
	if format.Version < 1 {
		t.Fatalf("format.json gives no version: %s", text)
	}
	return format.Version
}

func TestUpgrade(t *testing.T) {
	t.Parallel()
	current := currentFormat(t)
	if *writeFixtureFlag {
		writeFixture(t, fixtureDir(current))
	}
	for version := 1; version <= current; version++ {
		dir := fixtureDir(version)
		text, err := os.ReadFile(filepath.Join(dir, fixtureFacts))
		if err != nil {
			t.Fatalf("format version %d has no fixture: %v\nA new version's is written by: go test ./e2e -run '^TestUpgrade$' -upgrade.write", version, err)
		}
		var f facts
		must(t, json.Unmarshal(text, &f))

		t.Run(fmt.Sprintf("a data folder of format %d opens", version), func(t *testing.T) {
			t.Parallel()
			server := newProcess(t)
			unpackFolder(t, filepath.Join(dir, fixtureFolder), server.data)
			server.start()
			c := f.areAllThere(t, server)
			f.groupResumes(c)
			f.keysKeepTheirPartitions(c)
		})
		t.Run(fmt.Sprintf("a cursor of format %d commits", version), func(t *testing.T) {
			t.Parallel()
			server := newProcess(t)
			unpackFolder(t, filepath.Join(dir, fixtureFolder), server.data)
			server.start()
			c := f.tenant(t, server)
			worker := consumer{registration: registration{Lease: f.Lease}, client: c, group: "billing", name: "worker", cursor: f.Cursor}
			worker.tryFetch().refused(410, "lease_expired")
			equal(t, "the first partition's checkpoint", c.group("billing").Partitions[0].Committed, f.Delivered)
		})
		t.Run(fmt.Sprintf("a backup of format %d restores", version), func(t *testing.T) {
			t.Parallel()
			server := newProcess(t)
			server.env = []string{"WEIR_MASTER_KEY=" + f.MasterKey}
			server.start()
			mustAdminister(t, server, "restore", filepath.Join(dir, fixtureBackup))
			c := f.areAllThere(t, server)
			f.groupResumes(c)
			f.keysKeepTheirPartitions(c)
		})
	}
}

func (f facts) tenant(t *testing.T, server *process) *client {
	c := operator(t, server)
	c.internal, c.token, c.logset = false, f.Key, fixtureLogset
	return c
}

func (f facts) areAllThere(t *testing.T, server *process) *client {
	c := f.tenant(t, server)
	for _, a := range f.Answers {
		caller := operator(t, server)
		if a.Key != "" {
			caller = c.as(a.Key)
		}
		requireAll(t, a.Path, decode[any](caller.call("GET", a.Path, nil), a.Status), a.Reply)
	}
	for topic, want := range f.Records {
		equal(t, "the records of "+topic, exactly(c.stored(topic)), want)
	}
	pulled, _ := c.pull(c.topic("cls").ID, nil)
	equal(t, "the CLS upload", pulled, []string{string(f.LogGroup)})
	return c
}

// requireAll requires got to hold all of want. An object may have more, since replies may gain fields.
func requireAll(t *testing.T, where string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case object:
		fields, isObject := got.(object)
		equal(t, where+" is an object", isObject, true)
		for name, value := range want {
			requireAll(t, where+" ."+name, fields[name], value)
		}
	case []any:
		items, isList := got.([]any)
		equal(t, where+": a list, and its length", []any{isList, len(items)}, []any{true, len(want)})
		for i, item := range want {
			requireAll(t, fmt.Sprintf("%s[%d]", where, i), items[i], item)
		}
	default:
		equal(t, where, got, want)
	}
}

func (f facts) groupResumes(c *client) {
	want := slices.DeleteFunc(slices.Clone(f.Records["orders"]), func(r exactRecord) bool {
		return r.Offset < f.Checkpoints[r.Partition-1]
	})
	worker := c.join("billing", "worker", object{"topic_ids": "orders", "offset_start_time": "end"})
	equal(c.t, "resumed", worker.Resumed, true)
	var got []exactRecord
	eventually(c.t, "the group has caught up", func() bool {
		got = append(got, exactly(worker.drain())...)
		return c.group("billing").Lag == 0
	})
	slices.SortStableFunc(got, func(a, b exactRecord) int { return a.Partition - b.Partition })
	equal(c.t, "what the group read", got, want)
}

// keysKeepTheirPartitions writes again the records that were routed by each topic's last settings.
func (f facts) keysKeepTheirPartitions(c *client) {
	for _, topic := range []string{"orders", "clicks"} {
		var lines bytes.Buffer
		var want []span
		for _, p := range c.topic(topic).Partitions {
			s := span{Partition: p.Partition, FirstOffset: p.End}
			for _, r := range f.Records[topic] {
				if r.Partition == p.Partition && strings.Contains(r.JSON, lastRouting) {
					fmt.Fprintln(&lines, r.JSON)
					s.Count++
				}
			}
			if s.Count > 0 {
				want = append(want, s)
			}
		}
		got := decode[written](c.call("POST", "topics/"+topic+"/records?key_field=user", lines.Bytes(), ndjson), 200).Partitions
		slices.SortFunc(got, func(a, b span) int { return a.Partition - b.Partition })
		equal(c.t, "where the keys of "+topic+" went", got, want)
	}
}
