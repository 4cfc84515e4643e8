package client

import (
	"encoding/json"
	"testing"
)

// FuzzParameterFile: the settings of a file that is taken can be sent, with times that the API takes.
func FuzzParameterFile(f *testing.F) {
	f.Add([]byte("consumer_group_name: 007\ntopic_ids: a, b\noffset_start_time: 10m\noffset_end_time: now\nheartbeat_interval: 0.5\n"))
	f.Add([]byte(`{"topic_ids": ["a"], "offset_start_time": 1798176800, "offset_end_time": 0, "max_fetch_log_group_size": 1024}`))
	f.Add([]byte("heartbeat_interval: .nan\n"))
	f.Add([]byte("consumer_name: &a x\nquery: *a\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		var cfg ConsumerConfig
		if cfg.parse(text) != nil {
			return
		}
		for _, moment := range []Moment{cfg.OffsetStartTime, cfg.OffsetEndTime} {
			if _, err := moment.Normal("the time"); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := json.Marshal(cfg.fields()); err != nil {
			t.Fatal(err)
		}
	})
}
