package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// Entry is what every document has. Documents embed it.
type Entry struct {
	ID        string        `json:"id"`               // made by Weir, and safe in a subject
	Parent    string        `json:"parent,omitempty"` // the id of what it belongs to
	Name      string        `json:"name,omitempty"`   // unique under the parent, as Table.Free checks
	CreatedAt record.Millis `json:"created_at"`
	Revision  Revision      `json:"-"` // of its last change
}

// NewEntry gives a new document its id.
func NewEntry(parent, name string) Entry {
	return Entry{ID: uuid.NewString(), Parent: parent, Name: name, CreatedAt: record.Now()}
}

func (e *Entry) entry() *Entry { return e }

// Document is a pointer to a struct that embeds Entry.
type Document[T any] interface {
	*T
	entry() *Entry
}

// packable is a document that has a shorter form, in which it is stored.
type packable[T any] interface {
	Pack() *T
	Unpack() error
}

func pack[T any](doc *T) *T {
	if p, is := any(doc).(packable[T]); is {
		return p.Pack()
	}
	return doc
}

func unpack[T any](doc *T) error {
	if p, is := any(doc).(packable[T]); is {
		return p.Unpack()
	}
	return nil
}

// weighted is a document that counts towards its parent's Table.Weight.
type weighted interface{ Weight() int64 }

func weightOf(doc any) int64 {
	if w, is := doc.(weighted); is {
		return w.Weight()
	}
	return 0
}

// Table is the documents of one kind. Those that it returns are shared: change a copy.
type Table[T any, D Document[T]] struct {
	catalog  *Catalog
	kind     string
	byID     map[string]D
	children map[string]map[string]D // by parent, then by name
	weights  map[string]int64        // by parent: the sum of its documents' weights, unless that is zero
	newer    map[string][]byte       // by id: as stored, those that have fields which T lacks
	onChange []func(id string)
}

// NewTable claims a kind of document. The kind is part of the stored keys, and is the noun in errors.
func NewTable[T any, D Document[T]](c *Catalog, kind string) (*Table[T, D], error) {
	t := &Table[T, D]{catalog: c, kind: kind, byID: map[string]D{}, children: map[string]map[string]D{},
		weights: map[string]int64{}, newer: map[string][]byte{}}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, m := range c.unclaimed {
		if id, ok := strings.CutPrefix(key, kind+"."); ok {
			if err := t.apply(id, m); err != nil {
				return nil, err
			}
			delete(c.unclaimed, key)
		}
	}
	c.tables[kind] = t.apply
	return t, nil
}

func (t *Table[T, D]) apply(id string, m broker.Message) error {
	var doc D
	var hasUnknown bool
	if len(m.Data) > 0 {
		var err error
		doc, hasUnknown, err = decode[T](m.Data)
		if err == nil {
			err = unpack[T](doc)
		}
		if err != nil {
			return fmt.Errorf("read %s %s from the catalog: %w", t.kind, id, err)
		}
	}
	delete(t.newer, id)
	if hasUnknown {
		t.newer[id] = m.Data
	}
	for _, fn := range t.onChange {
		fn(id)
	}
	if old, ok := t.byID[id]; ok {
		delete(t.byID, id)
		t.addWeight(old.entry().Parent, -weightOf(old))
		// A copy that is catching up can see a name's new holder before it sees the old one give the name up.
		if e := old.entry(); t.children[e.Parent][e.Name] == old {
			delete(t.children[e.Parent], e.Name)
			if len(t.children[e.Parent]) == 0 {
				delete(t.children, e.Parent)
			}
		}
	}
	if doc == nil {
		return nil
	}
	e := doc.entry()
	e.Revision = m.Seq
	if t.children[e.Parent] == nil {
		t.children[e.Parent] = map[string]D{}
	}
	t.byID[id], t.children[e.Parent][e.Name] = doc, doc
	t.addWeight(e.Parent, weightOf(doc))
	return nil
}

func (t *Table[T, D]) addWeight(parent string, weight int64) {
	t.weights[parent] += weight
	if t.weights[parent] == 0 {
		delete(t.weights, parent)
	}
}

// OnChange has fn told the id of each document that changes from now on. fn must not block, nor use the catalog; the
// change shows to whoever looks once it has returned.
func (t *Table[T, D]) OnChange(fn func(id string)) {
	t.catalog.mu.Lock()
	defer t.catalog.mu.Unlock()
	t.onChange = append(t.onChange, fn)
}

// Len counts the documents.
func (t *Table[T, D]) Len() int {
	t.catalog.mu.RLock()
	defer t.catalog.mu.RUnlock()
	return len(t.byID)
}

// Get returns the document with that id, or nil.
func (t *Table[T, D]) Get(id string) *T {
	t.catalog.mu.RLock()
	defer t.catalog.mu.RUnlock()
	return t.byID[id]
}

