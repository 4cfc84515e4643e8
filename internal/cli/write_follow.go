package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cli/follow"
	"github.com/weir/weir/internal/record"
)

// fileHeader names the file that a shipped record came from.
const fileHeader = "weir-file"

// checkState refuses what a follower could not keep its place in.
func (j *writeJob) checkState(paths []string) error {
	stream := slices.IndexFunc(paths, isStream)
	switch {
	case j.follow && j.skip > 0 && follow.IsPattern(paths[0]):
		return usagef("--skip with --follow takes one file, and not a pattern")
	case j.state == "":
		return nil
	case !j.follow:
		return usagef("--state keeps a follower's place; add --follow")
	case j.skip > 0:
		return usagef("--state keeps the place itself; leave out --skip")
	case stream >= 0:
		return usagef("--state needs files, and %q is a stream, which cannot be read twice", paths[stream])
	}
	return nil
}

// isStream is true of standard input, named pipes and devices.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// mustExist leaves out the paths that a follower waits for.
func (j *writeJob) mustExist(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := os.Stat(path)
		return j.follow && err != nil && (j.state != "" || follow.IsPattern(path))
	})
}

func (j *writeJob) followFiles(ctx context.Context, c *client.Client, topic string, patterns []string) (err error) {
	j.followed, err = follow.Run(ctx, follow.Config{
		Client: c, Topic: topic, Patterns: patterns, State: j.state, Reading: j.reading, Skip: j.skip, Messages: j.messagesFrom,
		Route: client.BatchRoute{KeyField: j.sending.KeyField, Partition: j.sending.Partition, Lane: j.sending.Lane, KeepInvalid: j.sending.KeepInvalid},
	})
	return err
}

// messagesFrom returns what makes messages of one file's records. A shipper names the file in a header. It also makes the
// name the key, where there is no other, so that the file's lines keep their order through splits and merges.
func (j *writeJob) messagesFrom(path string) func(*record.Record) client.Message {
	key, name := []byte(j.key), []byte(filepath.ToSlash(path))
	headers := []client.Header{{Name: fileHeader, Value: name}}
	return func(r *record.Record) client.Message {
		m := messageOf(r)
		if len(key) > 0 {
			m.Key = key
		}
		if j.state == "" {
			return m
		}
		if len(m.Key) == 0 && j.partition == 0 {
			m.Key = name[max(len(name)-record.MaxKey, 0):]
		}
		if len(m.Headers) == 0 {
			m.Headers = headers
		} else {
			m.Headers = append(m.Headers, headers...)
		}
		return m
	}
}
