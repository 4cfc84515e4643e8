package cls

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// The number of items in a page of a list.
const (
	defaultLimit = 20
	maxLimit     = 1000
)

type logsetRequest struct {
	LogsetID   string `json:"LogsetId"`
	LogsetName string
}

func createLogset(c *call, r logsetRequest) (fields, error) {
	if r.LogsetName == "" {
		return nil, missing("LogsetName")
	}
	region, err := c.region()
	if err != nil {
		return nil, err
	}
	logset, err := region.CreateLogset(api.LogsetSettings{Name: r.LogsetName})
	if err != nil {
		return nil, named(err, api.AlreadyExists, "InvalidParameter.LogsetConflict")
	}
	return fields{"LogsetId": logset.ID}, nil
}

func deleteLogset(c *call, r logsetRequest) (fields, error) {
	logset, err := c.logset(r.LogsetID)
	if err != nil {
		return nil, err
	}
	err = logset.Delete(false)
	return fields{"LogsetId": logset.ID}, named(err, api.Conflict, "FailedOperation.LogsetNotEmpty")
}

func describeLogsets(c *call, r listRequest) (fields, error) {
	logsets, err := c.logsets(r, "logsetId", "logsetName")
	if err != nil {
		return nil, err
	}
	found := []fields{}
	for _, l := range page(r, logsets) {
		topics, err := l.Topics()
		if err != nil {
			return nil, err
		}
		found = append(found, fields{
			"LogsetId": l.ID, "LogsetName": l.Name, "CreateTime": spellTime(l.CreatedAt), "TopicCount": len(topics),
		})
	}
	return fields{"TotalCount": len(logsets), "Logsets": found}, nil
}

// logsets returns those within the key's reach that pass the request's filters, which may have the keys given.
func (c *call) logsets(r listRequest, keys ...string) ([]access.Logset, error) {
	if err := r.check(keys); err != nil {
		return nil, err
	}
	region, err := c.region()
	if err != nil {
		return nil, err
	}
	list, err := region.Logsets(everything)
	if err != nil {
		return nil, err
	}
	var found []access.Logset
	for _, l := range list.Logsets {
		if !r.passes("logsetId", l.ID) || !r.passes("logsetName", l.Name) {
			continue
		}
		logset, err := region.Logset(l.ID)
		switch {
		case err == nil:
			found = append(found, logset)
		case api.CodeOf(err) != api.Forbidden && api.CodeOf(err) != api.NotFound:
			return nil, err
		}
	}
	return found, nil
}

type listRequest struct {
	Filters []struct {
		Key    string
		Values []string
	}
	Offset, Limit int
}

func (r listRequest) check(keys []string) error {
	if r.Offset < 0 || r.Limit < 0 || r.Limit > maxLimit {
		return api.Errorf(api.InvalidArgument, "Offset is %d and Limit %d; give 0 or more, and a Limit of at most %d", r.Offset, r.Limit, maxLimit)
	}
	for _, f := range r.Filters {
		if !slices.Contains(keys, f.Key) {
			return api.Errorf(api.InvalidArgument, "filter key %q is unknown; use one of: %s", api.Clip(f.Key), strings.Join(keys, ", "))
		}
	}
	return nil
}

func (r listRequest) passes(key, value string) bool {
	for _, f := range r.Filters {
		if f.Key == key && !slices.Contains(f.Values, value) {
			return false
		}
	}
	return true
}

func page[T any](r listRequest, all []T) []T {
	rest := all[min(r.Offset, len(all)):]
	return rest[:min(cmp.Or(r.Limit, defaultLimit), len(rest))]
}

func spellTime(t record.Millis) string { return time.UnixMilli(int64(t)).UTC().Format(time.DateTime) }
