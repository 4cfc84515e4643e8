//go:build unix

package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

func TestRecordsSurviveStops(t *testing.T) {
	data := t.TempDir()
	s := startServer(t, "--data", data)
	key, err := newTenant(t.Context(), s.Internal, strings.TrimSpace(read(t, filepath.Join(data, "operator-token"))), "stops")
	if err != nil {
		t.Fatal(err)
	}
	must := func(t *testing.T, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	command := func(t *testing.T, line string) *exec.Cmd {
		t.Helper()
		cmd := weir(t, strings.Fields(line)...)
		cmd.Env, cmd.Stderr = append(cmd.Env, "WEIR_ENDPOINT="+s.Public, "WEIR_KEY="+key), t.Output()
		return cmd
	}
	run := func(t *testing.T, line, input string) string {
		t.Helper()
		cmd := command(t, line)
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.Output()
		must(t, err)
		return string(out)
	}
	var all strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&all, "%0100d\n", i)
	}
	run(t, "topic create logs", "")
	run(t, "write logs", all.String())

	for _, how := range []string{"closed", "interrupted"} {
		t.Run("consume "+how, func(t *testing.T) {
			cmd := command(t, "consume logs --from begin --group "+how)
			pipe, err := cmd.StdoutPipe()
			must(t, err)
			must(t, cmd.Start())
			first := make([]byte, 700_000)
			_, err = io.ReadFull(pipe, first)
			must(t, err)
			if how == "closed" {
				must(t, pipe.Close())
			} else {
				must(t, cmd.Process.Signal(os.Interrupt))
				more, err := io.ReadAll(pipe)
				must(t, err)
				first = append(first, more...)
			}
			must(t, cmd.Wait())
			rest := run(t, "consume logs --to now --group "+how, "")
			repeated := len(first) + len(rest) - all.Len()
			if !strings.HasSuffix(all.String(), rest) || repeated < 0 || repeated >= len(first) || how == "interrupted" && repeated > 0 {
				t.Errorf("read %d bytes and then %d, of %d", len(first), len(rest), all.Len())
			}
		})
	}

	t.Run("follow and tail", func(t *testing.T) {
		run(t, "topic create live", "")
		file, err := os.Create(filepath.Join(t.TempDir(), "app.log"))
		must(t, err)
		defer file.Close()
		writer, tail := command(t, "write live --follow"), command(t, "tail live")
		writer.Args = append(writer.Args, file.Name())
		pipe, err := tail.StdoutPipe()
		must(t, err)
		must(t, writer.Start())
		must(t, tail.Start())
		lines := bufio.NewScanner(pipe)
		exchange := func(text, want string) {
			_, err := file.WriteString(text)
			if must(t, err); !lines.Scan() || lines.Text() != want {
				t.Fatalf("tail printed %q, want %q", lines.Text(), want)
			}
		}
		exchange("one\ntw", "one")
		run(t, "topic split live 1", "")
		exchange("o\nthr", "two")
		for _, cmd := range []*exec.Cmd{writer, tail} {
			must(t, cmd.Process.Signal(os.Interrupt))
			must(t, cmd.Wait())
		}
		if got := run(t, "tail live --to now", ""); got != "one\ntwo\n" {
			t.Errorf("the topic holds %q", got)
		}
	})
}

func TestPrintingFailsIfThePipeIsNeverRead(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows a pipe's writer what is unread")
	}
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if _, err := w.WriteString("unread\n"); err != nil || r.Close() != nil {
		t.Fatal(err)
	}
	if awaitReader(w) == nil {
		t.Error("a record that nobody read counts as printed")
	}
}

func TestControlCodesReachOnlyPipes(t *testing.T) {
	for terminal, want := range map[bool]string{false: "\x1b[2J\xff\n", true: `\u001b[2J\xff` + "\n"} {
		var out bytes.Buffer
		printer := newRecordPrinter(&out, false)
		printer.terminal = terminal
		if err := printer.print(t.Context(), []client.Record{{Kind: client.Binary, Body: []byte("\x1b[2J\xff")}}); err != nil || out.String() != want {
			t.Errorf("terminal %v: got %q, %v", terminal, out.String(), err)
		}
	}
}
