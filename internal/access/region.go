package access

import (
	"cmp"
	"math"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/regions"
)

// scope is where a call has been let in. Every handle has one.
type scope struct {
	call   *Call
	region *regions.Region
	logset *topics.Logset // nil in a Region
}

// Region is a region that the call may use.
type Region struct{ scope }

// Region fails unless the tenant may use the region, and this gateway serves it and is in touch with its cluster.
func (c *Call) Region(name string) (Region, error) {
	r, err := c.findRegion(name)
	if err != nil {
		return Region{}, err
	}
	if err := r.spendControl(); err != nil {
		return Region{}, err
	}
	return r, nil
}

// Logset is Region and then Region.Logset, but a call that is refused the logset spends no quota.
func (c *Call) Logset(region, ref string) (Logset, error) {
	r, err := c.findRegion(region)
	if err != nil {
		return Logset{}, err
	}
	l, err := r.Logset(ref)
	if err != nil {
		return Logset{}, err
	}
	if err := r.spendControl(); err != nil {
		return Logset{}, err
	}
	return l, nil
}

func (c *Call) findRegion(name string) (Region, error) {
	if !c.admitted {
		return Region{}, errNotAdmitted
	}
	region, here := c.service.regions.Get(name)
	if !here && !c.service.IsRegion(name) {
		return Region{}, api.Errorf(api.NotFound, "region %q does not exist; GET /v1/regions lists yours", api.Clip(name))
	}
	if err := c.checkRegion(name); err != nil {
		return Region{}, err
	}
	if !here {
		return Region{}, c.wrongRegion(name, "is served elsewhere")
	}
	if c.HostRegion != "" && c.HostRegion != name {
		return Region{}, c.wrongRegion(name, "is not served under a host name of region "+c.HostRegion)
	}
	if err := region.CheckFence(c.ctx); err != nil {
		return Region{}, err
	}
	if !c.Frequent {
		var err error
		c.WithoutTurn(func() { err = region.Catalog.Sync(c.ctx) })
		if err != nil {
			return Region{}, err
		}
	}
	return Region{scope{call: c, region: region}}, nil
}

func (c *Call) checkRegion(name string) error {
	if t := c.caller.Tenant; !t.Reaches(name) {
		return api.Errorf(api.Forbidden, "tenant %q may not use region %q; GET /v1/regions lists those it may", t.Name, name)
	}
	return nil
}

// wrongRegion sends the caller to a region's endpoint on the network that it came by. The message names the endpoint
// too, because not every protocol has a field for it.
func (c *Call) wrongRegion(name, why string) error {
	e := api.Errorf(api.WrongRegion, "region %q %s", name, why)
	for _, r := range c.service.Regions() {
		switch {
		case r.Name != name:
		case c.Network == regions.Internal:
			e.Endpoint = r.InternalEndpoint
		default:
			e.Endpoint = r.PublicEndpoint
		}
	}
	if e.Endpoint == "" {
		e.Message += ", and has no " + string(c.Network) + " endpoint; GET /v1/regions lists its others"
	} else {
		e.Message += "; call " + e.Endpoint
	}
	return e
}

// Sync brings this gateway's copy of the catalog up to date, for a frequent call that has missed something.
func (r Region) Sync() error {
	if err := r.call.Require(AnyKey); err != nil {
		return err
	}
	return r.region.Catalog.Sync(r.call.ctx)
}

// Logset finds a logset by id or name. It tells a limited key nothing of other logsets, not even which exist.
func (r Region) Logset(ref string) (Logset, error) {
	c := r.call
	if err := c.Require(AnyKey); err != nil {
		return Logset{}, err
	}
	logset, err := r.region.Directory.Logset(c.ctx, c.tenantID(), ref)
	switch {
	case api.CodeOf(err) == api.NotFound:
		return Logset{}, cmp.Or(c.checkLogset(ref), err)
	case err != nil:
		return Logset{}, err
	case !c.caller.ReachesLogset(logset.ID, logset.Name):
		return Logset{}, c.checkLogset(ref)
	}
	return Logset{logset, scope{c, r.region, logset}}, nil
}

func (c *Call) checkLogset(ref string) error {
	if !c.caller.ReachesLogset(ref) {
		return api.Errorf(api.Forbidden, "key %s may not use logset %q; use a key that lists it", c.caller.KeyID, api.Clip(ref))
	}
	return nil
}

// Logsets lists those within the key's reach.
func (r Region) Logsets(page api.Page) (api.LogsetList, error) {
	c := r.call
	if err := c.Require(AnyKey); err != nil {
		return api.LogsetList{}, err
	}
	if !c.caller.Limited() {
		return r.region.Directory.Logsets(c.ctx, c.tenantID(), page)
	}
	list, err := r.region.Directory.Logsets(c.ctx, c.tenantID(), api.Page{After: page.After, Limit: math.MaxInt32})
	list.Logsets = slices.DeleteFunc(list.Logsets, func(l api.Logset) bool { return !c.caller.ReachesLogset(l.ID, l.Name) })
	if len(list.Logsets) > page.Limit {
		list.Logsets = list.Logsets[:page.Limit]
		list.Next = list.Logsets[page.Limit-1].Name
	}
	return list, err
}

// CreateLogset makes a logset whose name is within the key's reach.
func (r Region) CreateLogset(settings api.LogsetSettings) (api.Logset, error) {
	c := r.call
	if err := c.Require(Admin); err != nil {
		return api.Logset{}, err
	}
	if err := cmp.Or(c.checkLogset(settings.Name), c.checkWholeLogset(), c.CheckWritable()); err != nil {
		return api.Logset{}, err
	}
	logset, err := r.region.Directory.CreateLogset(c.ctx, c.tenantID(), settings)
	if err != nil {
		return api.Logset{}, err
	}
	r.audit()
	return logset.View(), nil
}

// FindTopic finds a topic by its id alone, or by its name in the default logset, in this gateway's copy of the catalog.
func (r Region) FindTopic(ref string) (t Topic, found bool, err error) {
	c, directory := r.call, r.region.Directory
	if err := c.Require(AnyKey); err != nil {
		return Topic{}, false, err
	}
	topic := directory.TopicByID(c.tenantID(), ref)
	if topic == nil {
		logset, err := directory.Logset(c.ctx, c.tenantID(), topics.DefaultLogset)
		if err != nil {
			return Topic{}, false, err
		}
		topic = directory.Lookup(logset.ID, ref)
	}
	if topic == nil {
		return Topic{}, false, nil
	}
	l, err := r.Logset(topic.Parent)
	if err != nil {
		return Topic{}, true, err
	}
	if err := l.checkTopicRefs(topic.ID); err != nil {
		return Topic{}, true, err
	}
	return newTopic(topic, l.scope), true, nil
}
