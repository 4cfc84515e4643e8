package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func TestEverySDKPassesTheSameScenarios(t *testing.T) {
	t.Parallel()
	onSharedServer := map[string]func(*scene){
		"a join": sdkJoin, "a slow handler": sdkSlowHandler, "a lost lease": sdkLostLease, "dropped replies": sdkDroppedReplies,
		"a reset": sdkReset, "a failing record": sdkFailingRecord, "a time window": sdkTimeWindow, "a quota": sdkQuota,
		"a job that is killed": sdkKilledJob, "another region's endpoint": sdkWrongRegion,
	}
	for language, find := range drivers {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			driver := find(t)
			for name, scenario := range onSharedServer {
				t.Run(name, func(t *testing.T) { scenario(newScene(newTenant(t), driver)) })
			}
			t.Run("a restart of the gateway", func(t *testing.T) {
				t.Parallel()
				sdkGatewayRestart(newScene(onboard(t, serve(t, "--public", fixedAddress(t))), driver))
			})
		})
	}
}

func TestConsumersInEveryLanguageShareAGroup(t *testing.T) {
	var commands [][]string
	for _, find := range drivers {
		commands = append(commands, find(t))
	}
	joinAndLeave(newScene(newTenant(t), nil), commands...)
}

func sdkJoin(s *scene) { joinAndLeave(s, s.driver, s.driver) }

// joinAndLeave writes all the while.
func joinAndLeave(s *scene, commands ...[]string) {
	s.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "offset_start_time": "begin"}).is(201)
	written := 0
	writeUntilShared := func(count int) {
		eventually(s.t, fmt.Sprint(count, " consumers share the group"), func() bool {
			written += len(s.spread(written+1, written+8))
			return s.sharers("g") == count
		})
	}
	var runs []*sdkRun
	for _, s.driver = range commands {
		runs = append(runs, s.start("consume"))
		writeUntilShared(len(runs))
	}
	for ; len(runs) > 1; runs = runs[1:] {
		runs[0].signal(syscall.SIGTERM)
		writeUntilShared(len(runs) - 1)
		runs[0].awaitSuccess()
	}
	s.seen.await(s.t, numbered(1, written))
	runs[0].stop()
	s.wantNoRepeats()
	equal(s.t, "consumers left", len(s.group("g").Consumers), 0)
	equal(s.t, "lag", s.group("g").Lag, 0)
}

func sdkSlowHandler(s *scene) {
	const heartbeat = 2 * time.Second
	s.writeTo(1, []string{`"slow"`})
	run := s.start("consume", object{"heartbeat_interval": heartbeat.Seconds()})
	s.seen.await(s.t, []string{`"slow"`})
	staySilent(time.Now(), 2*heartbeat+heartbeat/4)
	type answer struct{ Answered bool }
	status := decode[struct{ Consumers []answer }](s.call("GET", "groups/g/status?timeout=30", nil), 200)
	equal(s.t, "the status, after more than a lease", status.Consumers, []answer{{true}})
	equal(s.t, "lag while the handler works", s.group("g").Lag, 1)
	must(s.t, os.WriteFile(run.file+".go", nil, 0o600))
	s.seen.await(s.t, s.spread(1, 20))
	s.wantNoRepeats()
}

func sdkLostLease(s *scene) {
	run := s.start("consume", object{"heartbeat_interval": 0.5})
	s.seen.await(s.t, s.spread(1, 20))
	run.signal(syscall.SIGSTOP)
	eventually(s.t, "the lease has expired", func() bool { return len(s.group("g").Consumers) == 0 })
	later := s.spread(21, 40)
	run.signal(syscall.SIGCONT)
	s.seen.await(s.t, later)
	run.stop()
}

// texts returns a topic's text records, sorted.
func (s *scene) texts(topic string) (texts []string) {
	for _, r := range s.stored(topic) {
		texts = append(texts, r.Text+string(r.Body))
	}
	slices.Sort(texts)
	return texts
}

