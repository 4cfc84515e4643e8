package topics

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestATopicIsStoredShortUntilItsRoutingChanges(t *testing.T) {
	fresh := &Topic{Routing: evenRouting(MaxPartitions)}
	for topic, short := range map[*Topic]bool{fresh: true, {Routing: *fresh.successor()}: false} {
		stored, err := json.Marshal(topic.Pack())
		if err != nil || (len(stored) < 200) != short {
			t.Errorf("version %d is stored in %d bytes, %v", topic.Version, len(stored), err)
		}
		var read Topic
		if err := json.Unmarshal(stored, &read); err != nil {
			t.Fatal(err)
		}
		if err := read.Unpack(); err != nil || !reflect.DeepEqual(&read, topic) {
			t.Errorf("version %d is read as another topic, %v", topic.Version, err)
		}
	}
	if err := (&Topic{Even: MaxPartitions + 1}).Unpack(); err == nil {
		t.Error("too many partitions were accepted")
	}
}
