package catalog_test

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/testkit"
)

type pet struct{ catalog.Entry }

func (p *pet) Weight() int64 { return int64(len(p.Name)) }

// gateway is one copy of a catalog of pets.
type gateway struct {
	*catalog.Catalog
	t    *testing.T
	pets *catalog.Table[pet, *pet]
}

func open(t *testing.T, conn *broker.Conn) gateway {
	t.Helper()
	c, err := catalog.Open(t.Context(), conn, "test", testkit.Log(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	pets, err := catalog.NewTable[pet](c, "pet")
	if err != nil {
		t.Fatal(err)
	}
	return gateway{c, t, pets}
}

func (g gateway) create(p *pet) error {
	return g.Change(g.t.Context(), func() (catalog.Write, error) { return g.pets.Put(p), g.pets.Free(p.Parent, p.Name) })
}

func (g gateway) add(parent, name string) *pet {
	g.t.Helper()
	p := &pet{catalog.NewEntry(parent, name)}
	if err := g.create(p); err != nil {
		g.t.Fatal(err)
	}
	return p
}

func (g gateway) write(w catalog.Write) {
	g.t.Helper()
	if err := g.Change(g.t.Context(), func() (catalog.Write, error) { return w, nil }); err != nil {
		g.t.Fatal(err)
	}
}

func (g gateway) rename(p pet, name string) {
	g.t.Helper()
	p.Name = name
	g.write(g.pets.Put(&p))
}

func names(pets []*pet) string {
	var list []string
	for _, p := range pets {
		list = append(list, p.Name)
	}
	return strings.Join(list, " ")
}

func TestADocumentIsFoundOnlyUnderItsParent(t *testing.T) {
	g := open(t, testkit.Broker(t))
	rex := g.add("ann", "rex")
	for _, ref := range []string{"rex", rex.ID} {
		found, err := catalog.Find(t.Context(), g.Catalog, func() *pet { return g.pets.Child("ann", ref) })
		if err != nil || found == nil || found.ID != rex.ID || g.pets.Child("bob", ref) != nil {
			t.Errorf("%s gave %v, %v for its parent, and %v for another", ref, found, err, g.pets.Child("bob", ref))
		}
	}
	for name, want := range map[string]api.Code{"rex": api.AlreadyExists, rex.ID: api.AlreadyExists, "a b": api.InvalidArgument} {
		if err := g.create(&pet{catalog.NewEntry("ann", name)}); api.CodeOf(err) != want {
			t.Errorf("creating %q gave %v, want %s", name, err, want)
		}
	}
	g.add("bob", "rex")
	if got := names(g.pets.All()); got != "rex rex" {
		t.Errorf("the catalog holds %q", got)
	}
}

func TestChangesAreLoadedByTheNextOpen(t *testing.T) {
	conn := testkit.Broker(t)
	g := open(t, conn)
	a, b := g.add("ann", "a"), g.add("ann", "b")
	g.rename(*a, "c")
	g.write(g.pets.Delete(b.ID))
	g.write(catalog.Write{})
	for _, g := range []gateway{g, open(t, conn)} {
		if got := names(g.pets.Children("ann")); got != "c" || g.pets.Get(b.ID) != nil || g.pets.Child("ann", "a") != nil {
			t.Errorf("the children are %q, or an old name or id remains", got)
		}
		if got := g.pets.Get(a.ID).Revision; got != 3 {
			t.Errorf("the renamed document is at revision %d", got)
		}
	}
}

func TestAParentsWeightFollowsItsDocuments(t *testing.T) {
	conn := testkit.Broker(t)
	g := open(t, conn)
	rex, tom := g.add("ann", "rex"), g.add("ann", "tom")
	g.add("ann", "bo")
	g.add("bob", "rex")
	g.rename(*rex, "rexford")
	g.write(g.pets.Delete(tom.ID))
	for _, g := range []gateway{g, open(t, conn)} {
		if ann, bob := g.pets.Weight("ann"), g.pets.Weight("bob"); ann != 9 || bob != 3 {
			t.Errorf("the weights are %d and %d, want 9 and 3", ann, bob)
		}
	}
}

func TestPagesFollowNames(t *testing.T) {
	g := open(t, testkit.Broker(t))
	for name := range strings.FieldsSeq("d b a c") {
		g.add("ann", name)
	}
	for _, c := range []struct{ after, want, next string }{{"", "a b", "b"}, {"b", "c d", ""}, {"aa", "b c", "c"}, {"d", "", ""}} {
		if got, next := g.pets.Page("ann", api.Page{Limit: 2, After: c.after}); names(got) != c.want || next != c.next {
			t.Errorf("after %q: got %q, then %q", c.after, names(got), next)
		}
	}
}

func TestADecisionOnAStaleCopyIsMadeAgain(t *testing.T) {
	conn := testkit.Broker(t)
	g := open(t, conn)
	old := g.add("ann", "rex")
	stale := open(t, conn)
	// The second rename replaces the first in the stream, so the stale copy sees the name's new holder first.
	g.rename(*old, "max")
	heir := g.add("ann", "rex")
	g.rename(*old, "tom")

	if err := stale.create(&pet{catalog.NewEntry("ann", "tom")}); api.CodeOf(err) != api.AlreadyExists {
		t.Errorf("taking a name in use gave %v", err)
	}
	if got := stale.pets.Child("ann", "rex"); got == nil || got.ID != heir.ID {
		t.Errorf("the name is held by %v, want %s", got, heir.ID)
	}
}

func TestOneOfManyRivalsGetsAName(t *testing.T) {
	var (
		conn    = testkit.Broker(t)
		copies  = []gateway{open(t, conn), open(t, conn), open(t, conn)}
		rivals  sync.WaitGroup
		winners atomic.Int32
	)
	for i := range 12 {
		rivals.Go(func() {
			if err := copies[i%len(copies)].create(&pet{catalog.NewEntry("ann", "rex")}); err == nil {
				winners.Add(1)
			} else if api.CodeOf(err) != api.AlreadyExists {
				t.Error(err)
			}
		})
	}
	rivals.Wait()
	if got := names(open(t, conn).pets.All()); winners.Load() != 1 || got != "rex" {
		t.Errorf("%d won, and the catalog holds %q", winners.Load(), got)
	}
}

func TestAnUnreadableDocumentIsAnError(t *testing.T) {
	conn := testkit.Broker(t)
	open(t, conn)
	_, _, appendErr := conn.Table("test").Append(t.Context(), 0, "pet.x", "", []byte("{"))
	c, openErr := catalog.Open(t.Context(), conn, "test", testkit.Log(t))
	if err := errors.Join(appendErr, openErr); err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if _, err := catalog.NewTable[pet](c, "pet"); err == nil || !strings.Contains(err.Error(), "pet x") {
		t.Errorf("got %v", err)
	}
}

// A leader that has been replaced may report a conflict for a change which the real one stores.
func TestAChangeThatIsRefusedAndStoredAllTheSameIsMadeOnce(t *testing.T) {
	conn := testkit.Broker(t)
	g, other := open(t, conn), open(t, conn)
	rex := &pet{catalog.NewEntry("ann", "rex")}
	decided := 0
	err := g.Change(t.Context(), func() (catalog.Write, error) {
		decided++
		w, taken := g.pets.Put(rex), g.pets.Free("ann", "rex")
		other.write(w)
		return w, taken
	})
	if err != nil || decided != 1 {
		t.Errorf("the change was decided %d times, and gave %v", decided, err)
	}
}
