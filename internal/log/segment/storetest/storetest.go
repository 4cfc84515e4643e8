// Package storetest is the suite that every segment.Store must pass.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/task"
)

// Open returns a store. Those of one name hold the same objects, and one of a new name is empty.
type Open func(name string) segment.Store

// Run runs the suite.
func Run(t *testing.T, open Open) {
	t.Helper()
	for name, test := range map[string]func(*testing.T, segment.Store){
		"empty": testEmpty, "ranges": testRanges, "delete": testDelete, "concurrent": testConcurrent, "cancelled": testCancelled,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(name)) })
	}
	t.Run("reopened", func(t *testing.T) {
		data := put(t, open("reopened"), "1-A", 10)
		requireRead(t, open("reopened"), "1-A", 0, 10, data)
		requireList(t, open("reopened-2"))
	})
}

func content(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data) // It never fails.
	return data
}

func put(t *testing.T, store segment.Store, name string, size int) []byte {
	t.Helper()
	data := content(size)
	if err := store.Put(t.Context(), name, data); err != nil {
		t.Fatal(err)
	}
	return data
}

func remove(t *testing.T, store segment.Store, name string) {
	t.Helper()
	if err := store.Delete(t.Context(), name); err != nil {
		t.Fatal(err)
	}
}

func requireRead(t *testing.T, store segment.Store, name string, offset, length int, want []byte) {
	t.Helper()
	got, err := store.Read(t.Context(), name, int64(offset), int64(length))
	if err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%d bytes of %s from %d: got %d and %v, want the %d that were put", length, name, offset, len(got), err, len(want))
	}
}

func requireMissing(t *testing.T, store segment.Store, name string, offset int) {
	t.Helper()
	if _, err := store.Read(t.Context(), name, int64(offset), 1); !errors.Is(err, segment.ErrNotFound) {
		t.Fatalf("%s at byte %d: got %v, want ErrNotFound", name, offset, err)
	}
}

func requireList(t *testing.T, store segment.Store, want ...string) {
	t.Helper()
	if got, err := store.List(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Fatalf("the objects are %v and %v, want %v", got, err, want)
	}
}

func testEmpty(t *testing.T, store segment.Store) {
	requireList(t, store)
	requireMissing(t, store, "1-A", 0)
	remove(t, store, "1-A")
}

func testRanges(t *testing.T, store segment.Store) {
	const page = segment.PageSize
	for _, size := range []int{1, page - 1, page, page + 1, 2*page + 100} {
		name := fmt.Sprint("1-", size)
		data := put(t, store, name, size)
		for _, offset := range []int{0, 1, page - 1, page, size - 1, size, size + page} {
			if offset >= size {
				requireMissing(t, store, name, offset)
				continue
			}
			for _, length := range []int{1, page, 3 * page} {
				requireRead(t, store, name, offset, length, data[offset:min(size, offset+length)])
			}
		}
	}
}

// testDelete has names that begin alike.
func testDelete(t *testing.T, store segment.Store) {
	kept := put(t, store, "1-AB", 20)
	put(t, store, "1-A", segment.PageSize+1)
	put(t, store, "1-A-B", 30)
	put(t, store, "10-A", 40)
	requireList(t, store, "1-A", "1-A-B", "1-AB", "10-A")
	remove(t, store, "1-A")
	remove(t, store, "1-A")
	requireList(t, store, "1-A-B", "1-AB", "10-A")
	requireMissing(t, store, "1-A", 0)
	requireMissing(t, store, "1-A", segment.PageSize)
	requireRead(t, store, "1-AB", 0, 20, kept)
}

func testConcurrent(t *testing.T, store segment.Store) {
	names := []string{"1-A", "1-B", "1-C", "1-D", "1-E", "1-F"}
	if err := task.Each(names, func(i int, name string) error { return store.Put(t.Context(), name, content(100+i)) }); err != nil {
		t.Fatal(err)
	}
	requireList(t, store, names...)
	for i, name := range names {
		requireRead(t, store, name, 0, 200, content(100+i))
	}
}

// testCancelled requires that a failure to read is never taken for a missing object, or for an empty store.
func testCancelled(t *testing.T, store segment.Store) {
	put(t, store, "1-A", 10)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := store.Read(ended, "1-A", 0, 10); err == nil || errors.Is(err, segment.ErrNotFound) {
		t.Errorf("a cancelled read gave %v", err)
	}
	if names, err := store.List(ended); err == nil {
		t.Errorf("a cancelled list gave %v", names)
	}
	if err := store.Put(ended, "1-B", content(10)); err == nil {
		t.Error("a cancelled put succeeded")
	}
}
