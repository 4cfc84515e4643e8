package client

import (
	"context"
	"net/http"

	"github.com/weir/weir/internal/api"
)

// CreateOperator creates a named operator. No later call shows its token.
func (c *Client) CreateOperator(ctx context.Context, settings OperatorSettings) (Operator, error) {
	return ask[Operator](ctx, c, global(http.MethodPost, settings, "operators"))
}

// Operators lists the named operators.
func (c *Client) Operators(ctx context.Context) ([]Operator, error) {
	list, err := ask[api.OperatorList](ctx, c, global(http.MethodGet, nil, "operators"))
	return list.Operators, err
}

// OwnOperator describes the operator whose token the client has. The deployment's own token has no name.
func (c *Client) OwnOperator(ctx context.Context) (Operator, error) {
	return ask[Operator](ctx, c, global(http.MethodGet, nil, "operator"))
}

// DeleteOperator ends a named operator's token.
func (c *Client) DeleteOperator(ctx context.Context, name string) error {
	return c.do(ctx, global(http.MethodDelete, nil, "operators", name))
}

// RotateMasterKey puts the store under the gateways' new master key. Each must have been started with both keys.
func (c *Client) RotateMasterKey(ctx context.Context) (Rotation, error) {
	return ask[Rotation](ctx, c, global(http.MethodPost, struct{}{}, "master-key", "rotate").asIdempotent())
}
