package groups

import (
	"context"

	"github.com/weir/weir/internal/api"
)

// Claim asks for partitions on behalf of a consumer that chooses its own. The reply lists what it holds, which leaves out
// any that a server-assigned consumer has yet to hand over.
func (c *Coordinator) Claim(ctx context.Context, g *Group, name string, request api.ClaimRequest) (api.ClaimReply, error) {
	return c.choose(ctx, g, name, request, func(k *call, p *plan, keys []partitionKey) (event, error) {
		wanted := make([]claimed, len(keys))
		err := each(keys, func(i int, key partitionKey) error {
			asked := request.Partitions[i]
			if wanted[i] = (claimed{key: key, ref: p.ref(key)}); asked.Offset == nil {
				return nil
			}
			wanted[i].offset = *asked.Offset
			return k.checkOffset(ctx, key, api.Position{PartitionRef: asked.PartitionRef, Offset: *asked.Offset})
		})
		return claim(name, request.Lease, wanted), err
	})
}

// Release gives up claims. It does not wait for a commit.
func (c *Coordinator) Release(ctx context.Context, g *Group, name string, request api.ClaimRequest) (api.ClaimReply, error) {
	return c.choose(ctx, g, name, request, func(_ *call, _ *plan, keys []partitionKey) (event, error) {
		for i, asked := range request.Partitions {
			if asked.Offset != nil {
				return nil, api.Errorf(api.InvalidArgument, "partitions[%d].offset means nothing in a release; commit it first", i)
			}
		}
		return release(name, request.Lease, keys), nil
	})
}

func (c *Coordinator) choose(ctx context.Context, g *Group, name string, request api.ClaimRequest,
	decide func(*call, *plan, []partitionKey) (event, error),
) (api.ClaimReply, error) {
	k, err := c.newCall(g, name, request.Lease)
	if err != nil {
		return api.ClaimReply{}, err
	}
	defer k.end()
	if err := k.renew(ctx, ""); err != nil {
		return api.ClaimReply{}, err
	}
	// The partitions may be ones that another gateway has just made.
	if err := c.cfg.Catalog.Sync(ctx); err != nil {
		return api.ClaimReply{}, err
	}
	if err := k.enter(ctx); err != nil {
		return api.ClaimReply{}, err
	}
	keys := make([]partitionKey, len(request.Partitions))
	for i, asked := range request.Partitions {
		if keys[i], err = k.view.plan.key(asked.PartitionRef); err != nil {
			return api.ClaimReply{}, err
		}
	}
	e, err := decide(k, k.view.plan, keys)
	if err != nil {
		return api.ClaimReply{}, err
	}
	v, err := k.transition(ctx, inSequence(name, request.Lease, request.Sequence, e))
	if err != nil {
		return api.ClaimReply{}, err
	}
	return api.ClaimReply{Partitions: v.plan.refs(v.owned[name])}, nil
}
