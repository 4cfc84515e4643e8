package broker

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Seq is a message's place in its stream, counted from 1.
type Seq uint64

// Message is a stored message.
type Message struct {
	Seq  Seq
	Key  string // empty in a log
	Data []byte
	ID   string // that it was appended with, if any
}

// Stream is a handle on a stream, which need not exist. A stream is a log, which keeps every message, or a table, which
// keeps the last message for each key.
type Stream struct {
	conn    *Conn
	name    string
	subject string
	kind    streamKind
}

// streamKind is stored in the inventory.
type streamKind string

const (
	logStream   streamKind = "log"
	tableStream streamKind = "table"
	// A journal keeps every message, each under one of a few keys.
	journalStream streamKind = "journal"
	// An object stream is a table of chunks that are never rewritten.
	objectStream streamKind = "objects"
	// A system table describes this NATS system and not what it stores, so backups leave it out.
	systemTable streamKind = "system"
)

const (
	streamPrefix    = "WEIR_"
	journalSubjects = "weir.journal."
	objectSubjects  = "weir.objects."
	systemPrefix    = "SYSTEM-" // no region's name has a capital letter
	// duplicateWindow is how long a log remembers the ids of its messages.
	duplicateWindow = 2 * time.Minute
)

// Log returns the log with that name. Names are built from ids, never from users' text.
func (c *Conn) Log(name string) Stream {
	return Stream{conn: c, name: streamPrefix + name, subject: "weir.log." + name, kind: logStream}
}

// Table returns the table with that name. Keys are dotted paths of ids.
func (c *Conn) Table(name string) Stream {
	return Stream{conn: c, name: streamPrefix + name, subject: "weir.table." + name + ".", kind: tableStream}
}

// RecordsKey is the key of a journal's messages that hold records. They are the first to be refused when the disk fills.
const RecordsKey = "records"

// Journal returns the journal with that name.
func (c *Conn) Journal(name string) Stream {
	return Stream{conn: c, name: streamPrefix + name, subject: journalSubjects + name + ".", kind: journalStream}
}

// Objects returns the object stream with that name.
func (c *Conn) Objects(name string) Stream {
	return Stream{conn: c, name: streamPrefix + name, subject: objectSubjects + name + ".", kind: objectStream}
}

// Name is the stream's in JetStream.
func (s Stream) Name() string { return s.name }

// LedHere reports whether this process's own server leads the stream in a cluster.
func (s Stream) LedHere() bool { return s.conn.leads != nil && s.conn.leads(s.name) }

// SystemTable returns the system table with that name.
func (c *Conn) SystemTable(name string) Stream {
	return Stream{conn: c, name: streamPrefix + systemPrefix + name, subject: "weir.system." + name + ".", kind: systemTable}
}

// Logs lists the names of the logs that exist, or should: one that has been lost is among them.
func (c *Conn) Logs(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	streams, err := c.streamNames(ctx, "weir.log.*")
	for stream, kind := range c.inventory.listedStreams() {
		if kind == logStream {
			streams = append(streams, stream)
		}
	}
	var names []string
	for _, stream := range sortedSet(streams) {
		names = append(names, strings.TrimPrefix(stream, streamPrefix))
	}
	return names, err
}

// streamNames asks the cluster's leader for the streams whose subjects match a pattern.
func (c *Conn) streamNames(ctx context.Context, pattern string) (names []string, err error) {
	lister := c.writes.StreamNames(ctx, jetstream.WithStreamListSubject(pattern))
	for name := range lister.Name() {
		names = append(names, name)
	}
	return names, translate(errors.Join(lister.Err(), ctx.Err()))
}

// config has no limits of age or size, since either could empty a stream and take the last offset along.
func (s Stream) config() jetstream.StreamConfig {
	cfg := jetstream.StreamConfig{
		Name: s.name, Subjects: []string{s.subject}, Storage: jetstream.FileStorage, Replicas: s.conn.replicas,
		AllowDirect: true, Duplicates: duplicateWindow,
		// No log reaches this. Any such limit halves JetStream's blocks, to 4 MiB, and a read loads a block whole.
		MaxMsgsPerSubject: 1 << 53,
	}
	if s.kind != logStream {
		cfg.Subjects = []string{s.subject + ">"}
	}
	if s.kind != logStream && s.kind != journalStream {
		cfg.MaxMsgsPerSubject = 1
	}
	return cfg
}

