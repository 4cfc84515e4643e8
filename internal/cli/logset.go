package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

func logsetCommand() *cobra.Command {
	var conn connection
	draw := func(s *textOutput, list api.LogsetList) {
		s.table("NAME", "ID", "CREATED")
		for _, l := range list.Logsets {
			s.row(l.Name, l.ID, l.CreatedAt)
		}
	}
	drawOne := func(s *textOutput, l api.Logset) { draw(s, api.LogsetList{Logsets: []api.Logset{l}}) }
	cmd := family("logset", "Manage logsets, the folders of topics and groups in a region",
		"  weir logset create payments\n  weir topic list --logset payments",
		showing(leaf("list", "List the region's logsets", "weir logset list --region local"), conn.open,
			func(ctx context.Context, c *client.Client, _ []string) (api.LogsetList, error) {
				all, err := c.Logsets(ctx)
				return api.LogsetList{Logsets: all}, err
			}, draw),
		showing(leaf("show LOGSET", "Show a logset", "weir logset show default --json"), conn.open, byName((*client.Client).Logset), drawOne),
		showing(leaf("create NAME", "Create a logset", "weir logset create payments"), conn.open, byName((*client.Client).CreateLogset), drawOne),
		showing(leaf("rename LOGSET NAME", "Rename a logset; its id stays", "weir logset rename payments billing"), conn.open,
			func(ctx context.Context, c *client.Client, args []string) (api.Logset, error) {
				return c.RenameLogset(ctx, args[0], args[1])
			}, drawOne),
		deleting(leaf("delete LOGSET", "Delete a logset", "weir logset delete payments"), conn.open,
			"delete its topics and their records too", (*client.Client).DeleteLogset),
	)
	conn.addFlags(cmd)
	completing(conn.open, (*client.Client).Logsets, func(l api.Logset) string { return l.Name }, cmd.Commands()...)
	return cmd
}
