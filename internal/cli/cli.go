// Package cli is the weir command line.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs the command that the process's arguments name, and returns its exit status.
func Main() int {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	// The first signal asks for a clean stop. A second one ends the process at once.
	context.AfterFunc(ctx, release)

	root := &cobra.Command{
		Use:           "weir",
		Short:         "Weir is a log-stream service: partitioned topics, read by consumer groups over HTTP",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(serveCommand(), backupCommand(), restoreCommand(), versionCommand())
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "weir:", err)
		return 1
	}
	return 0
}
