package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnInterruptedRestoreIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	source := serveWithClusterKey(t)
	c := onboard(t, source)
	c.createTopic("logs", 16)
	c.write("logs", "key_field=n", numbered(1, 2000))
	reader := c.join("g", "a")
	reader.drain()
	reader.leave()
	unread := numbered(2001, 2100)
	c.write("logs", "key_field=n", unread)
	tenants := make([]*client, 40) // enough that the last stage can be caught
	for i := range tenants {
		tenants[i] = onboard(t, source)
	}
	file, want := filepath.Join(t.TempDir(), "weir.backup"), c.stored("logs")
	mustAdminister(t, source, "backup", file)
	source.stop()

	for stage := 1; stage <= 3; stage++ {
		eventually(t, fmt.Sprint("a crash falls in stage ", stage), func() bool {
			target := serveWithClusterKey(t)
			resumed := crashDuringRestore(t, target, file, stage)
			c.gateways = []*process{target}
			equal(t, "the records", c.stored("logs"), want)
			equal(t, "what the group had left", sorted(bodies(c.join("g", "a").drain())), sorted(unread))
			for _, tenant := range tenants {
				tenant.gateways = c.gateways
				tenant.call("GET", "topics", nil).is(200)
			}
			target.stop()
			return resumed
		})
	}
}

// crashDuringRestore kills a server once a stage has begun, and restores again. It reports whether that run took up the
// same stage, since the crash may come too late for that, or after the first run has ended.
func crashDuringRestore(t *testing.T, server *process, file string, stage int) bool {
	t.Helper()
	begun := func() int { return strings.Count(server.stderr.String(), fmt.Sprintf(`"stage":%d,`, stage)) }
	first, ended := context.WithCancel(t.Context())
	go func() {
		defer ended()
		_, _ = administer(t, server, "restore", file) // It fails, unless the crash comes too late.
	}()
	eventually(t, "the stage has begun", func() bool { return begun() > 0 })
	server.kill()
	<-first.Done()
	server.start()

	if said, err := administer(t, server, "restore", file); err != nil && !strings.Contains(said, "has tenants") {
		t.Fatalf("the second restore: %v: %s", err, said)
	}
	return begun() > 1
}
