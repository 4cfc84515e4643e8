package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
)

// errUnknownFields says that a change alters an item of a list, which has fields that only a later release knows. Nothing
// tells whether the item was changed or replaced, and so whether they still belong to it.
var errUnknownFields = errors.New("it has fields that this gateway's release does not know")

// decode reads a document, and reports whether it has fields that T lacks.
func decode[T any](data []byte) (doc *T, hasUnknown bool, err error) {
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	doc = new(T)
	err = strict.Decode(doc)
	if err == nil {
		return doc, false, nil
	}
	doc = new(T)
	return doc, true, json.Unmarshal(data, doc)
}

// keepUnknown encodes next, with the fields of stored that were left out when it was read.
func keepUnknown[T any](stored json.RawMessage, next *T) ([]byte, error) {
	old := new(T)
	if err := json.Unmarshal(stored, old); err != nil {
		return nil, err
	}
	var trees [3]any
	for i, doc := range []any{stored, old, next} {
		data, err := json.Marshal(doc)
		if err != nil {
			return nil, err
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber() // An offset may not fit in a float.
		if err := decoder.Decode(&trees[i]); err != nil {
			return nil, err
		}
	}
	merged, err := merge(trees[0], trees[1], trees[2])
	if err != nil {
		return nil, err
	}
	return json.Marshal(merged)
}

// merge makes the change from old to next in stored. All are decoded JSON.
func merge(stored, old, next any) (any, error) {
	if reflect.DeepEqual(old, next) {
		return stored, nil
	}
	switch next := next.(type) {
	case map[string]any:
		storedFields, _ := stored.(map[string]any)
		oldFields, _ := old.(map[string]any)
		return mergeFields(storedFields, oldFields, next)
	case []any:
		storedItems, _ := stored.([]any)
		oldItems, _ := old.([]any)
		return mergeItems(storedItems, oldItems, next)
	}
	return next, nil
}

func mergeFields(stored, old, next map[string]any) (_ any, err error) {
	for name, value := range stored {
		_, known := old[name]
		_, kept := next[name]
		switch {
		case kept:
			next[name], err = merge(value, old[name], next[name])
		case !known:
			next[name] = value
		}
		if err != nil {
			return nil, err
		}
	}
	return next, nil
}

func mergeItems(stored, old, next []any) (any, error) {
	for i := range min(len(stored), len(old)) {
		if reflect.DeepEqual(stored[i], old[i]) {
			continue
		}
		at := slices.IndexFunc(next, func(item any) bool { return reflect.DeepEqual(item, old[i]) })
		if at < 0 {
			return nil, errUnknownFields
		}
		next[at] = stored[i]
	}
	return next, nil
}
