package e2e

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSIGTERMAnswersWaitingCallsAndTheGroupResumesAfterwards(t *testing.T) {
	t.Parallel()
	server := serve(t)
	c := onboard(t, server)
	c.createTopic("logs", 2)
	c.writeTo(1, numbered(1, 5))
	a, b := c.join("g", "A"), c.join("g", "B")
	equal(t, "records before the stop", bodies(a.drain()), numbered(1, 5))
	read := c.begin("GET", "topics/logs/partitions/2/records?wait=60", nil)
	fetch, heartbeat := a.park("/fetch"), b.park("/heartbeat")

	server.stop()

	equal(t, "records in the waiting fetch", len(decode[fetched](fetch(), 200).Records), 0)
	equal(t, "next_offset of the waiting read", decode[partitionRead](read(), 200).NextOffset, 1)
	equal(t, "partitions in the waiting heartbeat", numbers(decode[fetched](heartbeat(), 200).Partitions), []int{2})

	server.start()
	c.writeTo(1, numbered(6, 8))
	a.tryFetch().refused(410, "lease_expired")
	c.join("g", "B")
	a = c.join("g", "A")
	equal(t, "resumed", a.Resumed, true)
	equal(t, "records after the stop", bodies(a.drain()), numbered(6, 8))
}

func TestSecondServerOnOneDataFolderIsRefused(t *testing.T) {
	t.Parallel()
	first := serve(t)
	second := newProcess(t)
	second.data = first.data

	if said := second.refusesToStart(); !strings.Contains(said, first.data) {
		t.Errorf("the refusal does not name the folder: %s", said)
	}
	onboard(t, first).createTopic("logs", 1)
}

func TestLogIsJSONWithRequestIDsAndNoSecrets(t *testing.T) {
	t.Parallel()
	server := serve(t)
	c := onboard(t, server)
	_, keySecret, _ := strings.Cut(c.token, ":")
	basic := base64.StdEncoding.EncodeToString([]byte(c.token))
	c.createTopic("logs", 1)
	c.write("logs", "", []string{`{"password":"inside-a-record"}`})
	c.as("").call("GET", "topics", nil, "Authorization: Basic "+basic).is(200)
	c.as(keySecret).call("GET", "topics", nil).is(401)
	failed := c.as(c.token+"-mistyped").call("GET", "topics", nil).refused(401, "unauthenticated")
	a := c.join("g", "A")
	a.drain()
	a.leave()
	server.stop()

	secrets := map[string]string{"a key": keySecret, "a Basic header": basic, "a lease": a.Lease, "a record": "inside-a-record"}
	for _, name := range []string{"operator-token", "master-key"} {
		secrets[name] = server.secret(t, name)
		info, err := os.Stat(filepath.Join(server.data, name))
		must(t, err)
		equal(t, "the mode of "+name, info.Mode().Perm(), 0o600)
	}
	log := server.stderr.String()
	for name, secret := range secrets {
		if strings.Contains(log+server.stdout.String(), secret) {
			t.Errorf("the output gives away %s", name)
		}
	}
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a line of the log is not JSON: %s", line)
		}
	}
	if !strings.Contains(log, failed.RequestID) {
		t.Errorf("the log lacks the id of a failed request, %s", failed.RequestID)
	}
}
