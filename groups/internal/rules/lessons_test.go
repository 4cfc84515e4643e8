package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
)

// A lesson is a script of verbs (verbs_test.go), each perhaps followed by "->" and the answer that it must get.
func TestLessons(t *testing.T) {
	paths, err := filepath.Glob("testdata/lessons/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no lessons: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			w := newWorld(realRules())
			for i, line := range strings.Split(string(text), "\n") {
				if line == "" || line[0] == '#' {
					continue
				}
				command, want, checked := strings.Cut(line, "->")
				if got := w.do(strings.TrimSpace(command)); w.breach != "" || checked && got != strings.TrimSpace(want) {
					t.Fatalf("%s:%d: %s\ngot %s\n%s", path, i+1, line, got, w.breach)
				}
			}
		})
	}
}

func TestConsumersThatShareCheckpointsShareAnEndTime(t *testing.T) {
	w := newWorld(realRules())
	w.do("join A")
	ending := groupstate.Member{Lease: "new", Timeout: worldLease, EndTime: 5}
	if _, err := Apply(w.input(), join("B", ending)); api.CodeOf(err) != api.Conflict || !strings.Contains(err.Error(), `"A"`) {
		t.Errorf("got %v, want a conflict that names A", err)
	}
	if _, err := Apply(w.input(), join("A", ending)); err != nil {
		t.Errorf("a consumer clashed with the one that it replaces: %v", err)
	}
	w.settings.AllowMixed = true
	if _, err := Apply(w.input(), join("B", ending)); err != nil {
		t.Errorf("with allow_mixed_settings: %v", err)
	}
}

func TestRegistrationThatIsAppliedTwiceDoesNotReplaceItself(t *testing.T) {
	w := newWorld(realRules())
	w.do("join A")
	again := Registration{Name: "A", Member: w.redis.Members["A"]}
	result, err := Apply(w.input(), again.Apply)
	if err != nil || len(result.State.Replaced) != 0 {
		t.Errorf("got %v, and the replaced leases %q", err, result.State.Replaced)
	}
}

func TestDrainTimeout(t *testing.T) {
	for _, c := range []struct{ setting, heartbeat, want time.Duration }{
		{0, time.Second, 30 * time.Second}, {0, 20 * time.Second, time.Minute}, {time.Second, time.Minute, time.Second},
	} {
		tr := step{Input: Input{Settings: &Settings{DrainTimeout: c.setting}}}
		if got := tr.drainTimeout(groupstate.Member{Timeout: 2 * c.heartbeat}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestOnlyTheLatestReplacedLeasesAreRemembered(t *testing.T) {
	w := newWorld(realRules())
	for range maxReplaced + 10 {
		w.do("join A")
	}
	if got := fmt.Sprint(len(w.redis.Replaced), " ", w.do("heartbeat A'")); got != fmt.Sprint(maxReplaced, " consumer_replaced") {
		t.Errorf("got %s", got)
	}
}