// Create makes the stream, unless it exists.
func (s Stream) Create(ctx context.Context) error {
	if _, _, err := s.Range(ctx); !errors.Is(err, ErrNoStream) {
		return err
	}
	// A gateway that is stopping must wait for this. NATS never closes a stream that it was still making at its shutdown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), manageTimeout)
	defer cancel()
	_, err := s.conn.writes.CreateStream(ctx, s.config())
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil
	}
	return translate(err)
}

// Delete removes the stream, if it exists.
func (s Stream) Delete(ctx context.Context) error {
	if err := s.conn.unlist(ctx, s.name); err != nil {
		return err
	}
	if err := s.call(ctx, "DELETE", nil, nil); !errors.Is(err, ErrNoStream) {
		return err
	}
	return nil
}

// Append stores data, durably, if the stream's last message is after. A message with an id that the stream has seen is
// not stored again: duplicate is set, and seq is that of the first.
func (s Stream) Append(ctx context.Context, after Seq, key, id string, data []byte) (seq Seq, duplicate bool, err error) {
	options := []jetstream.PublishOpt{jetstream.WithExpectLastSequence(uint64(after))}
	if id != "" {
		options = append(options, jetstream.WithMsgID(id))
	}
	return s.publish(ctx, key, data, options...)
}

// Swap stores data under key, durably, if the key's message is still old. Zero means that it has none.
func (s Stream) Swap(ctx context.Context, key string, old Seq, data []byte) (Seq, error) {
	seq, _, err := s.publish(ctx, key, data, jetstream.WithExpectLastSequencePerSubject(uint64(old)))
	return seq, err
}

// Put stores data under key, durably, whatever the key had.
func (s Stream) Put(ctx context.Context, key string, data []byte) error {
	_, _, err := s.publish(ctx, key, data)
	return err
}

func (s Stream) publish(ctx context.Context, key string, data []byte, options ...jetstream.PublishOpt) (Seq, bool, error) {
	ctx, cancel := context.WithTimeout(ctx, s.conn.publishTimeout(len(data)))
	defer cancel()
	// These retries are only for a publish that no server took. They bridge a leader's first moments, or its hand-over.
	options = append(options, jetstream.WithRetryAttempts(16), jetstream.WithRetryWait(25*time.Millisecond))
	ack, err := s.conn.writes.PublishMsg(ctx, &nats.Msg{Subject: s.subject + key, Data: data}, options...)
	if err != nil {
		return 0, false, translate(err)
	}
	s.conn.inventory.note(s)
	s.conn.noteChange(s.name)
	return Seq(ack.Sequence), ack.Duplicate, nil
}

// PurgeBefore removes the messages before seq.
func (s Stream) PurgeBefore(ctx context.Context, seq Seq) error {
	// JetStream takes a sequence of 0 or 1 to mean all of the stream.
	if seq <= 1 {
		return nil
	}
	return s.call(ctx, "PURGE", map[string]any{"seq": seq}, nil)
}

// PurgeUnder removes every key that has prefix as its leading part.
func (s Stream) PurgeUnder(ctx context.Context, prefix string) error {
	return s.call(ctx, "PURGE", map[string]any{"filter": s.subject + prefix + ".>"}, nil)
}

// call makes a request that only the stream's leader answers. nats.go would send a get to any replica, and would ask
// for the stream's info before each of the others.
func (s Stream) call(ctx context.Context, verb string, request map[string]any, reply any) error {
	timeout := s.conn.timeout
	if verb == "DELETE" || verb == "PURGE" {
		timeout = manageTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var body []byte
	if request != nil {
		var err error
		if body, err = json.Marshal(request); err != nil {
			return err
		}
	}
	m, err := s.conn.writes.Conn().RequestWithContext(ctx, "$JS.API.STREAM."+verb+"."+s.name, body)
	if err != nil {
		return translate(err)
	}
	var failure struct {
		Error   *jetstream.APIError      `json:"error"`
		Cluster *struct{ Leader string } `json:"cluster"`
	}
	if err := json.Unmarshal(m.Data, &failure); err != nil {
		return translate(err)
	}
	if failure.Error != nil {
		return translate(failure.Error)
	}
	// While a stream has no leader, any replica answers a request for its info, from whatever it has.
	if failure.Cluster != nil && failure.Cluster.Leader == "" {
		return translate(ErrNoLeader)
	}
	if reply == nil {
		return nil
	}
	return translate(json.Unmarshal(m.Data, reply))
}
