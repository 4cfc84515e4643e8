package client_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

// groupPartWay makes the group "g", and moves it past 4 of 10 records.
func (w *world) groupPartWay() {
	w.t.Helper()
	w.write(1, 10)
	must(w.CreateGroup(w.ctx, client.GroupSettings{Name: "g", TopicIDs: client.TopicRefs{"logs"}, OffsetStartTime: client.Begin}))
	fifth := client.Position{PartitionRef: client.PartitionRef{Topic: "logs", Partition: 1}, Offset: 5}
	must(w.ResetGroup(w.ctx, "g", client.ResetRequest{Offsets: []client.Position{fifth}}))
}

func TestGroupHistoryEndsWithThePresent(t *testing.T) {
	w := newWorld(t, 1)
	w.groupPartWay()
	samples := must(w.GroupHistory(w.ctx, "g")).Samples
	now := samples[len(samples)-1]
	equal(t, "the last sample", now, client.GroupSample{Time: now.Time, Lag: 6, Written: 10, Committed: 4})
	equal(t, "its time follows the group's creation", now.Time >= must(w.Group(w.ctx, "g")).CreatedAt, true)
	equal(t, "a missing group", codeOf(w.GroupHistory(w.ctx, "absent")), client.NotFound)
}

func TestGroupsWithProgressMeasuresEveryPage(t *testing.T) {
	w := newWorld(t, 1)
	w.groupPartWay()
	must(w.CreateGroup(w.ctx, client.GroupSettings{Name: "h", TopicIDs: client.TopicRefs{"logs"}, OffsetStartTime: client.Begin}))
	inPagesOfOne := connect(t, w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if query := r.URL.Query(); strings.HasSuffix(r.URL.Path, "/groups") {
			query.Set("limit", "1")
			r.URL.RawQuery = query.Encode()
		}
		gateway.ServeHTTP(rw, r)
	}))
	lags := map[string]uint64{}
	for _, g := range must(inPagesOfOne.GroupsWithProgress(w.ctx)) {
		if g.Progress == nil {
			t.Fatalf("group %s has no progress", g.Name)
		}
		lags[g.Name] = g.Progress.Lag
	}
	equal(t, "the lags", lags, map[string]uint64{"g": 6, "h": 10})
	equal(t, "the progress in a plain list", must(w.Groups(w.ctx))[0].Progress, nil)
}
