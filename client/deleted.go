package client

import (
	"context"
	"net/http"
	"slices"
)

// deletions is what a consumer knows of the topics that its group has lost. It belongs to the goroutine that fetches.
type deletions struct {
	watched  []string // the ids of the topics that the consumer started with, and that the group still has
	seen     []string // the last deleted_topics that was looked into
	noneLeft bool     // whether the group then had no topics
}

// noteDeleted tells of a fetch's deleted topics if they concern this consumer. The list may be older than the consumer, and
// has only names, so the group is asked which topics it still has.
func (s *session) noteDeleted(ctx context.Context, names []string) error {
	known := &s.deletions
	if len(names) == 0 || slices.Equal(names, known.seen) {
		return nil
	}
	group, err := s.describeGroup(ctx)
	if err != nil || len(group.DeletedTopics) == 0 {
		return err // With no error, the gateways disagree for a moment. The next fetch asks again.
	}
	fresh := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(known.seen, name) })
	if len(fresh) == 0 {
		fresh = slices.Clone(names)
	}
	kept := slices.DeleteFunc(slices.Clone(known.watched), func(id string) bool { return !slices.Contains(group.TopicIDs, id) })
	noneLeft := len(group.TopicIDs) == 0
	concerned := len(kept) < len(known.watched) || noneLeft && !known.noneLeft
	*known = deletions{watched: kept, seen: names, noneLeft: noneLeft}
	switch {
	case !concerned:
		return nil
	case s.options.OnTopicsDeleted != nil:
		return s.options.OnTopicsDeleted(fresh)
	}
	s.cfg.Logger.Warn("weir: topics of the group were deleted; a new topic of the same name is not read until the group's topics are set",
		"group", s.options.ConsumerGroupName, "topics", fresh)
	return nil
}

// describeGroup asks for the consumer's group, until it is answered.
func (c *consumer) describeGroup(ctx context.Context) (page GroupPage, err error) {
	r := regional(http.MethodGet, c.inLogset("groups", c.options.ConsumerGroupName), nil)
	r.reply = &page
	err = c.retry(ctx, r)
	return page, err
}
