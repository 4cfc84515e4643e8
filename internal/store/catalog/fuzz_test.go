package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
)

// FuzzUnknownFields: a change to a later release's document is made, and loses none of the fields that this release lacks.
func FuzzUnknownFields(f *testing.F) {
	type document struct {
		Name  string `json:"name"`
		Items []struct {
			ID int `json:"id"`
		} `json:"items"`
	}
	f.Add([]byte(`{"name":"a","offset":18446744073709551615,"items":[{"id":1,"later":true},{"id":2}]}`))
	f.Add([]byte(`{"name":"a","items":null,"later":{"x":[]}}`))
	f.Fuzz(func(t *testing.T, stored []byte) {
		doc, hasUnknown, err := decode[document](stored)
		if err != nil || !hasUnknown {
			return
		}
		doc.Name += "+"
		changed, err := keepUnknown(stored, doc)
		if errors.Is(err, errUnknownFields) {
			return
		}
		var before, after map[string]json.RawMessage
		if err := errors.Join(err, json.Unmarshal(stored, &before), json.Unmarshal(changed, &after)); err != nil {
			t.Fatal(err)
		}
		for field := range before {
			if after[field] == nil {
				t.Fatalf("%q is missing from %s", field, changed)
			}
		}
		var name string
		if json.Unmarshal(after["name"], &name) != nil || name != doc.Name {
			t.Fatalf("the change is missing from %s", changed)
		}
	})
}

// FuzzSpare: a spare copy that is read is written back the same.
func FuzzSpare(f *testing.F) {
	f.Add(encodeSpare(broker.Message{Seq: 7, Data: []byte("{}")}))
	f.Add([]byte("short"))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := decodeSpare(broker.Message{Key: "k", Data: data})
		if err == nil && !bytes.Equal(encodeSpare(m), data) {
			t.Fatalf("it was read as %+v", m)
		}
	})
}

// FuzzIfMatch: a precondition holds if the header lists the tag, and fails if it lacks it.
func FuzzIfMatch(f *testing.F) {
	const tag = `"abc"`
	for _, seed := range []string{"*", `"x", W/"abc"`, `"ab","c"`, " ,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		check := func(header string) error {
			return CheckIfMatch(WithIfMatch(t.Context(), header), "topic", "logs", func() string { return tag })
		}
		if err := check(header + ", " + tag); err != nil {
			t.Fatal(err)
		}
		lacksTag := header != "" && header != "*" && !strings.Contains(header, tag)
		if err := check(header); lacksTag && api.CodeOf(err) != api.PreconditionFailed {
			t.Fatalf("got %v, want precondition_failed", err)
		}
	})
}
