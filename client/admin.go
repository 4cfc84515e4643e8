package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/weir/weir/internal/api"
)

// pageSize is how many entries a list asks for at a time.
const pageSize = "100"

// regional is a call below the client's region.
func regional(method, path string, body any) *request {
	return &request{method: method, regional: true, path: path, body: body}
}

// global is a call below /v1 that belongs to no region.
func global(method string, body any, parts ...string) *request {
	return &request{method: method, path: "/v1" + pathOf(parts...), body: body}
}

func (r *request) forced(force bool) *request {
	if force {
		r.query = url.Values{"force": {"true"}}
	}
	return r
}

func (r *request) asIdempotent() *request {
	r.idempotent = true
	return r
}

// ask makes a call, and returns its reply.
func ask[T any](ctx context.Context, c *Client, r *request) (reply T, err error) {
	r.reply = &reply
	err = c.do(ctx, r)
	return reply, err
}

// listAll follows a list from page to page.
func listAll[Page, T any](ctx context.Context, c *Client, r *request, open func(Page) (items []T, next string)) ([]T, error) {
	all := []T{}
	if r.query == nil {
		r.query = url.Values{}
	}
	r.query.Set("limit", pageSize)
	for {
		page, err := ask[Page](ctx, c, r)
		if err != nil {
			return nil, err
		}
		items, next := open(page)
		all = append(all, items...)
		if next == "" {
			return all, nil
		}
		r.query.Set("after", next)
	}
}

// Regions lists the regions that the key may use.
func (c *Client) Regions(ctx context.Context) ([]Region, error) {
	list, err := ask[api.RegionList](ctx, c, global(http.MethodGet, nil, "regions"))
	return list.Regions, err
}

// CreateLogset creates a logset in the client's region.
func (c *Client) CreateLogset(ctx context.Context, name string) (Logset, error) {
	return ask[Logset](ctx, c, regional(http.MethodPost, "/logsets", api.LogsetSettings{Name: name}))
}

// Logsets lists the region's logsets.
func (c *Client) Logsets(ctx context.Context) ([]Logset, error) {
	return listAll(ctx, c, regional(http.MethodGet, "/logsets", nil), func(p api.LogsetList) ([]Logset, string) { return p.Logsets, p.Next })
}

// Logset describes a logset, by name or id.
func (c *Client) Logset(ctx context.Context, logset string) (Logset, error) {
	return ask[Logset](ctx, c, regional(http.MethodGet, pathOf("logsets", logset), nil))
}

// RenameLogset gives a logset another name. Its id stays.
func (c *Client) RenameLogset(ctx context.Context, logset, name string) (Logset, error) {
	return ask[Logset](ctx, c, regional(http.MethodPatch, pathOf("logsets", logset), api.LogsetSettings{Name: name}))
}

// DeleteLogset deletes a logset. One that has topics needs force.
func (c *Client) DeleteLogset(ctx context.Context, logset string, force bool) error {
	return c.do(ctx, regional(http.MethodDelete, pathOf("logsets", logset), nil).forced(force))
}
