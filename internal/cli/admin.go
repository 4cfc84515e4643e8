package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir/weir/client"
)

// opener makes the client for a command: a tenant's, or the operator's.
type opener func(*cobra.Command) (*client.Client, error)

// adminCall is the work of a command.
type adminCall[T any] = func(ctx context.Context, c *client.Client, args []string) (T, error)

func leaf(use, short, example string) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Example: "  " + strings.ReplaceAll(example, "\n", "\n  "),
		Args: arguments, ValidArgsFunction: cobra.NoFileCompletions,
	}
}

// showing makes cmd print what call returns: as draw lays it out, or with --json as the API gave it.
func showing[T any](cmd *cobra.Command, open opener, call adminCall[T], draw func(*textOutput, T)) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON, for programs")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := open(cmd)
		if err != nil {
			return err
		}
		defer c.Close()
		reply, err := call(cmd.Context(), c, args)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), reply)
		}
		var s textOutput
		draw(&s, reply)
		return s.print(cmd)
	}
	return cmd
}

// deleting makes cmd delete the thing that it names. forced says what --force allows.
func deleting(cmd *cobra.Command, open opener, forced string, remove func(*client.Client, context.Context, string, bool) error) *cobra.Command {
	force := cmd.Flags().Bool("force", false, forced)
	return showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (deletion, error) {
		return deletion{args[0]}, remove(c, ctx, args[0], *force)
	}, func(s *textOutput, d deletion) { s.note("Deleted %s %s.", cmd.Parent().Name(), d.Deleted) })
}

type deletion struct {
	Deleted string `json:"deleted"`
}

// byName is the call of a command whose one argument is all that the SDK needs.
func byName[T any](get func(*client.Client, context.Context, string) (T, error)) adminCall[T] {
	return func(ctx context.Context, c *client.Client, args []string) (T, error) { return get(c, ctx, args[0]) }
}

// needingAChange refuses a change command that was given no setting.
func needingAChange(cmd *cobra.Command) *cobra.Command {
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		given := false
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { given = given || f.Changed && f.Name != "json" })
		if !given {
			return errors.New("no setting is given to change")
		}
		return nil
	}
	return cmd
}

// completing lets a shell complete the first argument of each command from the service's own list.
func completing[T any](open opener, list func(*client.Client, context.Context) ([]T, error), name func(T) string, commands ...*cobra.Command) {
	complete := func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		c, err := open(cmd)
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer c.Close()
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		items, _ := list(c, ctx) // A shell has nowhere to show the error.
		for _, item := range items {
			names = append(names, safe(name(item)))
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	for _, cmd := range commands {
		if words := strings.Fields(cmd.Use); len(words) > 1 && cmd.Name() != "create" {
			cmd.ValidArgsFunction = complete
		}
	}
}
