package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/weir/weir/internal/api"
)

// CreateGroup creates a group. [Consume] does that too, with the default settings.
func (c *Client) CreateGroup(ctx context.Context, settings GroupSettings) (GroupPage, error) {
	return ask[GroupPage](ctx, c, regional(http.MethodPost, c.inLogset("groups"), settings))
}

// Groups lists the logset's groups.
func (c *Client) Groups(ctx context.Context) ([]Group, error) {
	return listAll(ctx, c, regional(http.MethodGet, c.inLogset("groups"), nil), func(p api.GroupList) ([]Group, string) { return p.Groups, p.Next })
}

// Group describes a group, with its consumers and its lag.
func (c *Client) Group(ctx context.Context, group string) (GroupPage, error) {
	return ask[GroupPage](ctx, c, regional(http.MethodGet, c.inLogset("groups", group), nil))
}

// ChangeGroup changes the settings that are given, while consumers run.
func (c *Client) ChangeGroup(ctx context.Context, group string, settings GroupSettings) (GroupPage, error) {
	return ask[GroupPage](ctx, c, regional(http.MethodPatch, c.inLogset("groups", group), settings))
}

// DeleteGroup deletes a group and its checkpoints. One that has live consumers needs force.
func (c *Client) DeleteGroup(ctx context.Context, group string, force bool) error {
	return c.do(ctx, regional(http.MethodDelete, c.inLogset("groups", group), nil).forced(force))
}

// GroupStatus asks each live consumer where it is, and waits for up to timeout. Zero means two seconds.
func (c *Client) GroupStatus(ctx context.Context, group string, timeout time.Duration) (GroupStatus, error) {
	r := regional(http.MethodGet, c.inLogset("groups", group, "status"), nil)
	if timeout != 0 {
		r.query, r.timeout = url.Values{"timeout": {decimal(api.SecondsOf(timeout))}}, defaultTimeout+max(timeout, 0)
	}
	return ask[GroupStatus](ctx, c, r)
}

// GroupsWithProgress is Groups with each one's Progress, which is nil for one that could not be measured.
func (c *Client) GroupsWithProgress(ctx context.Context) ([]Group, error) {
	r := regional(http.MethodGet, c.inLogset("groups"), nil)
	r.query = url.Values{"progress": {"true"}}
	return listAll(ctx, c, r, func(p api.GroupList) ([]Group, string) { return p.Groups, p.Next })
}

// GroupHistory returns a group's lag and totals over the last two hours, as far as it was in use.
func (c *Client) GroupHistory(ctx context.Context, group string) (GroupHistory, error) {
	return ask[GroupHistory](ctx, c, regional(http.MethodGet, c.inLogset("groups", group, "history"), nil))
}

// ResetGroup moves a group's checkpoints, even while consumers run.
func (c *Client) ResetGroup(ctx context.Context, group string, to ResetRequest) (ResetReply, error) {
	return ask[ResetReply](ctx, c, regional(http.MethodPost, c.inLogset("groups", group, "reset"), to))
}

// DialResult says whether a group could read its partitions.
type DialResult struct {
	OK      bool        `json:"ok"`
	Checks  []DialCheck `json:"checks"`
	Records []Record    `json:"-"`
}

// DialTest reads a sample as the group would, joining and committing nothing.
func (c *Client) DialTest(ctx context.Context, group string) (result DialResult, err error) {
	r := regional(http.MethodPost, c.inLogset("groups", group, "dial-test"), nil).asIdempotent()
	records, err := c.askRecords(ctx, r, &result)
	result.Records = records
	return result, err
}

// RemoveConsumer ends a consumer's lease, so that its partitions move at once. One that is alive registers again.
func (c *Client) RemoveConsumer(ctx context.Context, group, consumer string) error {
	return c.do(ctx, regional(http.MethodDelete, c.inLogset("groups", group, "consumers", consumer), nil))
}

// RedriveGroup writes a group's dead letters back to their topics, each once, and returns the sums of all its calls. With
// an error, they say how far it got. force passes over those of topics that the group no longer reads.
func (c *Client) RedriveGroup(ctx context.Context, group string, force bool) (RedriveReply, error) {
	sum := RedriveReply{Gaps: []Gap{}}
	for !sum.Done {
		r := regional(http.MethodPost, c.inLogset("groups", group, "redrive"), RedriveRequest{Until: sum.Until, Force: force})
		reply, err := ask[RedriveReply](ctx, c, r.asIdempotent())
		if err != nil {
			return sum, err
		}
		sum.Redriven += reply.Redriven
		sum.Skipped += reply.Skipped
		sum.Gaps = append(sum.Gaps, reply.Gaps...)
		sum.Remaining, sum.Until, sum.Done = reply.Remaining, reply.Until, reply.Done
	}
	return sum, nil
}
