package groups

import (
	"context"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/task"
)

// Claim asks for partitions on behalf of a consumer that chooses its own. The reply lists what it owns, which leaves out
// any that a server-assigned consumer has yet to hand over.
func (c *Coordinator) Claim(ctx context.Context, g *Group, name string, request api.ClaimRequest) (api.ClaimReply, error) {
	return c.changeClaims(ctx, g, name, request, func(call *consumerCall, p *plan, keys []partitionKey) (rules.Event, error) {
		wanted := make([]rules.ClaimedPartition, len(keys))
		err := task.Each(keys, func(i int, key partitionKey) error {
			asked := request.Partitions[i]
			wanted[i] = rules.ClaimedPartition{Key: key, Ref: p.ref(key)}
			if asked.Offset == nil {
				return nil
			}
			wanted[i].Offset = *asked.Offset
			return call.group.checkOffset(ctx, key, api.Position{PartitionRef: asked.PartitionRef, Offset: *asked.Offset})
		})
		return rules.Claim(name, request.Lease, wanted), err
	})
}

// Release gives up claims. It does not wait for a commit.
func (c *Coordinator) Release(ctx context.Context, g *Group, name string, request api.ClaimRequest) (api.ClaimReply, error) {
	return c.changeClaims(ctx, g, name, request, func(_ *consumerCall, _ *plan, keys []partitionKey) (rules.Event, error) {
		for i, asked := range request.Partitions {
			if asked.Offset != nil {
				return nil, api.Errorf(api.InvalidArgument, "partitions[%d].offset means nothing in a release; commit it first", i)
			}
		}
		return rules.Release(name, request.Lease, keys), nil
	})
}

func (c *Coordinator) changeClaims(ctx context.Context, g *Group, name string, request api.ClaimRequest,
	decide func(*consumerCall, *plan, []partitionKey) (rules.Event, error),
) (api.ClaimReply, error) {
	call, err := c.newCall(g, name, request.Lease)
	if err != nil {
		return api.ClaimReply{}, err
	}
	defer call.end()
	if err := call.renew(ctx, ""); err != nil {
		return api.ClaimReply{}, err
	}
	// The partitions may be ones that another gateway has just made.
	if err := c.cfg.Catalog.Sync(ctx); err != nil {
		return api.ClaimReply{}, err
	}
	if err := call.checkLease(ctx); err != nil {
		return api.ClaimReply{}, err
	}
	keys := make([]partitionKey, len(request.Partitions))
	for i, asked := range request.Partitions {
		if keys[i], err = call.view.plan.key(asked.PartitionRef); err != nil {
			return api.ClaimReply{}, err
		}
	}
	e, err := decide(call, call.view.plan, keys)
	if err != nil {
		return api.ClaimReply{}, err
	}
	v, err := call.group.applyEvent(ctx, rules.InSequence(name, request.Lease, request.Sequence, e))
	if err != nil {
		return api.ClaimReply{}, err
	}
	return api.ClaimReply{Partitions: v.plan.refs(v.owned[name])}, nil
}
