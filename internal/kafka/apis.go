package kafka

import (
	"maps"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// call is one of Kafka's calls that Weir answers.
type call struct {
	min, max int16 // versions
	// frequent calls work from this gateway's copy of the catalog, and are logged only when they fail.
	frequent bool
	unsigned bool // it may come before signing in
	handle   func(*request, kmsg.Request) kmsg.Response
}

// handler gives fn an empty reply of the request's version to fill in.
func handler[Request kmsg.Request, Response kmsg.Response](fn func(*request, Request, Response)) func(*request, kmsg.Request) kmsg.Response {
	return func(r *request, body kmsg.Request) kmsg.Response {
		reply := body.ResponseKind()
		fn(r, body.(Request), reply.(Response))
		return reply
	}
}

// calls is made by a function, since ApiVersions lists it.
var calls map[kmsg.Key]call

func init() { //nolint:gochecknoinits // The table refers to itself through apiVersions.
	calls = map[kmsg.Key]call{
		kmsg.ApiVersions:      {max: 3, unsigned: true, frequent: true, handle: handler(apiVersions)},
		kmsg.SASLHandshake:    {max: 1, unsigned: true, frequent: true, handle: handler(saslHandshake)},
		kmsg.SASLAuthenticate: {max: 2, unsigned: true, frequent: true, handle: handler(saslAuthenticate)},
		kmsg.Metadata:         {max: 12, handle: handler(metadata)},

		// Versions 0 to 2 of Produce are refused, but librdkafka compresses nothing unless they are offered.
		kmsg.Produce:        {max: 9, frequent: true, handle: handler(produce)},
		kmsg.InitProducerID: {max: 4, frequent: true, handle: handler(initProducerID)},
		kmsg.Fetch:          {min: 4, max: 12, frequent: true, handle: handler(fetch)},
		kmsg.ListOffsets:    {min: 1, max: 7, handle: handler(listOffsets)},

		kmsg.FindCoordinator:        {max: 4, frequent: true, handle: handler(findCoordinator)},
		kmsg.JoinGroup:              {max: 9, handle: handler(joinGroup)},
		kmsg.SyncGroup:              {max: 5, frequent: true, handle: handler(syncGroup)},
		kmsg.Heartbeat:              {max: 4, frequent: true, handle: handler(heartbeat)},
		kmsg.LeaveGroup:             {max: 5, handle: handler(leaveGroup)},
		kmsg.ConsumerGroupHeartbeat: {max: 1, frequent: true, handle: handler(consumerGroupHeartbeat)},
		kmsg.OffsetCommit:           {min: 1, max: 9, frequent: true, handle: handler(offsetCommit)},
		kmsg.OffsetFetch:            {min: 1, max: 9, handle: handler(offsetFetch)},

		kmsg.ListGroups:            {max: 5, handle: handler(listGroups)},
		kmsg.DescribeGroups:        {max: 5, handle: handler(describeGroups)},
		kmsg.ConsumerGroupDescribe: {max: 1, handle: handler(consumerGroupDescribe)},
		kmsg.DeleteGroups:          {max: 2, handle: handler(deleteGroups)},
		kmsg.CreateTopics:          {max: 7, handle: handler(createTopics)},
		kmsg.DeleteTopics:          {max: 6, handle: handler(deleteTopics)},
		kmsg.DescribeConfigs:       {max: 4, handle: handler(describeConfigs)},
		kmsg.CreatePartitions:      {max: 3, handle: handler(createPartitions)},
	}
}

// Calls lists the calls that are served.
func Calls() []kmsg.Key { return slices.Sorted(maps.Keys(calls)) }

func apiVersions(r *request, request *kmsg.ApiVersionsRequest, reply *kmsg.ApiVersionsResponse) {
	r.conn.software = request.ClientSoftwareName
	reply.ApiKeys = offeredVersions()
}

func offeredVersions() (offered []kmsg.ApiVersionsResponseApiKey) {
	for _, key := range Calls() {
		offered = append(offered, kmsg.ApiVersionsResponseApiKey{ApiKey: int16(key), MinVersion: calls[key].min, MaxVersion: calls[key].max})
	}
	return offered
}

// unsupported returns the refusal of a call or a version that is not offered, or nil where its reply has no place for one.
func unsupported(h header, body kmsg.Request) kmsg.Response {
	if h.key == kmsg.ApiVersions {
		return &kmsg.ApiVersionsResponse{ErrorCode: kerr.UnsupportedVersion.Code, ApiKeys: offeredVersions()}
	}
	if body == nil {
		return nil
	}
	reply := body.ResponseKind()
	code := reflect.ValueOf(reply).Elem().FieldByName("ErrorCode")
	if _, offered := calls[h.key]; offered || !code.IsValid() {
		return nil
	}
	code.SetInt(int64(kerr.UnsupportedVersion.Code))
	return reply
}
