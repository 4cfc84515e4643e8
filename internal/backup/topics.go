package backup

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/topics"
)

// topicCopier takes each topic's logs under one routing. A log that had seen a newer routing than its restored topic
// would refuse every write, and one older than its topic's would lack the offsets that barriers name.
type topicCopier struct {
	*Service
	archive *writer
	logs    map[string][]string // by <region>_<topic>_; listed after the routings that they are taken under
}

func (c *topicCopier) listLogs(ctx context.Context) error {
	names, err := c.streams(ctx, (*broker.Conn).Logs)
	c.logs = map[string][]string{}
	for _, name := range names {
		topic := name[:strings.LastIndex(name, "_")+1]
		c.logs[topic] = append(c.logs[topic], name)
	}
	return err
}

// copyRegion takes the logs of a catalog's topics, and amends the catalog to fit them.
func (c *topicCopier) copyRegion(ctx context.Context, region string, catalog documents) error {
	for _, key := range slices.Sorted(maps.Keys(catalog)) {
		if kindOf(key) != topicKind {
			continue
		}
		var t topics.Topic
		if err := json.Unmarshal(catalog[key], &t); err != nil {
			return err
		}
		exists, err := c.copyTopic(ctx, region, &t)
		if err != nil {
			return err
		}
		if !exists {
			delete(catalog, key)
		} else if catalog[key], err = json.Marshal(&t); err != nil {
			return err
		}
	}
	return nil
}

// copyTopic takes t's logs until its routing has stood still throughout, and leaves that routing in t. Its other settings
// stay as the catalog had them: a newer name might be another topic's there. A topic that has been deleted is left out,
// since nothing says any longer which routing its logs had.
func (c *topicCopier) copyTopic(ctx context.Context, region string, t *topics.Topic) (exists bool, err error) {
	for range attempts {
		logs := c.logs[region+"_"+t.ID+"_"]
		for _, name := range logs {
			if err := c.copyLog(ctx, c.archive, name); err != nil {
				return false, err
			}
		}
		now, err := c.readTopic(ctx, region, t.ID)
		if err != nil {
			return false, err
		}
		// A change is recorded before any log hears of it, and ends only by raising the version.
		if now != nil && now.Version == t.Version && (now.Change == nil) == (t.Change == nil) {
			return true, nil
		}
		for _, name := range logs {
			if err := c.archive.frame(dropFrame, []byte(name)); err != nil {
				return false, err
			}
		}
		if now == nil {
			return false, nil
		}
		t.Routing, t.Change = now.Routing, now.Change
		if err := c.listLogs(ctx); err != nil {
			return false, err
		}
	}
	return false, api.Errorf(api.Unavailable, "the partitions of topic %s change faster than they are copied; try again", t.ID)
}

// readTopic asks the leader. It returns nil for a topic that has been deleted.
func (s *Service) readTopic(ctx context.Context, region, id string) (t *topics.Topic, err error) {
	m, err := s.table(region+catalogSuffix).Get(ctx, topicKind+"."+id)
	if errors.Is(err, broker.ErrNoMessage) || err == nil && len(m.Data) == 0 {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(m.Data, &t)
	}
	return t, err
}
