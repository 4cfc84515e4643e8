package e2e

import (
	"context"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// handlingPrintf stands in for the work that a reader puts where the README's loop prints. It prints each record, kills the shell
// at $POISON, and ends it at an empty reply.
const handlingPrintf = `printf() {
  if [ "$1" != '%s\n' ]; then builtin printf "$@"; return; fi
  local records record
  records=$(jq -c '.records[].body' <<<"$2")
  [ -n "$records" ] || exit 0
  while read -r record; do
    [ "$record" != "$POISON" ] || kill -KILL $$
    echo "$record"
  done <<<"$records"
}
`

func TestARecordThatKillsTheReadmesLoopIsDeadLetteredAndRedriven(t *testing.T) {
	r := newPageReader(t, "README.md")
	loop := regexp.MustCompile(`(?ms)^C=.*?^done$`).FindString(r.script)
	if loop == "" {
		t.Fatal("the README has no loop")
	}
	shell := func(script, poison string) (printed []string, killed bool) {
		t.Helper()
		// After a crash the records come one at a time, and the loop starts several programs for each.
		ctx, cancel := context.WithTimeout(t.Context(), 4*patience)
		defer cancel()
		cmd := exec.CommandContext(ctx, "bash", "-e", "-c", script)
		cmd.Env, cmd.Stderr, cmd.WaitDelay = append(slices.Clone(r.shell.Env), "POISON="+poison), t.Output(), time.Second
		out, err := cmd.Output()
		must(t, ctx.Err())
		if err != nil && cmd.ProcessState.ExitCode() != -1 {
			t.Fatalf("%s\ngave %v", script, err)
		}
		return strings.Fields(string(out)), err != nil
	}
	shell(`weir topic delete sample --force; weir topic create sample --partitions 4; weir topic create dead
weir group create shell --topics sample --from begin --dead-letter-topic dead --max-deliveries 3`, "")
	lines := numbered(1, 100)
	r.write("sample", "key_field=n", lines)
	poison := lines[41]

	var handled []string
	for starts, killed := 0, true; killed; starts++ {
		if starts == 10 {
			t.Fatal("the loop is still being killed")
		}
		var some []string
		some, killed = shell(handlingPrintf+loop, poison)
		handled = append(handled, some...)
	}
	equal(t, "the records handled", slices.Compact(sorted(handled)), sorted(slices.Delete(slices.Clone(lines), 41, 42)))
	equal(t, "the dead letters", bodies(r.stored("dead")), []string{poison})
	equal(t, "lag", r.group("shell").Lag, 0)

	shell("weir group redrive shell", "")
	handled, _ = shell(handlingPrintf+loop, "")
	equal(t, "after a redrive", handled, []string{poison})
}
