package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

func operatorCommand() *cobra.Command {
	var link operatorLink
	cmd := family("operator", "Manage named operators and their tokens", "  weir operator create billing --role viewer\n  weir operator list",
		showing(leaf("list", "List the named operators, without their tokens", "weir operator list"), link.open,
			func(ctx context.Context, c *client.Client, _ []string) (api.OperatorList, error) {
				all, err := c.Operators(ctx)
				return api.OperatorList{Operators: all}, err
			}, func(s *textOutput, list api.OperatorList) {
				s.table("NAME", "ROLE", "CREATED")
				for _, o := range list.Operators {
					s.row(o.Name, o.Role, o.CreatedAt)
				}
			}),
		showing(leaf("show", "Show whose token is in use", "weir operator show"), link.open,
			func(ctx context.Context, c *client.Client, _ []string) (api.Operator, error) {
				return c.OwnOperator(ctx)
			},
			func(s *textOutput, o api.Operator) {
				s.field("Operator", o.Name)
				s.field("Role", o.Role)
			}),
		operatorCreate(link.open),
		showing(leaf("delete OPERATOR", "Delete an operator, which ends its token", "weir operator delete billing"), link.open,
			func(ctx context.Context, c *client.Client, args []string) (deletion, error) {
				return deletion{args[0]}, c.DeleteOperator(ctx, args[0])
			}, func(s *textOutput, d deletion) { s.note("Deleted operator %s.", d.Deleted) }),
	)
	link.addFlags(cmd)
	completing(link.open, (*client.Client).Operators, func(o api.Operator) string { return o.Name }, cmd.Commands()...)
	return cmd
}

func operatorCreate(open opener) *cobra.Command {
	cmd := leaf("create NAME", "Create an operator, and print its token", "weir operator create billing --role viewer")
	role := cmd.Flags().String("role", "", "its `role`: admin, or viewer, which changes nothing")
	cmd.MarkFlagsOneRequired("role")
	return showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (api.Operator, error) {
		return c.CreateOperator(ctx, api.OperatorSettings{Name: args[0], Role: api.Role(*role)})
	}, func(s *textOutput, o api.Operator) {
		s.row(o.Token)
		s.note("Keep the token: it is not shown again.")
	})
}
