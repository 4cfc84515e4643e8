package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	limits "github.com/weir/weir/internal/record"
)

// markedRecord is a record less its place and key.
type markedRecord struct {
	Body    any
	Text    string
	Base64  []byte
	Headers []markedHeader
}

type markedHeader struct{ Name, Value string }

func (f *follower) marked(topic string) (all []markedRecord) {
	for _, p := range f.topic(topic).Partitions {
		for next := p.Start; next < p.End; {
			path := fmt.Sprintf("topics/%s/partitions/%d/records?offset=%d", topic, p.Partition, next)
			page := decode[struct{ Records []markedRecord }](f.call("GET", path, nil), 200).Records
			all, next = append(all, page...), next+len(page)
		}
	}
	return all
}

func TestTheSameBytesGiveTheSameRecordsByEveryWayIn(t *testing.T) {
	text := "\ufeff{\"n\":1}\r\n\npanic: oops\n{\"ratio\":nan}\n\x00\x00\x00\x00\n\"caf\xe9\"\n" +
		`{"long":"` + strings.Repeat("x", 1_200_000) + "\"}\n  {\"n\":2}\n"
	f := newFollower(t, newTenant(t))
	for _, topic := range []string{"file", "pipe", "request"} {
		f.createTopic(topic, 1)
	}
	f.start("app.ndjson")
	f.awaitSaid("no such file yet")
	f.add("app.ndjson", text)
	must(t, f.command("file", "app.ndjson", "--invalid", "keep").Run())
	pipe := f.command("pipe", "--format", "ndjson", "--invalid", "keep")
	pipe.Stdin = strings.NewReader(text)
	must(t, pipe.Run())
	f.call("POST", "topics/request/records?invalid=keep", text, "Content-Type: application/x-ndjson").is(200)
	f.awaitCount(8)
	equal(t, "the file's header", f.marked("logs")[0].Headers, []markedHeader{{"weir-file", f.path("app.ndjson")}})

	// Only a shipper names the file, and the command line words a cause in its own way.
	summary := func(topic string) (records []string) {
		for _, r := range f.marked(topic) {
			line := fmt.Sprintf("%v %d %.40q %q", r.Body, len(r.Text), r.Text, r.Base64)
			for _, h := range r.Headers {
				line += map[string]string{"weir-invalid": " invalid", "weir-part": " part " + h.Value}[h.Name]
			}
			records = append(records, line)
		}
		return records
	}
	for _, topic := range []string{"logs", "pipe", "request"} {
		equal(t, "the records of "+topic, summary(topic), summary("file"))
	}
}

func TestFollowerJoinsAStackTraceAcrossARestart(t *testing.T) {
	f := newFollower(t, newTenant(t))
	f.lines = []string{"started", "Exception: oops\n\tat a\n\tat b\n\tat c", "Again\n\tat d"}
	f.add("app.log", strings.Join(f.lines[:2], "\n")+"\n")
	f.start("app.log", "--multiline-start", `^\S`)
	f.awaitCount(1)
	f.kill()
	f.add("app.log", f.lines[2]+"\n")
	f.start("app.log", "--multiline-start", `^\S`)
	f.expectLines()
}

func TestFollowerTakesMoreFilesThanDescriptorsThoughAllBeginAlike(t *testing.T) {
	f := newFollower(t, newTenant(t))
	f.shell = "ulimit -n 40"
	f.start("*.log")
	var want []string
	for round := range 2 {
		for n := range 100 {
			want = append(want, []string{"started", fmt.Sprint("file ", n)}[round])
			f.add(fmt.Sprint(n, ".log"), want[len(want)-1]+"\n")
		}
		f.awaitCount(len(want))
	}
	slices.Sort(want)
	equal(t, "the records", sorted(f.texts()), want)
}

func TestTheWorkingFoldersNameIsNoPattern(t *testing.T) {
	f := newFollower(t, newTenant(t))
	f.dir = f.path(`app [old] \ [*?`)
	must(t, os.MkdirAll(f.path("web"), 0o700))
	f.add("web/app.log", f.next(3))
	f.start("*/*.log")
	f.expectLines()
}

func TestAPatternForFoldersFollowsAWorkingFolderThatIsALink(t *testing.T) {
	f := newFollower(t, newTenant(t))
	release := func(name string) {
		must(t, os.MkdirAll(f.path(name+"/web"), 0o700))
		f.add(name+"/web/"+name+".log", f.next(3))
		must(t, os.Symlink(name, f.path("next")))
		f.rename("next", "current")
	}
	release("first")
	f.shell = "cd current"
	f.start("*/*.log")
	f.expectLines()
	release("second")
	f.awaitCount(len(f.lines))
	equal(t, "the records", sorted(f.texts()), sorted(f.lines))
}

func TestAStateFolderServesOneFollowerAndOneTopic(t *testing.T) {
	f := newFollower(t, newTenant(t))
	f.add("app.log", f.next(1))
	f.start("app.log")
	f.expectLines()
	refused := func(topic, cause string) {
		if err := f.command(topic, "app.log", "--follow", "--state", f.state).Run(); err == nil {
			t.Fatalf("want a refusal: %s", cause)
		}
		f.awaitSaid(cause)
	}
	refused("logs", "another follower is using")
	f.stop()
	refused("other", `keeps the place for topic "logs"`)
}

func TestAKeyFieldThatIsTooLongIsKeptWithItsNeighbours(t *testing.T) {
	f := newFollower(t, newTenant(t))
	f.createTopic("file", 1)
	f.add("app.ndjson", `{"id":"a"}`+"\n"+`{"id":"`+strings.Repeat("x", limits.MaxKey+1)+`"}`+"\n"+`{"id":"b"}`+"\n")
	must(t, f.command("file", "app.ndjson", "--key-field", "id", "--invalid", "keep").Run())
	f.start("app.ndjson", "--key-field", "id")
	f.awaitCount(3)
	for _, topic := range []string{"file", "logs"} {
		records, invalid := f.marked(topic), 0
		for _, r := range records {
			if slices.ContainsFunc(r.Headers, func(h markedHeader) bool { return h.Name == "weir-invalid" }) {
				invalid++
			}
		}
		equal(t, "the records, and the invalid ones, of "+topic, []int{len(records), invalid}, []int{3, 1})
	}
}

func TestFollowerKeepsHeadersThatLeaveNoRoomForItsOwn(t *testing.T) {
	f := newFollower(t, newTenant(t))
	value := strings.Repeat("v", limits.MaxHeaderBytes-20)
	f.add("app.log", `{"key":"k","headers":[{"name":"h","value":"`+value+`"}],"text":"hello"}`+"\n")
	f.start("app.log", "--format", "records")
	f.awaitCount(2)
	records := f.marked("logs")
	equal(t, "the header is kept", strings.Contains(records[0].Text+string(records[0].Base64), value), true)
	equal(t, "the body", records[1].Text, "hello")
}
