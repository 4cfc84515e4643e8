package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

func clusterCommand() *cobra.Command {
	var link operatorLink
	cmd := family("cluster", "See and remove the nodes, as the operator", "  weir cluster status\n  weir cluster remove weir-3 --wait",
		clusterStatus(link.open), clusterRemove(link.open))
	link.addFlags(cmd)
	nodes := func(c *client.Client, ctx context.Context) ([]client.Node, error) {
		status, err := c.Cluster(ctx)
		return status.Nodes, err
	}
	completing(link.open, nodes, func(n client.Node) string { return n.Name }, cmd.Commands()...)
	return cmd
}

func clusterStatus(open opener) *cobra.Command {
	cmd := leaf("status", "Show the nodes, and whether one may be stopped; fails unless healthy",
		"weir cluster status\nweir cluster status --wait --timeout 10m")
	var wait clusterWait
	wait.addFlags(cmd, "wait until the cluster is healthy, nothing is moving and no node is leaving")
	var status client.Cluster
	showing(cmd, open, func(ctx context.Context, c *client.Client, _ []string) (_ client.Cluster, err error) {
		if wait.wanted {
			status, err = wait.until(cmd, c, unsettled)
		} else {
			status, err = c.Cluster(ctx)
		}
		return status, err
	}, drawCluster)
	// The status is printed first, since it is needed most when it is bad.
	show := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := show(cmd, args)
		if err == nil && !status.Healthy {
			return errors.New("the cluster is not healthy; stop no node until it is")
		}
		return err
	}
	return cmd
}

type removal struct {
	Name    string `json:"name"`
	Leaving bool   `json:"leaving"` // false once the node is gone
}

func clusterRemove(open opener) *cobra.Command {
	cmd := leaf("remove NAME", "Move a node's copies to the others, and then forget it", "weir cluster remove weir-3 --wait")
	var wait clusterWait
	wait.addFlags(cmd, "wait until the node is gone; --endpoint must be a node that stays")
	return showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (removal, error) {
		name := args[0]
		err := c.RemoveNode(ctx, name)
		if err != nil || !wait.wanted {
			return removal{Name: name, Leaving: true}, err
		}
		_, err = wait.until(cmd, c, func(status client.Cluster) []string {
			if !slices.ContainsFunc(status.Nodes, func(n client.Node) bool { return n.Name == name }) {
				return nil
			}
			return []string{"node " + name + " is still leaving"}
		})
		return removal{Name: name}, err
	}, func(s *textOutput, r removal) {
		if r.Leaving {
			s.note("Node %s is leaving. If it is running, keep it so until 'weir cluster status' no longer lists it.", r.Name)
		} else {
			s.note("Removed node %s. It may be stopped.", r.Name)
		}
	})
}