// Deleted reports whether the document's deletion is on record. Clean-ups go by this and never by absence, so that a
// catalog that is lost or half restored cannot take other data along. Catalog.BeforeForgetting gives them a last chance.
func (t *Table[T, D]) Deleted(id string) bool {
	t.catalog.mu.RLock()
	defer t.catalog.mu.RUnlock()
	return t.catalog.deleted[docKey{t.kind, id}] != 0
}

// Child returns the parent's document that has ref as its id or its name, or nil.
func (t *Table[T, D]) Child(parent, ref string) *T {
	t.catalog.mu.RLock()
	defer t.catalog.mu.RUnlock()
	if doc, ok := t.byID[ref]; ok && doc.entry().Parent == parent {
		return doc
	}
	return t.children[parent][ref]
}

// Children returns the parent's documents, by name.
func (t *Table[T, D]) Children(parent string) []*T {
	t.catalog.mu.RLock()
	defer t.catalog.mu.RUnlock()
	return t.sorted(t.children[parent])
}

// Count is the number of the parent's documents.
func (t *Table[T, D]) Count(parent string) int {
	t.catalog.mu.RLock()
	defer t.catalog.mu.RUnlock()
	return len(t.children[parent])
}

// Weight is the sum of what the parent's documents give from their Weight method. It costs the same however many they are.
func (t *Table[T, D]) Weight(parent string) int64 {
	t.catalog.mu.RLock()
	defer t.catalog.mu.RUnlock()
	return t.weights[parent]
}

// Unsorted is Children in no order, which costs less.
func (t *Table[T, D]) Unsorted(parent string) []*T {
	t.catalog.mu.RLock()
	defer t.catalog.mu.RUnlock()
	list := make([]*T, 0, len(t.children[parent]))
	for _, doc := range t.children[parent] {
		list = append(list, doc)
	}
	return list
}

// All returns every document, by name.
func (t *Table[T, D]) All() []*T {
	t.catalog.mu.RLock()
	defer t.catalog.mu.RUnlock()
	return t.sorted(t.byID)
}

func (t *Table[T, D]) sorted(docs map[string]D) []*T {
	list := make([]*T, 0, len(docs))
	for _, doc := range docs {
		list = append(list, doc)
	}
	slices.SortFunc(list, func(a, b *T) int { return strings.Compare(D(a).entry().Name, D(b).entry().Name) })
	return list
}

// Page returns one page of the parent's documents, and the After of the next page if there is one.
func (t *Table[T, D]) Page(parent string, page api.Page) (docs []*T, next string) {
	return t.PageOf(parent, page, func(*T) bool { return true })
}

// PageOf is Page for the documents that keep accepts.
func (t *Table[T, D]) PageOf(parent string, page api.Page, keep func(*T) bool) (docs []*T, next string) {
	docs = slices.DeleteFunc(t.Children(parent), func(doc *T) bool { return D(doc).entry().Name <= page.After || !keep(doc) })
	if len(docs) <= page.Limit {
		return docs, ""
	}
	return docs[:page.Limit], D(docs[page.Limit-1]).entry().Name
}

// Free checks that a name is valid and unused under the parent. It is for use within Catalog.Change.
func (t *Table[T, D]) Free(parent, name string) error {
	if err := api.CheckName("name", name); err != nil {
		return err
	}
	if t.Child(parent, name) != nil {
		return api.Errorf(api.AlreadyExists, "%s %q already exists; use it, or pick another name", t.kind, name)
	}
	return nil
}

// Missing is the error for a ref that names nothing.
func (t *Table[T, D]) Missing(ref string) error {
	return api.Errorf(api.NotFound, "%s %q does not exist; check the name, or create it", t.kind, api.Clip(ref))
}

// Put is the Write that stores doc. It keeps any fields of the stored document that only a later release knows.
func (t *Table[T, D]) Put(doc *T) Write {
	id := D(doc).entry().ID
	t.catalog.mu.RLock()
	stored, old := t.newer[id], t.byID[id]
	t.catalog.mu.RUnlock()
	w := Write{key: t.kind + "." + id}
	if stored == nil {
		w.data, w.err = json.Marshal(pack(doc))
		return w
	}
	w.data, w.err = keepUnknown[T](stored, pack(doc))
	if errors.Is(w.err, errUnknownFields) {
		w.err = api.Errorf(api.Unavailable, "%s %q has fields of a later release, which this change would lose; "+
			"make it through an upgraded gateway", t.kind, old.entry().Name)
	}
	return w
}

// Delete is the Write that removes a document.
func (t *Table[T, D]) Delete(id string) Write { return Write{key: t.kind + "." + id} }
