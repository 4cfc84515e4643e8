package kafka

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// The settings of a topic, by Kafka's names. -1 is no limit.
const (
	retentionMillis = "retention.ms"
	retentionBytes  = "retention.bytes"
	cleanupPolicy   = "cleanup.policy"
	// longestRetention stands for no limit.
	longestRetention api.Seconds = 100 * 365 * 24 * 3600
)

func createTopics(r *request, request *kmsg.CreateTopicsRequest, reply *kmsg.CreateTopicsResponse) {
	for _, asked := range request.Topics {
		answer := kmsg.NewCreateTopicsResponseTopic()
		answer.Topic = asked.Topic
		settings, invalid := topicSettings(asked)
		err := r.change(settings, func(l access.Logset) error {
			if invalid != nil {
				return invalid
			}
			if request.ValidateOnly {
				return checkFree(l, asked.Topic)
			}
			t, err := l.CreateTopic(settings)
			if err == nil {
				answer.TopicID, answer.NumPartitions, answer.ReplicationFactor = topicID(t.ID), int32(len(t.Partitions)), 1
			}
			return err
		})
		answer.ErrorCode, answer.ErrorMessage = adminCodes.of(err), messageOf(err)
		reply.Topics = append(reply.Topics, answer)
	}
}

func checkFree(l access.Logset, name string) error {
	_, err := l.Topic(name)
	if err == nil {
		return api.Errorf(api.AlreadyExists, "topic %q already exists", name)
	}
	if api.CodeOf(err) == api.NotFound {
		return nil
	}
	return err
}

// topicSettings ignores the replication factor, which is the deployment's. It refuses a setting that would have no effect.
func topicSettings(asked kmsg.CreateTopicsRequestTopic) (api.TopicSettings, error) {
	count := max(int(asked.NumPartitions), len(asked.ReplicaAssignment), 1)
	settings := api.TopicSettings{Name: asked.Topic, Partitions: &count}
	if err := api.CheckName("the topic's name", asked.Topic); err != nil {
		return settings, refuse(kerr.InvalidTopicException, "%s", publicError(err).Message)
	}
	if count > topics.MaxPartitions {
		return settings, refuse(kerr.InvalidPartitions, "a topic may have %d partitions", topics.MaxPartitions)
	}
	for _, config := range asked.Configs {
		value := *cmp.Or(config.Value, new(""))
		n, notNumber := strconv.ParseInt(value, 10, 64)
		switch {
		case config.Name == retentionMillis && notNumber == nil && n < 0:
			settings.Retention = new(longestRetention)
		case config.Name == retentionMillis && notNumber == nil:
			settings.Retention = new(api.Seconds(n) / 1000)
		case config.Name == retentionBytes && notNumber == nil:
			settings.RetentionBytes = new(min(max(n, 0), math.MaxInt64/topics.MaxPartitions) * int64(count)) // Kafka's is for each partition.
		case config.Name == cleanupPolicy && value == "delete", config.Name == "min.insync.replicas", config.Name == "compression.type":
		default:
			return settings, refuse(kerr.InvalidConfig, "%s=%s is not supported; a topic takes %s, %s and %s=delete",
				api.Clip(config.Name), api.Clip(value), retentionMillis, retentionBytes, cleanupPolicy)
		}
	}
	return settings, nil
}

// deleteTopics deletes one that a group reads too, as Kafka does.
func deleteTopics(r *request, request *kmsg.DeleteTopicsRequest, reply *kmsg.DeleteTopicsResponse) {
	all := request.Topics
	for _, name := range request.TopicNames {
		all = append(all, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	for _, asked := range all {
		ref := topicRef(asked.Topic, asked.TopicID)
		err := r.change(map[string]string{"topic": api.Clip(ref)}, func(l access.Logset) error {
			t, err := l.Topic(ref)
			if err != nil {
				return err
			}
			return t.Delete(true)
		})
		reply.Topics = append(reply.Topics, kmsg.DeleteTopicsResponseTopic{
			Topic: asked.Topic, TopicID: asked.TopicID, ErrorCode: adminCodes.of(err), ErrorMessage: messageOf(err),
		})
	}
}

func createPartitions(r *request, request *kmsg.CreatePartitionsRequest, reply *kmsg.CreatePartitionsResponse) {
	for _, asked := range request.Topics {
		err := r.change(map[string]any{"topic": api.Clip(asked.Topic), "partitions": asked.Count}, func(l access.Logset) error {
			t, err := l.Topic(asked.Topic)
			if err != nil {
				return err
			}
			more := int(asked.Count) - len(t.Partitions)
			if more < 1 || t.Writable()+more > topics.MaxPartitions {
				return refuse(kerr.InvalidPartitions, "topic %q has %d partitions; give more, up to %d writable ones",
					t.Name, len(t.Partitions), topics.MaxPartitions)
			}
			for err == nil && !request.ValidateOnly && len(t.Partitions) < int(asked.Count) {
				t, err = t.Split(t.Widest())
			}
			return err
		})
		reply.Topics = append(reply.Topics, kmsg.CreatePartitionsResponseTopic{Topic: asked.Topic, ErrorCode: adminCodes.of(err), ErrorMessage: messageOf(err)})
	}
}

// describeConfigs gives a broker no settings.
func describeConfigs(r *request, request *kmsg.DescribeConfigsRequest, reply *kmsg.DescribeConfigsResponse) {
	for _, asked := range request.Resources {
		answer := kmsg.DescribeConfigsResponseResource{ResourceType: asked.ResourceType, ResourceName: asked.ResourceName}
		err := r.use(access.AnyKey, access.ControlClass, func(l access.Logset) error {
			if asked.ResourceType != kmsg.ConfigResourceTypeTopic {
				return nil
			}
			t, err := l.Topic(asked.ResourceName)
			if err == nil {
				answer.Configs = topicConfigs(t, asked.ConfigNames)
			}
			return err
		})
		answer.ErrorCode, answer.ErrorMessage = adminCodes.of(err), messageOf(err)
		reply.Resources = append(reply.Resources, answer)
	}
}

func topicConfigs(t access.Topic, wanted []string) (configs []kmsg.DescribeConfigsResponseResourceConfig) {
	values := map[string]string{
		cleanupPolicy:       "delete",
		retentionMillis:     strconv.FormatInt(t.Retention.Duration().Milliseconds(), 10),
		retentionBytes:      strconv.FormatInt(cmp.Or(t.RetentionBytes/int64(t.Writable()), -1), 10),
		"max.message.bytes": strconv.Itoa(record.MaxBody),
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if len(wanted) == 0 || slices.Contains(wanted, name) {
			configs = append(configs, kmsg.DescribeConfigsResponseResourceConfig{
				Name: name, Value: new(values[name]), ReadOnly: true, Source: kmsg.ConfigSourceDynamicTopicConfig,
			})
		}
	}
	return configs
}
