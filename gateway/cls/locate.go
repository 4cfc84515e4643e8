package cls

import (
	"math"

	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/topics"
)

var everything = api.Page{Limit: math.MaxInt32}

// namedRegion returns the region that the request's header or host name gives, if any.
func (c *call) namedRegion() string {
	if name := c.request.Header.Get("X-TC-Region"); name != "" {
		return name
	}
	return c.host.HostRegion()
}

// search enters the region that the request names, or else each that the tenant may use, until look finds something.
func (c *call) search(look func() (found bool, err error)) (found bool, err error) {
	if name := c.namedRegion(); name != "" {
		c.region, err = c.host.EnterRegion(name)
		if api.CodeOf(err) == api.NotFound {
			return false, api.Errorf(api.InvalidArgument, "region %q does not exist; set the client's region to one of Weir's", api.Clip(name))
		}
		if err != nil {
			return false, err
		}
		return look()
	}
	// Served regions come first. One that is served elsewhere is the answer only if the tenant may use none here.
	var barred error
	c.region = nil
	for _, r := range c.regions.Known() {
		region, err := c.host.EnterRegion(r.Name)
		if code := api.CodeOf(err); code == api.Forbidden || code == api.WrongRegion && c.region != nil {
			barred = err
			continue
		}
		if err != nil {
			return false, err
		}
		c.region = region
		if found, err := look(); found || err != nil {
			return found, err
		}
	}
	if c.region == nil {
		return false, barred
	}
	return false, nil
}

// enterRegion is for the actions that name no logset or topic.
func (c *call) enterRegion() error {
	_, err := c.search(func() (bool, error) { return true, nil })
	return err
}

func (c *call) logset(ref string) (logset *topics.Logset, err error) {
	if ref == "" {
		return nil, missing("LogsetId")
	}
	absent := refuse(noLogset, api.NotFound, "logset %q does not exist; check its id and the region", api.Clip(ref))
	found, err := c.search(func() (_ bool, err error) {
		// To a limited key, a logset that is in another region looks like one outside its reach.
		if logset, err = c.host.EnterLogset(ref); api.CodeOf(err) == api.Forbidden {
			absent = err
		} else if api.CodeOf(err) != api.NotFound {
			return true, err
		}
		return false, nil
	})
	if !found && err == nil {
		err = absent
	}
	return logset, err
}

// topic finds a topic by its id alone, or by its name in the default logset.
func (c *call) topic(field, ref string) (topic *topics.Topic, err error) {
	if ref == "" {
		return nil, missing(field)
	}
	look := func() (bool, error) {
		if topic = c.region.Directory.TopicByID(c.tenant, ref); topic != nil {
			_, err := c.host.EnterLogset(topic.Parent)
			return true, err
		}
		list, err := c.region.Directory.Logsets(c.ctx, c.tenant, everything)
		for _, l := range list.Logsets {
			if l.Name != topics.DefaultLogset {
				continue
			}
			if topic = c.region.Directory.Lookup(l.ID, ref); topic != nil {
				_, err := c.host.EnterLogset(l.ID)
				return true, err
			}
		}
		return false, err
	}
	found, err := c.search(look)
	if !found && err == nil {
		// Another gateway may have made it a moment ago.
		found, err = c.search(func() (bool, error) {
			if err := c.region.Catalog.Sync(c.ctx); err != nil {
				return false, err
			}
			return look()
		})
	}
	if !found && err == nil {
		err = refuse(noTopic, api.NotFound, "topic %q does not exist; check its id and the region", api.Clip(ref))
	}
	return topic, err
}

// groupRef is how a request names a group.
type groupRef struct {
	LogsetID      string `json:"LogsetId"`
	ConsumerGroup string
}

func (c *call) group(ref groupRef) (*topics.Logset, *groups.Group, error) {
	if ref.ConsumerGroup == "" {
		return nil, nil, missing("ConsumerGroup")
	}
	logset, err := c.logset(ref.LogsetID)
	if err != nil {
		return nil, nil, err
	}
	group, err := c.region.Groups.Group(c.ctx, logset, ref.ConsumerGroup)
	return logset, group, err
}
