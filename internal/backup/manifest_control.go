package backup

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/bucket"
)

const (
	partsFolder = "tables/"
	// partBytes bounds what each manifest repeats of a table.
	partBytes = 1 << 20
	// copyTablesEvery is how soon a whole new copy leaves out what has been purged or rewritten, and replaces parts that have rotted.
	copyTablesEvery = 24 * time.Hour
)

// controlCopy is the control store as a region's manifests have it. Usage and audit trails only grow, so their older entries lie
// in parts, which manifests share.
type controlCopy struct {
	*Service
	bucket   *bucket.Bucket
	catalog  documents
	tables   map[string]*tableCopy
	began    time.Time
	warnings rate.Sometimes
	// garbage is the keeper's. A part is garbage until a manifest names it, since the copy that it is for may never be finished.
	garbage map[string]bool
}

type tableCopy struct {
	parts   []string   // their keys, the oldest first
	through broker.Seq // the last message in them
	later   documents
}

func (s *Service) newControlCopy(b *bucket.Bucket, garbage map[string]bool) *controlCopy {
	return &controlCopy{
		Service: s, bucket: b, garbage: garbage, tables: map[string]*tableCopy{}, began: time.Now(),
		warnings: rate.Sometimes{Interval: time.Minute},
	}
}

// position grows with each change of the control store that can be seen.
func (c *controlCopy) position(ctx context.Context) broker.Seq {
	sum := c.cfg.Control.Revision()
	for name := range c.tables {
		_, last, err := c.table(name).Range(ctx)
		if err != nil {
			break
		}
		sum += last
	}
	return sum
}

// update keeps what it has if the control store is away, since the region goes on taking records meanwhile.
func (c *controlCopy) update(ctx context.Context) error {
	err := c.read(ctx)
	if err == nil || c.catalog == nil || c.bucket.Stats().Away || ctx.Err() != nil {
		return err
	}
	c.warnings.Do(func() {
		c.cfg.Log.Warn("the bucket's manifests have the control store as it was earlier", "error", err)
	})
	return nil
}

func (c *controlCopy) read(ctx context.Context) error {
	docs, err := c.readCatalog(ctx, controlTable)
	if err != nil {
		return err
	}
	// The catalog has the keys, so a table that fails must not keep it back.
	if c.catalog != nil {
		c.catalog = docs
	}
	names, err := c.cfg.ControlConn.Tables(ctx)
	if err != nil {
		return err
	}
	renew := time.Since(c.began) > copyTablesEvery
	for _, name := range names {
		if !isPlainTable(name) || strings.Contains(name, "_") {
			continue
		}
		t := c.tables[name]
		if t == nil || renew {
			t = &tableCopy{}
		}
		if err := c.readTable(ctx, name, t); err != nil {
			return err
		}
		c.tables[name] = t
	}
	if renew {
		c.began = time.Now()
	}
	c.catalog = docs
	return nil
}

func (c *controlCopy) readTable(ctx context.Context, name string, t *tableCopy) error {
	table := c.table(name)
	later, size := documents{}, 0
	// A key that is rewritten meanwhile moves past the end that was first seen, so the leader is asked again.
	for seen := t.through; ; {
		_, last, err := table.Range(ctx)
		if err != nil || last <= seen {
			return t.end(later, err)
		}
		messages, err := table.Read(ctx, seen+1, broker.MaxGet, partBytes)
		if err != nil {
			return t.end(later, err)
		}
		for _, m := range messages {
			later[m.Key], seen, size = m.Data, m.Seq, size+len(m.Key)+len(m.Data)
		}
		if size < partBytes {
			continue
		}
		key, err := c.putPart(ctx, name, later)
		if err != nil {
			return err
		}
		t.parts, t.through, t.later = append(t.parts, key), seen, nil
		later, size = documents{}, 0
	}
}

// end finishes a reading. A table whose last messages have been purged has ended too.
func (t *tableCopy) end(later documents, err error) error {
	if err != nil && !errors.Is(err, broker.ErrNoMessage) {
		return err
	}
	t.later = later
	return nil
}

func (c *controlCopy) putPart(ctx context.Context, table string, entries documents) (key string, err error) {
	var out bytes.Buffer
	a := newWriter(&out)
	id := uuid.NewString()
	err = errors.Join(a.json(manifestFrame, Manifest{Version: version, ID: id, CreatedAt: record.Now()}), a.table(table, entries), a.finish())
	if err != nil {
		return "", err
	}
	key = partsFolder + table + "-" + id
	c.garbage[key] = true
	return key, c.bucket.Put(ctx, key, out.Bytes())
}

// parts returns the keys of all tables' parts, each table's oldest first.
func (c *controlCopy) parts() (keys []string) {
	for _, name := range slices.Sorted(maps.Keys(c.tables)) {
		keys = append(keys, c.tables[name].parts...)
	}
	return keys
}

// write adds the copy to a manifest, and its parts to references.
func (c *controlCopy) write(a *writer, references map[string]bool) error {
	for _, key := range c.parts() {
		references[key] = true
		if err := a.frame(partFrame, []byte(key)); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.tables)) {
		if err := a.table(name, c.tables[name].later); err != nil {
			return err
		}
	}
	return a.table(controlTable, c.catalog)
}
