package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testkit"
)

func TestFollowerStoresEachLineOnceThroughRotationsKillsAndOutages(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			followThroughFaults(t, seed, func(f *follower, byCopy, compress bool) {
				f.rotate(byCopy)
				if compress {
					f.compress("app.log.1")
				}
			})
		})
	}
}

func TestFollowerKeepsUpWithLogrotate(t *testing.T) {
	logrotate, dir := testkit.Program(t, "logrotate"), t.TempDir()
	followThroughFaults(t, 7, func(f *follower, byCopy, _ bool) {
		how := "create"
		if byCopy {
			how = "copytruncate"
		}
		must(t, os.WriteFile(dir+"/conf", fmt.Appendf(nil, "%q {\nrotate 99\ncompress\n%s\n}\n", f.path("app.log"), how), 0o600))
		if out, err := exec.Command(logrotate, "--force", "--state", dir+"/status", dir+"/conf").CombinedOutput(); err != nil {
			t.Fatalf("logrotate: %v\n%s", err, out)
		}
	})
}

func followThroughFaults(t *testing.T, seed uint64, rotate func(f *follower, byCopy, compress bool)) {
	random, server := rand.New(rand.NewPCG(seed, 18)), serve(t, "--public", fixedAddress(t))
	f := newFollower(t, onboard(t, server))
	f.start("*.log")
	for step := range 60 {
		f.add("app.log", f.next(1+random.IntN(400)))
		switch fault := random.IntN(6); {
		case step%30 == 10:
			server.kill()
		case step%30 == 20:
			server.start()
		case fault < 2:
			rotate(f, fault == 0, random.IntN(2) == 0)
		case fault == 2 && f.cmd != nil:
			// A batch with no answer is the case that matters.
			if server.running() {
				eventually(t, "a batch is on its way, or was", func() bool {
					state, err := os.ReadFile(f.state + "/state.json")
					return err != nil || strings.Contains(string(state), `"Pending"`) || len(f.texts()) >= len(f.lines)
				})
			}
			f.kill()
		case f.cmd == nil:
			f.start("*.log")
		case fault == 3 && server.running():
			f.awaitCount(len(f.lines))
		}
	}
	if f.cmd == nil {
		f.start("*.log")
	}
	f.expectLines()
	f.stop()
	f.start("*.log")
	f.add("app.log", f.next(1))
	f.expectLines()
}

func TestFollowerSettlesABatchThatWasStoredAfterItWasKilled(t *testing.T) {
	server := serve(t)
	f := newFollower(t, onboard(t, server))
	f.add("app.log", f.next(10))
	f.start("app.log")
	f.expectLines()
	server.pause()
	f.add("app.log", f.next(10))
	eventually(t, "the second batch is on its way", func() bool {
		state, err := os.ReadFile(f.state + "/state.json")
		return err == nil && strings.Contains(string(state), `"sequence":2`)
	})
	f.kill()
	server.resume()
	f.add("app.log", f.next(10))
	f.start("app.log")
	f.expectLines()
}

func TestFollowerWithNoStateSendsAllFilesThatRotateInAnOutage(t *testing.T) {
	server := serve(t, "--public", fixedAddress(t))
	f := newFollower(t, onboard(t, server))
	f.add("app.log", f.next(1))
	f.startStateless("app.log", "--partition", "1")
	f.expectLines()
	server.kill()
	for range 4 {
		f.add("app.log", f.next(32_000))
		f.rotate(false)
	}
	server.start()
	f.expectLines()
	f.stop()
}

func TestFollowerSurvivesWhatHappensToFiles(t *testing.T) {
	for name, happen := range map[string]func(f *follower){
		"a write to the renamed file": func(f *follower) {
			f.rename("app.log", "any-name")
			f.add("app.log", f.next(1))
			f.expectLines()
			f.add("any-name", f.next(1))
		},
		"a write to the deleted file": func(f *follower) {
			file, err := os.OpenFile(f.path("app.log"), os.O_WRONLY|os.O_APPEND, 0)
			must(f.t, err)
			defer file.Close()
			must(f.t, os.Remove(f.path("app.log")))
			f.add("app.log", f.next(1))
			f.expectLines()
			_, err = file.WriteString(f.next(1))
			must(f.t, err)
		},
		"truncation that leaves a hole": func(f *follower) {
			must(f.t, os.Truncate(f.path("app.log"), 0))
			f.awaitSaid("anything written after line 20 was missed")
			f.add("app.log", strings.Repeat("\x00", 1<<20)+f.next(30))
		},
		"a copy that lacks the last lines read": func(f *follower) {
			f.add("app.log.1", f.contents("app.log"))
			f.add("app.log", f.next(5))
			f.expectLines()
			must(f.t, os.Truncate(f.path("app.log"), 0))
		},
		"replacement by a longer copy": func(f *follower) {
			f.add("draft", f.contents("app.log")+f.next(1))
			f.rename("draft", "app.log")
		},
		"a reused inode, and the same beginning": func(f *follower) {
			f.stop()
			must(f.t, os.Remove(f.path("app.log")))
			banner := f.lines[:15]
			f.lines = append(f.lines, banner...)
			f.add("app.log", strings.Join(banner, "\n")+"\n"+f.next(30))
			f.start("*.log")
		},
		"a last line with no break": func(f *follower) {
			f.add("app.log", strings.TrimSpace(f.next(1)))
			f.rotate(false)
		},
		"a date in the name, and an archive": func(f *follower) {
			f.stop()
			f.add("app.log", f.next(5))
			f.rename("app.log", "app-2026-01-02T15-04-05.000.log")
			f.compress("app-2026-01-02T15-04-05.000.log")
			f.start("*.log")
		},
		"a link that is pointed elsewhere": func(f *follower) {
			f.rename("app.log", "first")
			for _, target := range []string{"first", "second"} {
				f.add(target, f.next(1))
				must(f.t, os.Symlink(target, f.path("link")))
				f.rename("link", "app.log")
				f.expectLines()
			}
		},
		"an archive that cannot be read": func(f *follower) {
			f.add("app.log.1.xz", "\xfd7zXZ\x00 and so on")
			f.awaitSaid("app.log.1.xz is left out")
		},
		"a full quota": func(f *follower) {
			f.limit(object{"storage_bytes": 1})
			eventually(f.t, "the quota stops the follower", func() bool {
				f.add("app.log", f.next(1))
				return strings.Contains(f.said.String(), "waiting for Weir")
			})
			f.limit(object{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFollower(t, newTenant(t))
			f.add("app.log.7", "rotated before the first run\n")
			f.start("*.log")
			f.add("app.log", f.next(20))
			f.expectLines()
			happen(f)
			f.add("app.log", f.next(2))
			f.expectLines()
		})
	}
}