func sdkDroppedReplies(s *scene) {
	s.createTopic("out", 1)
	s.throughProxy(everyOther()) //nolint:bodyclose // The proxy closes them.
	producer := s.start("produce")
	_, err := io.WriteString(producer.stdin, strings.Join(numbered(1, 8), "\n"))
	must(s.t, err)
	must(s.t, producer.stdin.Close())
	producer.awaitSuccess()
	equal(s.t, "the records written", s.texts("logs"), numbered(1, 8))

	untilNow := object{"offset_end_time": boundary(), "max_records": 2}
	s.start("copy", untilNow, object{"consumer_group_name": "copy"}).awaitSuccess()
	equal(s.t, "the records copied", s.texts("out"), numbered(1, 8))
	s.start("consume", untilNow).awaitSuccess()
	s.seen.await(s.t, numbered(1, 8))
	s.wantNoRepeats()
}

func sdkGatewayRestart(s *scene) {
	run := s.start("consume")
	s.seen.await(s.t, s.spread(1, 20))
	s.gateways[0].crash()
	s.seen.await(s.t, s.spread(21, 40))
	run.stop()
	s.wantNoRepeats()
}

func sdkReset(s *scene) {
	s.start("consume")
	s.seen.await(s.t, s.spread(1, 20))
	eventually(s.t, "all is committed", func() bool { return s.group("g").Lag == 0 })
	s.call("POST", "groups/g/reset", object{"to": "begin"}).is(200)
	eventually(s.t, "each record has come again", func() bool {
		_, repeats := s.seen.count()
		return repeats == 20
	})
}

func sdkFailingRecord(s *scene) {
	s.createTopic("dead", 1)
	s.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "offset_start_time": "begin", "dead_letter": object{"topic": "dead"}}).is(201)
	s.writeTo(1, slices.Concat(numbered(1, 5), []string{`"bad"`}, numbered(6, 10)))
	s.writeTo(2, numbered(11, 15))
	s.start("consume", object{"offset_end_time": boundary(), "max_tries": 2}).awaitSuccess()
	s.seen.await(s.t, numbered(1, 15))
	s.wantNoRepeats()
	equal(s.t, "the dead letters", s.texts("dead"), []string{`"bad"`})
}

func sdkTimeWindow(s *scene) {
	s.spread(1, 10)
	start := boundary()
	within := s.spread(11, 20)
	end := boundary()
	s.spread(21, 30)
	s.start("consume", object{"offset_start_time": start, "offset_end_time": end}).awaitSuccess()
	s.seen.await(s.t, within)
	distinct, _ := s.seen.count()
	equal(s.t, "records handled", distinct, len(within))
}

func sdkQuota(s *scene) {
	all := s.spread(1, 12)
	operator(s.t, shared).call("PATCH", "/v1/tenants/"+s.tenant, object{"quotas": object{"requests_per_second": 3}}).is(200)
	var refused atomic.Int64
	s.throughProxy(func(reply *http.Response) bool {
		if reply.StatusCode == http.StatusTooManyRequests {
			refused.Add(1)
		}
		return false
	})
	began := time.Now()
	s.start("consume", object{"max_records": 1})
	s.seen.await(s.t, all)
	s.wantNoRepeats()
	if seconds := int64(time.Since(began).Seconds()); refused.Load() > seconds+1 {
		s.t.Errorf("%d calls were refused in %d seconds, though each was told to wait for one", refused.Load(), seconds)
	}
}

func sdkKilledJob(s *scene) {
	s.createTopic("out", 1)
	all := s.spread(1, 300)
	settings := object{"consumer_name": "job", "max_records": 5, "offset_end_time": boundary()}
	for range 3 {
		before := s.topic("out").Partitions[0].End
		run := s.start("copy", settings)
		eventually(s.t, "the job has copied more", func() bool { return s.topic("out").Partitions[0].End > min(before, len(all)) })
		run.kill()
	}
	s.start("copy", settings).awaitSuccess()
	equal(s.t, "the records copied", s.texts("out"), all)
}

func sdkWrongRegion(s *scene) {
	home := s.endpoint
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusMisdirectedRequest)
		fmt.Fprintf(w, `{"error":{"code":"wrong_region","message":"it is not here","endpoint":%q}}`, home)
	}))
	defer elsewhere.Close()
	s.endpoint = elsewhere.URL
	s.start("consume", object{"region": "local"})
	s.seen.await(s.t, s.spread(1, 4))
}
