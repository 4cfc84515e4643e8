package e2e

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testkit"
)

// runReleased runs a program of the release with c's credential, and returns the lines that it prints.
func (c *client) runReleased(program, input string, args ...string) []string {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	urls := c.gateways[0].urls.Load()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"HOME=" + c.t.TempDir(), "WEIR_ENDPOINT=" + urls.Public, "WEIR_KEY=" + c.token}
	if c.internal {
		cmd.Env = []string{"HOME=" + c.t.TempDir(), "WEIR_ENDPOINT=" + urls.Internal, "WEIR_OPERATOR_TOKEN=" + c.token}
	}
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("the released %s: %v: %s", strings.Join(cmd.Args, " "), err, &stderr)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestReleasedSDKWorksWithThisGateway(t *testing.T) {
	program := testkit.ReleasedNumbers(t)
	c := newTenant(t)
	run := func(args ...string) []string { return c.runReleased(program, "", args...) }
	consume := func(count string) []string { return sorted(run("consume", "logs", "g", count)) }

	run("create", "logs", "3")
	equal(t, "the partitions", len(c.topic("logs").Partitions), 3)
	equal(t, "how many are stored", run("produce", "logs", "1", "500"), []string{"500"})
	equal(t, "the stored records", sorted(bodies(c.stored("logs"))), sorted(numbered(1, 500)))
	equal(t, "the consumed records", consume("500"), sorted(numbered(1, 500)))

	c.write("logs", "", numbered(501, 520))
	equal(t, "the lag", run("lag", "g"), []string{"20"})
	equal(t, "what the group goes on with", consume("20"), sorted(numbered(501, 520)))
	equal(t, "the lag at the end", c.group("g").Lag, 0)
}

func TestReleasedCommandLineWorksWithThisGateway(t *testing.T) {
	weir := testkit.ReleasedWeir(t)
	c := newTenant(t)
	run := func(c *client, command string) []string { return c.runReleased(weir, "", strings.Fields(command)...) }
	shows := func(c *client, command, text string) {
		t.Helper()
		if out := strings.Join(run(c, command), "\n"); !strings.Contains(out, text) {
			t.Errorf("weir %s does not show %q:\n%s", command, text, out)
		}
	}
	const consume = "consume logs --group readers --from begin --to now"
	records := numbered(1, 200)

	run(c, "topic create logs --partitions 2")
	c.runReleased(weir, strings.Join(records, "\n"), "write", "logs")
	boundary()
	equal(t, "the consumed records", sorted(run(c, consume)), sorted(records))
	equal(t, "the lag", c.group("readers").Lag, 0)
	run(c, "group reset readers --to begin")
	equal(t, "the lag after a reset", c.group("readers").Lag, len(records))
	equal(t, "the records after a reset", sorted(run(c, consume)), sorted(records))

	shows(c, "topic list", "logs")
	shows(c, "group show readers", "logs")
	run(c, "key create --name shipper --scopes write")
	shows(c, "key list", "shipper")
	shows(c, "invoice --json", "USD")
	shows(operator(t, shared), "tenant show "+c.tenant, "active")

	run(c, "group delete readers")
	run(c, "topic delete logs")
	c.call("GET", "topics/logs", nil).is(404)
}
