package catalog

import (
	"context"
	"strings"

	"github.com/weir/weir/internal/api"
)

type ifMatchKey struct{}

// WithIfMatch carries a call's If-Match header to where its change is decided.
func WithIfMatch(ctx context.Context, header string) context.Context {
	return context.WithValue(ctx, ifMatchKey{}, header)
}

// CheckIfMatch refuses a change if its call names tags, and the thing's is not among them.
func CheckIfMatch(ctx context.Context, kind, name string, current func() string) error {
	header, _ := ctx.Value(ifMatchKey{}).(string)
	if header == "" || header == "*" {
		return nil
	}
	for tag := range strings.SplitSeq(header, ",") {
		// A proxy that compresses a reply marks its tag as weak.
		if strings.TrimPrefix(strings.TrimSpace(tag), "W/") == current() {
			return nil
		}
	}
	return api.Errorf(api.PreconditionFailed, "%s %q has changed since it was read; read it again", kind, name)
}
