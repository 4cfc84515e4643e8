package cls

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/record"
)

const version = "2020-10-16"

// action is one call of the dialect.
type action struct {
	rule     access.Rule
	class    access.Class // access.ControlClass unless it is given
	handle   func(*call) (Reply, error)
	frequent bool // see access.Request
}

// isUpload reports whether the body is records.
func (a action) isUpload() bool { return a.class == access.WriteClass }

// actions are found by path, or for the Cloud API by X-TC-Action.
var actions = map[string]action{
	uploadPath:  {rule: access.Write, class: access.WriteClass, handle: structuredLog, frequent: true},
	"UploadLog": {rule: access.Write, class: access.WriteClass, handle: uploadLog, frequent: true},
	pullPath:    {rule: access.Consume, class: access.ReadClass, handle: pull, frequent: true},

	// A worker creates or modifies its group each time it starts, as registering does in the native API.
	"CreateConsumerGroup":     {rule: access.Consume, class: access.LeaseClass, handle: cloud(createGroup)},
	"ModifyConsumerGroup":     {rule: access.Consume, class: access.LeaseClass, handle: cloud(modifyGroup)}, // Admin, to change its topics
	"DeleteConsumerGroup":     {rule: access.Admin, handle: cloud(deleteGroup)},
	"DescribeConsumerGroups":  {rule: access.AnyKey, handle: cloud(describeGroups)},
	"SendConsumerHeartbeat":   {rule: access.Consume, class: access.LeaseClass, handle: cloud(heartbeat), frequent: true},
	"DescribeConsumerOffsets": {rule: access.Consume, class: access.LeaseClass, handle: cloud(describeOffsets)},
	"CommitConsumerOffsets":   {rule: access.Consume, class: access.LeaseClass, handle: cloud(commitOffsets), frequent: true}, // Admin, to reset

	"CreateLogset":       {rule: access.Admin, handle: cloud(createLogset)},
	"DeleteLogset":       {rule: access.Admin, handle: cloud(deleteLogset)},
	"DescribeLogsets":    {rule: access.AnyKey, handle: cloud(describeLogsets)},
	"CreateTopic":        {rule: access.Admin, handle: cloud(createTopic)},
	"ModifyTopic":        {rule: access.Admin, handle: cloud(modifyTopic)},
	"DeleteTopic":        {rule: access.Admin, handle: cloud(deleteTopic)},
	"DescribeTopics":     {rule: access.AnyKey, handle: cloud(describeTopics)},
	"DescribePartitions": {rule: access.AnyKey, handle: cloud(describePartitions)},
	"SplitPartition":     {rule: access.Admin, handle: cloud(splitPartition)},
	"MergePartition":     {rule: access.Admin, handle: cloud(mergePartition)},
}

// Actions lists what the dialect serves: the paths that are actions themselves, and the values of X-TC-Action.
func Actions() []string { return slices.Sorted(maps.Keys(actions)) }

func findAction(r *http.Request) (name string, a action, err error) {
	if r.URL.Path != cloudPath {
		return r.URL.Path, actions[r.URL.Path], nil
	}
	name = r.Header.Get("X-TC-Action")
	a, known := actions[name]
	switch given := r.Header.Get("X-TC-Version"); {
	case name == "":
		err = missing("the header X-TC-Action")
	case !known || name[0] == '/':
		err = refuse("InvalidAction", api.InvalidArgument, "action %q is not served here; docs/cls.md lists those that are", api.Clip(name))
	case given != "" && given != version:
		err = api.Errorf(api.InvalidArgument, "X-TC-Version is %q; use %s", api.Clip(given), version)
	}
	return name, a, err
}

// fields are the members of a JSON object in a reply. No list in them may be nil: the vendor's clients fail on null.
type fields = map[string]any

// cloud makes a handler of a Cloud API action that takes and gives JSON.
func cloud[T any](do func(*call, T) (fields, error)) func(*call) (Reply, error) {
	return func(c *call) (Reply, error) {
		request, err := decode[T](c)
		if err != nil {
			return Reply{}, err
		}
		c.access.Settings = request
		response, err := do(c, request)
		if err != nil {
			return Reply{}, err
		}
		return cloudReply(c.access.ID, response), nil
	}
}

func cloudReply(id string, response fields) Reply {
	response["RequestId"] = id
	return jsonReply(http.StatusOK, fields{"Response": response})
}

func jsonReply(status int, value fields) Reply {
	body, _ := json.Marshal(value) // Replies hold only text, whole numbers and lists of them.
	return Reply{Status: status, ContentType: "application/json", Body: body}
}

// decode reads a JSON body. Unknown fields are passed over, because programs set many that mean nothing here.
func decode[T any](c *call) (value T, err error) {
	if err := c.receive(); err != nil || len(bytes.TrimSpace(c.body)) == 0 {
		return value, err
	}
	if err := c.access.ReserveJSON(c.body); err != nil {
		return value, err
	}
	err = json.Unmarshal(c.body, &value)
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && e.Field != "" {
		return value, api.Errorf(api.InvalidArgument, "%s cannot be this %s", e.Field, api.Clip(e.Value))
	}
	if err != nil {
		return value, api.Errorf(api.InvalidArgument, "the body is not a valid JSON object").Because(err)
	}
	return value, nil
}

// receive reads the body as it was sent, unless that has been done.
func (c *call) receive() error {
	if c.release != nil {
		return nil
	}
	if err := c.readBody(); err != nil {
		return c.wire.Explain(err)
	}
	return nil
}

func (c *call) readBody() (err error) {
	if c.action.isUpload() {
		c.body, c.release, err = ingest.ReadBody(c.wire, "", c.request.ContentLength)
		return err
	}
	c.release = func() {}
	c.body, err = c.access.ReadControlBody(c.keyID, c.wire)
	if len(c.body) > access.MaxControlBody {
		return api.Errorf(api.TooLarge, "the body is over %d bytes, the most for a call without logs", access.MaxControlBody)
	}
	return err
}

// mostOnWire bounds the size of an upload's body before it has been read.
func (c *call) mostOnWire() int {
	if length := c.request.ContentLength; length >= 0 {
		return int(min(length, record.MaxRequest))
	}
	return record.MaxRequest
}
