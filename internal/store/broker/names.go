package broker

import (
	"regexp"
	"strings"
)

var (
	journalName = regexp.MustCompile(`^[^_]+_journal-\d+$`)
	objectsName = regexp.MustCompile(`^[^_]+_[a-z]+-\d+(-[a-z]+)?$`)
	tableName   = regexp.MustCompile(`^([^_]+_)?[a-z]+$`)
)

// streamNamed returns the stream that has that name in JetStream. Its kind shows in the form of the name.
func (c *Conn) streamNamed(stream string) Stream {
	name := strings.TrimPrefix(stream, streamPrefix)
	switch {
	case strings.HasPrefix(name, systemPrefix):
		return c.SystemTable(strings.TrimPrefix(name, systemPrefix))
	case journalName.MatchString(name):
		return c.Journal(name)
	case objectsName.MatchString(name):
		return c.Objects(name)
	case tableName.MatchString(name):
		return c.Table(name)
	}
	return c.Log(name)
}
