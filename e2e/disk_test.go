package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// smallDisk returns a folder on a filesystem of 48 MiB and 500 files. It is mounted in a namespace of its own, which
// needs no privilege and ends with the test, and is reached through the process that holds it.
func smallDisk(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c",
		`mount -t tmpfs -o size=48m,nr_inodes=500 tmpfs "$0" && echo mounted && exec cat`, dir)
	hold, err := holder.StdinPipe()
	must(t, err)
	out, err := holder.StdoutPipe()
	must(t, err)
	if err = holder.Start(); err == nil {
		t.Cleanup(func() { _, _ = hold.Close(), holder.Wait() }) // It ends with its input.
		_, err = bufio.NewReader(out).ReadString('\n')
	}
	if err != nil && os.Getenv("WEIR_TEST_NO_SKIP") == "1" {
		t.Fatalf("unshare cannot mount a tmpfs here, and WEIR_TEST_NO_SKIP=1 forbids skipping: %v", err)
	} else if err != nil {
		t.Skipf("unshare cannot mount a tmpfs here: %v", err)
	}
	return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, dir)
}

// diskTrial is a server on a small disk, and how many records it has acknowledged in the topic "logs".
type diskTrial struct {
	*client
	server *process
	disk   string
	acked  int
}

func newDiskTrial(t *testing.T) *diskTrial {
	t.Helper()
	t.Parallel()
	d := &diskTrial{disk: smallDisk(t), server: newProcess(t)}
	d.server.data = filepath.Join(d.disk, "data")
	d.server.start()
	d.client = onboard(t, d.server)
	d.createTopic("logs", 1)
	d.writeOne().is(200)
	return d
}

// noise is a record that does not compress, and differs for each n.
func noise(n int) []byte {
	body := make([]byte, 512<<10)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(body) // It never fails.
	return body
}

func (d *diskTrial) send(topic string) reply {
	return d.call("POST", "topics/"+topic+"/records", noise(d.acked), "Content-Type: application/octet-stream")
}

func (d *diskTrial) writeOne() reply {
	r := d.send("logs")
	if r.status == 200 {
		d.acked++
	}
	return r
}

func (d *diskTrial) writeUntilRefused(write func() reply) {
	d.t.Helper()
	// A flush that meets the full disk gives its room back, so the server may be ready again just after a refusal.
	eventually(d.t, "a write is refused, and the server is not ready", func() bool {
		const moreThanFit = 200
		r := write()
		for n := 1; r.status == 200 && n < moreThanFit; n++ {
			r = write()
		}
		r.refused(503, "unavailable", "disk is full")
		return d.call("GET", "/readyz", nil).status == 503
	})
	d.call("GET", "/healthz", nil).is(200)
}

// recovers requires writes to resume, and all that was acknowledged to be there, before and after a crash.
func (d *diskTrial) recovers() {
	d.t.Helper()
	eventually(d.t, "the server is ready again", func() bool { return ready(d.server.urls.Load().Public) })
	d.writeOne().is(200)
	d.holdsAllThroughACrash()
}

// writeUntilStored retries as a client would while deleted records give their room back. Most do so at once, but NATS keeps
// a block that has notes of other removals until it compacts. Meanwhile a flush may take the room that has just come free.
func (d *diskTrial) writeUntilStored() {
	d.t.Helper()
	const natsCompactsEvery = 2 * time.Minute
	deadline := time.Now().Add(natsCompactsEvery + patience)
	stored := func() bool {
		if !ready(d.server.urls.Load().Public) {
			return false
		}
		// A write that got no answer from the store may be stored all the same.
		r := d.call("POST", "topics/logs/records", noise(d.acked), "Content-Type: application/octet-stream",
			"Weir-Producer: resumed", "Weir-Sequence: 1")
		if r.status != 200 {
			r.refused(503, "unavailable")
		}
		return r.status == 200
	}
	for !poll(stored) {
		if time.Now().After(deadline) {
			d.t.Fatal("writes did not resume")
		}
	}
	d.acked++
}

func (d *diskTrial) holdsAllThroughACrash() {
	d.t.Helper()
	d.holdsAll()
	d.server.crash()
	d.holdsAll()
}

func (d *diskTrial) holdsAll() {
	d.t.Helper()
	for n := 0; n < d.acked; {
		r := d.call("GET", fmt.Sprint("topics/logs/partitions/1/records?offset=", n+1), nil)
		records := decode[struct{ Records []struct{ Base64 []byte } }](r, 200).Records
		equal(d.t, fmt.Sprint("there is a record at ", n+1), len(records) > 0, true)
		for _, got := range records {
			equal(d.t, fmt.Sprint("record ", n+1, " is whole"), string(got.Base64) == string(noise(n)), true)
			n++
		}
	}
}

func TestADiskThatRecordsFillStillServesConsumersAndDeletions(t *testing.T) {
	d := newDiskTrial(t)
	d.createTopic("bulk", 1)
	d.writeUntilRefused(func() reply { return d.send("bulk") })
	// A flush that met the full disk gives its room back, which may be enough for a few more.
	d.writeUntilRefused(d.writeOne)

	equal(t, "records consumed", len(d.join("g", "a").drain()), d.acked)
	d.call("DELETE", "topics/bulk", nil).is(204)
	d.writeUntilStored()
	d.holdsAllThroughACrash()
}

func TestADiskThatSomethingElseFillsLosesNothing(t *testing.T) {
	d := newDiskTrial(t)
	consumer := d.join("g", "a")
	consumer.fetch()
	filler := filepath.Join(d.disk, "filler")
	if err := os.WriteFile(filler, make([]byte, 48<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	d.writeUntilRefused(d.writeOne)
	consumer.commit().refused(503, "unavailable", "disk is full")
	d.holdsAll()

	must(t, os.Remove(filler))
	eventually(t, "a commit counts again", func() bool {
		r := consumer.commit()
		if r.status != 200 {
			r.refused(503, "unavailable")
		}
		return r.status == 200
	})
	d.recovers()
}

// With no inode left the disk still shows free space, so it is NATS that meets the error.
func TestAWriteThatTheDiskFailsLosesNothing(t *testing.T) {
	d := newDiskTrial(t)
	filler := filepath.Join(d.disk, "filler")
	err := os.Mkdir(filler, 0o700)
	for n := 0; err == nil; n++ {
		err = os.WriteFile(filepath.Join(filler, fmt.Sprint(n)), nil, 0o600)
	}
	equal(t, "the disk is out of inodes", errors.Is(err, syscall.ENOSPC), true)
	d.writeUntilRefused(d.writeOne)

	must(t, os.RemoveAll(filler))
	d.recovers()
	equal(t, "NATS was restarted", strings.Contains(d.server.stderr.String(), "restarting the embedded NATS"), true)
}
