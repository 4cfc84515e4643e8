package bucket_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/internal/testkit/s3kit"
)

func TestOnTheFakeServer(t *testing.T) {
	t.Parallel()
	testServer(t, s3kit.Start(t).Endpoint)
}

func TestOnSeaweedFS(t *testing.T) {
	t.Parallel()
	server := s3kit.StartSeaweed(t)
	testServer(t, server)
	t.Run("wrong secret key", func(t *testing.T) {
		b := open(t, server.Location("p"), s3kit.AccessKey, "wrong")
		requireRefused(t, b.Check(t.Context()), "credentials are wrong")
	})
}

// testServer checks all that docs/bucket-stores.md asks of a store.
func testServer(t *testing.T, server s3kit.Endpoint) {
	for name, test := range map[string]func(*testing.T, s3kit.Endpoint){
		"ranges": testRanges, "one creator": testOneCreator, "lost reply to a create": testCreateWithLostReply,
		"altered put": testAlteredPut, "pages": testPages, "folders": testFolders,
		"wrong access key": testWrongAccessKey, "missing bucket": testMissingBucket,
	} {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
}

func open(t *testing.T, location bucket.Location, accessKey, secretKey string) *bucket.Bucket {
	t.Helper()
	b, err := bucket.OpenWithKeys(location, accessKey, secretKey, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(b.Close)
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// requireUnavailable also requires a message that a tenant may see.
func requireUnavailable(t *testing.T, err error) {
	t.Helper()
	failure, ok := errors.AsType[*api.Error](err)
	if !ok || failure.Code != api.Unavailable || errors.Is(err, bucket.ErrNotFound) || errors.Is(err, bucket.ErrExists) {
		t.Fatalf("got %v, want it unavailable", err)
	}
	if strings.Contains(failure.Message, "127.0.0.1") || strings.Contains(failure.Message, s3kit.BucketName) {
		t.Fatalf("a tenant would be told %q", failure.Message)
	}
}

func requireRefused(t *testing.T, err error, cause string) {
	t.Helper()
	requireUnavailable(t, err)
	if !errors.Is(err, bucket.ErrRefused) || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got %v, want a refusal with %q", err, cause)
	}
}

func requireObject(t *testing.T, b *bucket.Bucket, key, want string) {
	t.Helper()
	if got, err := b.Get(t.Context(), key); err != nil || string(got) != want {
		t.Fatalf("%s is %q and %v, want %q", key, got, err, want)
	}
}

func testRanges(t *testing.T, server s3kit.Endpoint) {
	b := server.Open(t, "ranges")
	must(t, b.Check(t.Context()))
	must(t, b.Put(t.Context(), "digits", []byte("replaced")))
	must(t, b.Put(t.Context(), "digits", []byte("0123456789")))
	must(t, b.Put(t.Context(), "empty", nil))
	requireObject(t, b, "digits", "0123456789")
	requireObject(t, b, "empty", "")
	for _, c := range []struct {
		key            string
		offset, length int64
		want           string // empty for ErrNotFound
	}{
		{"digits", 0, 1, "0"}, {"digits", 3, 4, "3456"}, {"digits", 0, 99, "0123456789"}, {"digits", 9, 5, "9"},
		{"digits", 10, 1, ""}, {"digits", 99, 1, ""}, {"empty", 0, 1, ""}, {"missing", 0, 1, ""},
	} {
		got, err := b.Read(t.Context(), c.key, c.offset, c.length)
		if string(got) != c.want || errors.Is(err, bucket.ErrNotFound) != (c.want == "") {
			t.Errorf("%+v gave %q and %v", c, got, err)
		}
	}
	if stats := b.Stats(); stats.Requests["get"] != 10 || stats.Failures["get"] != 0 || stats.BytesPut != 18 || stats.BytesGot != 26 {
		t.Errorf("the totals are %+v", stats)
	}

	// An object this large would be sent in parts if the client were left to choose.
	large := bytes.Repeat([]byte("0123456789"), 2<<20)
	must(t, b.Put(t.Context(), "large", large))
	if got, err := b.Read(t.Context(), "large", 3<<20, 15<<20); err != nil || !bytes.Equal(got, large[3<<20:18<<20]) {
		t.Errorf("a large range gave %d bytes and %v", len(got), err)
	}
	if puts := b.Stats().Requests["put"]; puts != 4 {
		t.Errorf("4 puts took %d requests", puts)
	}
}

func testOneCreator(t *testing.T, server s3kit.Endpoint) {
	const keys, creators = 10, 5
	b := server.Open(t, "creators")
	outcomes := make([]error, keys*creators)
	must(t, task.Each(outcomes, func(i int, _ error) error {
		outcomes[i] = b.Create(t.Context(), fmt.Sprint(i/creators), fmt.Append(nil, i%creators))
		return nil
	}))
	for key := range keys {
		rivals := outcomes[key*creators:][:creators]
		winner := slices.Index(rivals, nil)
		for i, err := range rivals {
			if i != winner && !errors.Is(err, bucket.ErrExists) {
				t.Fatalf("the creators got %v", rivals)
			}
		}
		requireObject(t, b, fmt.Sprint(key), fmt.Sprint(winner))
	}
}

func testPages(t *testing.T, server s3kit.Endpoint) {
	b := server.Open(t, "pages")
	must(t, server.Open(t, "pages-too").Put(t.Context(), "a/0", nil))
	var want []bucket.Object
	var keys []string
	var puts errgroup.Group
	puts.SetLimit(8)
	for i := range 1100 {
		key := fmt.Sprintf("%c/%04d", 'a'+i/600, i)
		want = append(want, bucket.Object{Key: key, Size: int64(i % 2)})
		keys = append(keys, key)
		puts.Go(func() error { return b.Put(t.Context(), key, make([]byte, i%2)) })
	}
	must(t, puts.Wait())
	for prefix, want := range map[string][]bucket.Object{"": want, "b/": want[600:], "a/000": want[:10], "c": nil} {
		if got, err := b.List(t.Context(), prefix); err != nil || !slices.Equal(got, want) {
			t.Errorf("under %q are %d objects and %v, want %d", prefix, len(got), err, len(want))
		}
	}
	must(t, b.Delete(t.Context(), append(keys[1:], "missing", keys[1])...))
	if got, err := b.List(t.Context(), ""); err != nil || !slices.Equal(got, want[:1]) {
		t.Errorf("%d objects are left, and %v", len(got), err)
	}
	if deletes := b.Stats().Requests["delete"]; deletes != 2 {
		t.Errorf("deleting took %d requests", deletes)
	}
}

func testFolders(t *testing.T, server s3kit.Endpoint) {
	b := server.Open(t, "folders")
	for _, key := range []string{"west/owner", "west/journal-1/A", "west-2/owner", "east/owner", "file"} {
		must(t, b.Put(t.Context(), key, []byte("x")))
	}
	if got, err := b.Folders(t.Context()); err != nil || !slices.Equal(got, []string{"east", "west", "west-2"}) {
		t.Errorf("the folders are %q and %v", got, err)
	}
}

func testWrongAccessKey(t *testing.T, server s3kit.Endpoint) {
	b := open(t, server.Location("p"), "wrong", s3kit.SecretKey)
	requireRefused(t, b.Check(t.Context()), "credentials are wrong")
	if tries := b.Stats().Requests["list"]; tries != 1 {
		t.Errorf("it was tried %d times", tries)
	}
	_, err := b.Get(t.Context(), "key")
	requireRefused(t, err, "credentials are wrong")
}

func testMissingBucket(t *testing.T, server s3kit.Endpoint) {
	location := server.Location("p")
	location.Bucket = "no-such-bucket"
	b := open(t, location, s3kit.AccessKey, s3kit.SecretKey)
	requireRefused(t, b.Check(t.Context()), "does not exist")
	_, err := b.Read(t.Context(), "key", 0, 1)
	requireRefused(t, err, "does not exist")
}
