package cls

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/filter"
	"github.com/weir/weir/internal/record"
)

func TestALogThatIsLargerAsJSONCostsNoOther(t *testing.T) {
	value := strings.Repeat(`"`, record.MaxBody)
	var group []byte
	for _, v := range []string{"before", value, "after"} {
		group = appendBytes(group, groupLog, appendPair(nil, logContent, "k", v))
	}
	groups, err := throughStore(t, appendBytes(nil, listGroup, group))
	var joined strings.Builder
	for _, g := range groups {
		for _, log := range g.Logs {
			joined.WriteString(log.Contents[0].Value)
		}
	}
	if err != nil || joined.String() != `before{"k":"`+strings.Repeat(`\"`, record.MaxBody)+`"}after` {
		t.Errorf("pulled %d bytes: %v", joined.Len(), err)
	}
}

func TestALogMeansTheSameToFiltersAndToJSONReaders(t *testing.T) {
	pieces := []string{"a", "a#2", "#2", ".", "\xff", "\xfe", "\ufffd", "\xed\xa0\x80", `\ud800`, `"`, "\x00", ""}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string { return pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))] }
	for range 500 {
		var log []byte
		count := random.IntN(60)
		for range count {
			log = appendPair(log, logContent, text(), text())
		}
		var d decoder
		d.log(log)
		var object map[string]string
		if err := json.Unmarshal(d.record.Body, &object); err != nil || len(object) != count {
			t.Fatalf("%s has %d of %d members: %v", d.record.Body, len(object), count, err)
		}
		for name, want := range object {
			if got := filter.Key(d.record.Body, name); string(got) != want {
				t.Fatalf("in %s, a filter reads %q as %q", d.record.Body, name, got)
			}
		}
	}
}

func TestARateHasACodeThatClientsRetry(t *testing.T) {
	refusal := api.Errorf(api.RateLimited, "slow down")
	for path, want := range map[string]string{cloudPath: `"RequestLimitExceeded"`, uploadPath: `"SpeedQuotaExceed"`} {
		reply := Refusal(httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, nil), "id", refusal, refusal)
		if !strings.Contains(string(reply.Body), want) {
			t.Errorf("%s: %s", path, reply.Body)
		}
	}
}
