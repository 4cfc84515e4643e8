package client_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/weir/weir/client"
)

func load(t *testing.T, text string) (client.ConsumerConfig, error) {
	path := filepath.Join(t.TempDir(), "consumer.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return client.LoadConsumerConfig(path)
}

func TestLoadConsumerConfig(t *testing.T) {
	const yaml = `# Billing
endpoint: http://127.0.0.1:1
region: west
logset_id: 007
internal: true
consumer_group_name: billing
consumer_name:
topic_ids: a, b
heartbeat_interval: 0.5
offset_start_time: 1700000000
offset_end_time: 2026-01-02T15:04:05Z
max_fetch_log_group_size: 4096
query: 'v("\/😀")'
`
	const json = `{
	"endpoint": "http:\/\/127.0.0.1:1", "region": "west", "logset_id": "007", "internal": true,
	"consumer_group_name": "billing", "consumer_name": null, "topic_ids": ["a", "b"], "heartbeat_interval": 0.5,
	"offset_start_time": 1700000000, "offset_end_time": "2026-01-02T15:04:05Z", "max_fetch_log_group_size": 4096,
	"query": "v(\"\\/\ud83d\ude00\")"
}`
	want := client.ConsumerConfig{
		Config:            client.Config{Endpoint: "http://127.0.0.1:1", Region: "west", LogsetID: "007", Internal: true},
		ConsumerGroupName: "billing", TopicIDs: client.TopicRefs{"a", "b"}, HeartbeatInterval: 0.5, MaxFetchLogGroupSize: 4096,
		OffsetStartTime: "1700000000", OffsetEndTime: "2026-01-02T15:04:05Z", Query: `v("\/😀")`,
	}
	for _, text := range []string{yaml, json} {
		windows := "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")
		units := utf16.Encode([]rune(windows))
		little, big := must(binary.Append(nil, binary.LittleEndian, units)), must(binary.Append(nil, binary.BigEndian, units))
		for _, form := range []string{text, windows, string(little), string(big)} {
			got, err := load(t, form)
			check(t, err)
			equal(t, "the settings", got, want)
		}
	}
}

func TestLoadConsumerConfigNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		"":                                           "no settings",
		"- a":                                        "no settings",
		"region: a\nconsumer_group: g":               `line 2: "consumer_group"`,
		`{"region":"a","region":"b"}`:                "region is given twice",
		"heartbeat_interval: 20s":                    "heartbeat_interval must be a number",
		"heartbeat_interval: .nan":                   "heartbeat_interval must be a number",
		"max_fetch_log_group_size: 1.5":              "a whole number",
		"topic_ids: {a: b}":                          "topic_ids must be a list",
		"query: [a]":                                 "query must be",
		"region: a\n---\nregion: b":                  "one document",
		"offset_end_time: soon":                      `offset_end_time "soon" is not a time`,
		"offset_end_time: begin":                     "leaves nothing",
		"offset_start_time: 20261230":                "looks like a date",
		"offset_start_time: 1h\noffset_end_time: 2h": "swap them",
		"region: [":                                  "line 1",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %s", text, err, want)
		}
	}
}

func TestFileTakesTheCommandLinesTimes(t *testing.T) {
	equal(t, "an end of 0", must(load(t, "offset_end_time: 0")).OffsetEndTime, "")
	midnight := time.Date(2026, 1, 2, 0, 0, 0, 0, time.Local)
	cfg := must(load(t, "offset_start_time: 2026-01-02\noffset_end_time: 2026-01-02 00:30\nmax_records: 7\nmax_tries: 2"))
	equal(t, "the settings", cfg, client.ConsumerConfig{
		OffsetStartTime: client.At(midnight), OffsetEndTime: client.At(midnight.Add(30 * time.Minute)), MaxRecords: 7, MaxTries: 2,
	})
	for text, ago := range map[string]time.Duration{"now": -time.Millisecond, "10m": 10 * time.Minute, "2d": 48 * time.Hour} {
		earliest := time.Now().Add(-ago).UnixMilli()
		got := int64(must(must(load(t, "offset_end_time: "+text)).OffsetEndTime.Time("")))
		if latest := time.Now().Add(-ago).UnixMilli(); got < earliest || got > latest {
			t.Errorf("%s gave %d; want %d to %d", text, got, earliest, latest)
		}
	}
}
