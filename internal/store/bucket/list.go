package bucket

import (
	"context"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
)

const listDocument = "ListBucketResult"

// Object is an entry of a listing.
type Object struct {
	Key  string // relative to the location's prefix
	Size int64
}

// List returns all objects whose keys begin with a prefix, at any depth, in the order of their keys.
func (b *Bucket) List(ctx context.Context, prefix string) ([]Object, error) {
	objects, err := b.list(ctx, minio.ListObjectsOptions{Prefix: b.location.fullKey(prefix), Recursive: true})
	// Some stores and consoles keep an empty object for each folder.
	return slices.DeleteFunc(objects, func(o Object) bool { return o.Key == "" || strings.HasSuffix(o.Key, "/") }), err
}

// Folders names the folders directly under the location, in order. Some stores go on showing one that has been emptied.
func (b *Bucket) Folders(ctx context.Context) ([]string, error) {
	entries, err := b.list(ctx, minio.ListObjectsOptions{Prefix: b.location.fullKey("")})
	var names []string
	for _, entry := range entries {
		if name, isFolder := strings.CutSuffix(entry.Key, "/"); isFolder {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// list begins again if any page fails.
func (b *Bucket) list(ctx context.Context, options minio.ListObjectsOptions) ([]Object, error) {
	options.FetchOwner = new(false)
	var objects []Object
	err := b.call(ctx, request{operation: opList, patience: mostWaiting, document: listDocument, send: func(ctx context.Context) error {
		objects = nil
		for info := range b.client.ListObjectsIter(ctx, b.location.Bucket, options) {
			if info.Err != nil {
				return info.Err
			}
			objects = append(objects, Object{Key: strings.TrimPrefix(info.Key, b.location.fullKey("")), Size: info.Size})
		}
		return ctx.Err() // A listing that is cancelled between pages just ends.
	}})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, nil
}

// listFirstKey is the least request that shows the bucket to exist and the credentials to be right.
func (b *Bucket) listFirstKey() request {
	options := minio.ListObjectsOptions{Prefix: b.location.fullKey(""), Recursive: true, MaxKeys: 1, FetchOwner: new(false)}
	return request{operation: opList, patience: mostWaiting, document: listDocument, send: func(ctx context.Context) error {
		for info := range b.client.ListObjectsIter(ctx, b.location.Bucket, options) {
			return info.Err
		}
		return ctx.Err()
	}}
}
