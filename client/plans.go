package client

import (
	"context"
	"net/http"

	"github.com/weir/weir/internal/api"
)

// Plans lists the plans, those of the configuration file included. Like the other calls on plans, it is the operator's.
func (c *Client) Plans(ctx context.Context) ([]Plan, error) {
	list, err := ask[api.PlanList](ctx, c, global(http.MethodGet, nil, "plans"))
	return list.Plans, err
}

// SetPlan defines a plan, or replaces it whole.
func (c *Client) SetPlan(ctx context.Context, name string, settings PlanSettings) (Plan, error) {
	return ask[Plan](ctx, c, global(http.MethodPut, settings, "plans", name).asIdempotent())
}

// DeletePlan deletes a plan that no tenant is on.
func (c *Client) DeletePlan(ctx context.Context, name string) error {
	return c.do(ctx, global(http.MethodDelete, nil, "plans", name))
}
