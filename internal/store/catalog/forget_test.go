package catalog

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/testkit"
)

type (
	toy struct {
		Entry
		Size  int       `json:"size,omitempty"`
		Box   *toyPart  `json:"box,omitempty"`
		Parts []toyPart `json:"parts,omitempty"`
	}
	toyPart struct {
		N int `json:"n"`
	}
)

// toyCopy is a copy that follows nobody, as if it were cut off between its calls of catchUp.
type toyCopy struct {
	*Catalog
	t    *testing.T
	toys *Table[toy, *toy]
}

func openToys(t *testing.T, conn *broker.Conn) toyCopy {
	c := toyCopy{t: t}
	var err error
	c.Catalog, err = Open(t.Context(), conn, "toys", testkit.Log(t))
	c.check(err)
	c.Close()
	c.toys, err = NewTable[toy](c.Catalog, "toy")
	c.check(err)
	return c
}

func (c toyCopy) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c toyCopy) write(writes ...Write) {
	c.t.Helper()
	for _, w := range writes {
		c.check(c.Change(c.t.Context(), func() (Write, error) { return w, nil }))
	}
}

func (c toyCopy) put(id string) Write { return c.toys.Put(&toy{Entry: Entry{ID: id, Name: id}}) }

func (c toyCopy) forgetAt(after time.Duration) error {
	return c.Forget(c.t.Context(), record.Millis(1).Add(after))
}

func (c toyCopy) wantKeys(want ...string) {
	c.t.Helper()
	keys, err := c.stream.Keys(c.t.Context())
	c.check(err)
	slices.Sort(keys)
	if !slices.Equal(keys, want) {
		c.t.Fatalf("the stream has %q, want %q", keys, want)
	}
}

func TestADeletionIsForgottenAfterADayAndItsCleanUp(t *testing.T) {
	c := openToys(t, testkit.Broker(t))
	failure := errors.New("not now")
	c.BeforeForgetting("toy", func(context.Context, string) error { return failure })
	c.write(c.put("kept"), c.put("old"), c.put("new"), c.put("back"))
	c.check(c.forgetAt(0))
	c.wantKeys("toy.back", "toy.kept", "toy.new", "toy.old")

	c.write(c.toys.Delete("old"), c.toys.Delete("back"))
	c.check(c.forgetAt(0))
	c.write(c.toys.Delete("new"), c.put("back"))
	c.check(c.forgetAt(KeepDeletions - time.Second))
	if err := c.forgetAt(KeepDeletions); !errors.Is(err, failure) || !c.toys.Deleted("old") {
		t.Fatalf("got %v; want the clean-up's error, and the deletion on record", err)
	}

	failure = nil
	c.check(c.forgetAt(KeepDeletions))
	c.wantKeys(horizonKey, "toy.back", "toy.kept", "toy.new")
	if c.toys.Deleted("old") || c.toys.Deleted("back") || !c.toys.Deleted("new") {
		t.Errorf("the deletions on record are %v, want only the new one", c.deleted)
	}
	c.check(c.forgetAt(2 * KeepDeletions))
	c.wantKeys(horizonKey, "toy.back", "toy.kept")
	if !Stored(horizonKey, []byte(`{"forgotten":99}`)).Empty() {
		t.Error("a restore would bring another stream's horizon")
	}
}

func TestACopyThatMissedAForgottenDeletionDropsTheDocument(t *testing.T) {
	conn := testkit.Broker(t)
	c := openToys(t, conn)
	c.write(c.put("kept"), c.put("gone"))
	cutOff := openToys(t, conn)
	c.write(c.toys.Delete("gone"), c.put("later"))
	c.check(c.forgetAt(0))
	c.check(c.forgetAt(KeepDeletions))
	c.wantKeys(horizonKey, "toy.kept", "toy.later")

	c.check(cutOff.catchUp(t.Context()))
	for _, c := range []toyCopy{cutOff, openToys(t, conn)} {
		if c.toys.Len() != 2 || c.toys.Child("", "gone") != nil || c.toys.Deleted("gone") {
			t.Errorf("the copy has %v, and the deletions %v", c.live, c.deleted)
		}
	}
}

func TestARewriteKeepsFieldsOfALaterRelease(t *testing.T) {
	c := openToys(t, testkit.Broker(t))
	c.write(Stored("toy.a", []byte(`{"id":"a","created_at":1,"size":3,"x":18446744073709551615,"box":{"n":1,"y":2},"parts":[{"n":1,"z":3}]}`)))
	next := *c.toys.Get("a")
	next.Size, next.Box, next.Parts = 0, &toyPart{5}, []toyPart{{0}, {1}}
	c.write(c.toys.Put(&next))
	m, err := c.stream.Get(t.Context(), "toy.a")
	c.check(err)
	const want = `{"box":{"n":5,"y":2},"created_at":1,"id":"a","parts":[{"n":0},{"n":1,"z":3}],"x":18446744073709551615}`
	if string(m.Data) != want {
		t.Errorf("got  %s\nwant %s", m.Data, want)
	}

	next.Parts = []toyPart{{0}, {2}}
	err = c.Change(t.Context(), func() (Write, error) { return c.toys.Put(&next), nil })
	if api.CodeOf(err) != api.Unavailable {
		t.Errorf("changing an item with unknown fields gave %v, want a refusal", err)
	}
}
