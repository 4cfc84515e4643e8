package client_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// The examples need a server and print to stdout, so a copy of the test process runs them.
func TestExamples(t *testing.T) {
	if os.Getenv("WEIR_TEST_EXAMPLES") != "" {
		ExampleClient_CreateTopic()
		ExampleClient_Producer()
		ExampleConsume()
		ExampleClient_Read()
		ExampleClient_ResetGroup()
		ExampleClient_Group()
		ExampleAssignorFunc()
		ExampleClient_Split()
		ExampleAccount_CreateKey()
		ExampleProcess()
		ExampleFailedAt()
		ExampleClient_SearchPages()
		return
	}
	w := newWorld(t, 1)
	run := exec.CommandContext(w.ctx, must(os.Executable()), "-test.run=^TestExamples$")
	run.Env = append(os.Environ(), "WEIR_TEST_EXAMPLES=1", "WEIR_ENDPOINT="+w.cfg.Endpoint, "WEIR_KEY="+w.cfg.Key)
	run.Stderr = t.Output()
	const want = "created with 4 partitions\nstored 1\nada spent 1250\n" +
		"1: {\"cents\":1250}\nmoved 4 checkpoints\nlag 1 with 0 consumers\nclaiming 4 partitions\nhandled 1\n" +
		"now 5 partitions\nshipper may [write]\n" +
		"refused: 1250 cents is over the limit\nfound {\"cents\":1250}\n"
	if out, err := run.Output(); err != nil || !strings.Contains(string(out), want) {
		t.Fatalf("%v: %s", err, out)
	}
}
