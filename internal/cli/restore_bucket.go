package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/weir/weir/client"
)

// progressLineEvery spaces the lines that stand for a bar where there is no terminal.
const progressLineEvery = 5 * time.Second

func restoreFromBucket(cmd *cobra.Command, open opener, request client.RestoreRequest) error {
	c, err := open(cmd)
	if err != nil {
		return err
	}
	defer c.Close()
	out := cmd.ErrOrStderr()
	bar := newProgressBar(out, true, "restoring", 1, inBytes)
	lines := rate.Sometimes{Interval: progressLineEvery}
	restored, err := c.RestoreFromBucket(cmd.Context(), request, func(copied, total int64) {
		bar.set(copied, total)
		if !isTerminal(out) {
			lines.Do(func() { bar.say(fmt.Sprintf("copied %s of %s of segments", sizeText(copied), sizeText(total))) })
		}
	})
	bar.finish()
	if err != nil {
		return err
	}
	for _, warning := range restored.Warnings {
		bar.say(warning)
	}
	cmd.PrintErrf("Restored %s as of %s: tenants %d, topics %d, groups %d, bytes %d\n", safe(strings.Join(restored.Regions, ", ")),
		time.UnixMilli(int64(restored.AsOf)).UTC().Format(time.RFC3339), restored.Tenants, restored.Topics, restored.Groups, restored.Bytes)
	return nil
}
