// Package cli is the weir command line.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs the command that the process's arguments name, and returns its exit status.
func Main() int {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	// The first signal asks for a clean stop. A second one ends the process at once.
	context.AfterFunc(ctx, release)

	root, began := rootCommand(), false
	walk(root, func(cmd *cobra.Command) {
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				began = true
				return run(cmd, args)
			}
		}
	})
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if !began { // Cobra has refused the flags or the arguments.
		err = usageError{fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())}
	}
	fmt.Fprintln(os.Stderr, "weir:", safe(explain(err)))
	return exitStatus(err)
}

func rootCommand() *cobra.Command {
	root := family("weir", "Weir is a log-stream service: partitioned topics, read by consumer groups over HTTP",
		"  weir serve --demo\n  weir topic create logs --partitions 4\n  weir write logs app.log\n  weir consume logs --group g --from begin")
	root.Version, root.SilenceUsage, root.SilenceErrors = version(), true, true
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Records", writeCommand(), consumeCommand(), tailCommand(), searchCommand(), exportCommand())
	section("Resources", topicCommand(), groupCommand(), logsetCommand())
	section("Account", loginCommand(), logoutCommand(), accountCommand(), keyCommand(), usageCommand(), invoiceCommand())
	section("Operation", serveCommand(), clusterCommand(), tenantCommand(), planCommand(), operatorCommand(), masterKeyCommand(),
		backupCommand(), restoreCommand(), repairCommand(), benchCommand())
	root.AddCommand(versionCommand())
	addCompletion(root)
	return root
}

// addCompletion adds cobra's command now and not at the last moment, to give it examples and a family's strictness.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"})
	strict := family("", "", "")
	cmd.Args, cmd.RunE, cmd.Example = strict.Args, strict.RunE, "  source <(weir completion bash)"
	for _, shell := range cmd.Commands() {
		shell.Example = map[string]string{
			"bash": cmd.Example, "zsh": "  source <(weir completion zsh)", "fish": "  weir completion fish | source",
			"powershell": "  weir completion powershell | Out-String | Invoke-Expression",
		}[shell.Name()]
	}
}

// family makes a command that only holds others. Left to cobra, a misspelt one would print help and exit 0.
func family(name, short, example string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Example: example, SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q (did you mean %s?)", args[0], strings.Join(near, " or "))
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(members...)
	return cmd
}

// arguments accepts what the command's Use line shows: NAME, [OPTIONAL] and MANY...
func arguments(cmd *cobra.Command, args []string) error {
	beforeFlags, _, _ := strings.Cut(cmd.Use, " -")
	shown := strings.Fields(beforeFlags)[1:]
	for i, name := range shown {
		if !strings.HasPrefix(name, "[") && (i >= len(args) || args[i] == "") {
			return fmt.Errorf("%s is missing", strings.TrimSuffix(name, "..."))
		}
	}
	if len(args) > len(shown) && !strings.Contains(cmd.Use, "...") {
		return fmt.Errorf("unexpected argument %q", args[len(shown)])
	}
	return nil
}

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, member := range cmd.Commands() {
		walk(member, visit)
	}
}
