package client_test

import (
	"fmt"
	"testing"

	"github.com/weir/weir/client"
)

func TestLogsetsAreListedAcrossPages(t *testing.T) {
	w := newWorld(t, 1)
	equal(t, "regions", len(must(w.Regions(w.ctx))), 2)
	for i := range 101 {
		must(w.CreateLogset(w.ctx, fmt.Sprint("set-", i)))
	}
	equal(t, "logsets", len(must(w.Logsets(w.ctx))), 102)
	renamed := must(w.RenameLogset(w.ctx, "set-0", "first"))
	equal(t, "its name", must(w.Logset(w.ctx, renamed.ID)).Name, "first")
	cfg := w.cfg
	cfg.LogsetID = renamed.ID
	must(connect(t, cfg).CreateTopic(w.ctx, client.TopicSettings{Name: "logs"}))
	equal(t, "deleting it with a topic", client.CodeOf(w.DeleteLogset(w.ctx, "first", false)), client.Conflict)
	check(t, w.DeleteLogset(w.ctx, "first", true))
	equal(t, "afterwards", codeOf(w.Logset(w.ctx, "first")), client.NotFound)
}

func TestTopicCalls(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 10)
	read := must(w.Read(w.ctx, "logs", 1, client.ReadRequest{Offset: 8, Wait: 0.5, MaxBytes: 1 << 20}))
	equal(t, "the first record read", string(read.Records[0].Body), `{"n":7}`)
	equal(t, "the next offset", read.NextOffset, 11)
	equal(t, "records from the end", len(must(w.Read(w.ctx, "logs", 1, client.ReadRequest{StartTime: client.End})).Records), 0)
	equal(t, "partitions after a split", len(must(w.Split(w.ctx, "logs", 1)).Partitions), 2)
	equal(t, "a merged one", must(w.Merge(w.ctx, "logs", 1)).Partitions[1].Status, client.ReadOnly)
	equal(t, "the added lane", must(w.SetCanary(w.ctx, "logs", client.CanarySettings{Add: 1})).Partitions[2].Lane, client.CanaryLane)
	w.writeWith(w.Client, "logs", client.ProducerConfig{Lane: client.CanaryLane}, 3)
	equal(t, "its end", must(w.EndCanary(w.ctx, "logs")).Partitions[2].End, 4)
	equal(t, "creating it again", codeOf(w.CreateTopic(w.ctx, client.TopicSettings{Name: "logs"})), client.AlreadyExists)
	for _, name := range []string{"", ".", ".."} {
		equal(t, "deleting "+name, client.CodeOf(w.DeleteTopic(w.ctx, name, true)), client.InvalidArgument)
	}
	if w.DeleteTopic(w.ctx, "logs?force=true", true) == nil {
		t.Error("a name was taken for a query")
	}
	check(t, w.DeleteTopic(w.ctx, "logs", false))
	equal(t, "topics", must(w.Topics(w.ctx)), []client.Topic{})
}

func TestGroupCalls(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 10)
	g := must(w.CreateGroup(w.ctx, client.GroupSettings{Name: "g", TopicIDs: client.TopicRefs{"logs"}, OffsetStartTime: client.Begin}))
	equal(t, "lag", g.Lag, 10)
	must(w.ChangeGroup(w.ctx, "g", client.GroupSettings{Strategy: "range"}))
	equal(t, "the strategy", must(w.Groups(w.ctx))[0].Strategy, "range")
	dial := must(w.DialTest(w.ctx, "g"))
	if !dial.OK || len(dial.Checks) != 1 || len(dial.Records) == 0 || string(dial.Records[0].Body) != `{"n":0}` {
		t.Errorf("the dial test gave %+v", dial)
	}
	equal(t, "a dry run", must(w.ResetGroup(w.ctx, "g", client.ResetRequest{To: client.End, DryRun: true})).Partitions[0].To, 11)
	equal(t, "consumers", len(must(w.GroupStatus(w.ctx, "g", 0)).Consumers), 0)
	check(t, w.DeleteGroup(w.ctx, "g", false))
	equal(t, "afterwards", codeOf(w.Group(w.ctx, "g")), client.NotFound)
}
