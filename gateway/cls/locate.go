package cls

import (
	"math"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
)

var everything = api.Page{Limit: math.MaxInt32}

// namedRegion returns the region that the request's header or host name gives, if any.
func (c *call) namedRegion() string {
	if name := c.request.Header.Get("X-TC-Region"); name != "" {
		return name
	}
	return c.access.HostRegion
}

// search tries the region that the request names, or else each that the tenant may use, until find finds something.
func (c *call) search(find func(access.Region) (found bool, err error)) (found bool, err error) {
	if name := c.namedRegion(); name != "" {
		region, err := c.access.Region(name)
		if api.CodeOf(err) == api.NotFound {
			return false, api.Errorf(api.InvalidArgument, "region %q does not exist; set the client's region to one of Weir's", api.Clip(name))
		}
		if err != nil {
			return false, err
		}
		return find(region)
	}
	// Served regions come first. One that is served elsewhere is the answer only if the tenant may use none here.
	var barred error
	searched := false
	for _, r := range c.service.Regions() {
		region, err := c.access.Region(r.Name)
		if code := api.CodeOf(err); code == api.Forbidden || code == api.WrongRegion && searched {
			barred = err
			continue
		}
		if err != nil {
			return false, err
		}
		searched = true
		found, err := find(region)
		if found || err != nil {
			return found, err
		}
	}
	if !searched {
		return false, barred
	}
	return false, nil
}

// region is for the actions that name no logset or topic.
func (c *call) region() (first access.Region, err error) {
	_, err = c.search(func(r access.Region) (bool, error) {
		first = r
		return true, nil
	})
	return first, err
}

func (c *call) logset(ref string) (logset access.Logset, err error) {
	if ref == "" {
		return logset, missing("LogsetId")
	}
	absent := refuse(noLogset, api.NotFound, "logset %q does not exist; check its id and the region", api.Clip(ref))
	found, err := c.search(func(r access.Region) (_ bool, err error) {
		logset, err = r.Logset(ref)
		switch api.CodeOf(err) {
		case api.Forbidden:
			// To a limited key, a logset that is in another region looks like one outside its reach.
			absent = err
			return false, nil
		case api.NotFound:
			return false, nil
		default:
			return true, err
		}
	})
	if !found && err == nil {
		err = absent
	}
	return logset, err
}

// topic finds a topic by its id alone, or by its name in the default logset.
func (c *call) topic(field, ref string) (topic access.Topic, err error) {
	if ref == "" {
		return topic, missing(field)
	}
	find := func(r access.Region) (found bool, err error) {
		topic, found, err = r.FindTopic(ref)
		return found, err
	}
	found, err := c.search(find)
	if !found && err == nil {
		// Another gateway may have made it a moment ago.
		found, err = c.search(func(r access.Region) (bool, error) {
			if err := r.Sync(); err != nil {
				return false, err
			}
			return find(r)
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

func (c *call) group(ref groupRef) (access.Logset, access.Group, error) {
	if ref.ConsumerGroup == "" {
		return access.Logset{}, access.Group{}, missing("ConsumerGroup")
	}
	logset, err := c.logset(ref.LogsetID)
	if err != nil {
		return access.Logset{}, access.Group{}, err
	}
	group, err := logset.Group(ref.ConsumerGroup)
	return logset, group, err
}
