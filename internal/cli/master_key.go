package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

const rotateHelp = `Put the store under the new master key. First restart every gateway, one at a time, with the new
key in WEIR_MASTER_KEY and the old in WEIR_OLD_MASTER_KEY. It is safe to repeat.`

func masterKeyCommand() *cobra.Command {
	var link operatorLink
	rotate := leaf("rotate", "Switch from the old master key to the new one", "weir master-key rotate")
	rotate.Long = rotateHelp
	showing(rotate, link.open, func(ctx context.Context, c *client.Client, _ []string) (api.Rotation, error) {
		return c.RotateMasterKey(ctx)
	}, func(s *textOutput, r api.Rotation) {
		if r.Rotated {
			s.note("The store is now under the new master key.")
		} else {
			s.note("The store is under the new master key already.")
		}
		s.note("Unset WEIR_OLD_MASTER_KEY, and keep the old key for older backups.")
	})
	cmd := family("master-key", "Rotate the master key, as the operator", "  weir master-key rotate", rotate)
	link.addFlags(cmd)
	return cmd
}
