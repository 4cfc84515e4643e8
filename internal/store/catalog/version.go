package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// versionID is in the error with which a program of format 1 refuses the catalog.
const versionID = "needs-a-newer-weir"

// IsVersionKey reports whether a key is that of a Version, whose document is not of the kind that the key names.
func IsVersionKey(key string) bool { return strings.HasSuffix(key, "."+versionID) }

// Format is the version of the store that a catalog describes.
type Format struct {
	Version int `json:"version"`
	// Switching is set from the moment that older programs are locked out until their data has been taken over.
	Switching bool `json:"switching,omitempty"`
	// SwitchedAt is when that ended. It is zero in a store that never had an older format.
	SwitchedAt record.Millis `json:"switched_at,omitempty"`
}

// storedFormat has a number where every other document has a string, so that a program of format 1 cannot parse it.
type storedFormat struct {
	ID int `json:"id"`
	Format
}

// Version keeps a catalog's Format. Programs of format 1 ignore kinds that they do not know, so it is stored under one
// that they do. From then on they can neither load the catalog, nor follow it, nor change it.
type Version struct {
	catalog *Catalog
	key     string
	newest  int
	format  atomic.Pointer[Format]
}

// OpenVersion loads the version, and keeps it from the Table of its kind, which claim must make. A version above newest
// is an error, here or in a later Sync.
func OpenVersion(c *Catalog, kind string, newest int, claim func() error) (*Version, error) {
	v := &Version{catalog: c, key: kind + "." + versionID, newest: newest}
	v.format.Store(&Format{Version: 1})
	c.mu.Lock()
	stored, found := c.unclaimed[v.key]
	delete(c.unclaimed, v.key)
	c.tables[kind] = v.before(func(_ string, m broker.Message) error {
		c.unclaimed[m.Key] = m
		return nil
	})
	var err error
	if found {
		err = v.apply(stored)
	}
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	// A version that arrives between the claim and the lock below fails that one sync, and the next reads it again.
	if err := claim(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tables[kind] = v.before(c.tables[kind])
	return v, nil
}

func (v *Version) before(table func(string, broker.Message) error) func(string, broker.Message) error {
	return func(id string, m broker.Message) error {
		if id == versionID {
			return v.apply(m)
		}
		return table(id, m)
	}
}

func (v *Version) apply(m broker.Message) error {
	var stored storedFormat
	if err := json.Unmarshal(m.Data, &stored); err != nil {
		return fmt.Errorf("read the format version from the catalog: %w", err)
	}
	if stored.Version > v.newest {
		return fmt.Errorf("the store's format version is %d, newer than the %d that this program knows; run a newer Weir",
			stored.Version, v.newest)
	}
	v.format.Store(&stored.Format)
	return nil
}

// Get returns the format, from this gateway's copy. A catalog that has none stored is of version 1.
func (v *Version) Get() Format { return *v.format.Load() }

// Change stores what edit makes of the format as it now stands.
func (v *Version) Change(ctx context.Context, edit func(Format) Format) error {
	return v.catalog.Change(ctx, func() (Write, error) {
		next := edit(v.Get())
		if next == v.Get() {
			return Write{}, nil
		}
		data, err := json.Marshal(storedFormat{Format: next})
		return Write{key: v.key, data: data}, err
	})
}

// Require refuses, as a conflict, a feature that a program older than that version would ignore or drop.
func (v *Version) Require(ctx context.Context, version int, feature string) error {
	if v.Get().Version >= version {
		return nil
	}
	if err := v.catalog.Sync(ctx); err != nil {
		return err
	}
	if v.Get().Version >= version {
		return nil
	}
	return api.Errorf(api.Conflict, "%s cannot be used until every deployment that shares the control store has been upgraded", feature)
}
