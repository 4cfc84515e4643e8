package api

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

// ETag is a strong entity tag for some settings.
func ETag(settings any) string {
	text, _ := json.Marshal(settings) // They are stored as JSON.
	digest := sha256.Sum256(text)
	return fmt.Sprintf(`"%x"`, digest[:12])
}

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
	return Errorf(PreconditionFailed, "%s %q has changed since it was read; read it again", kind, name)
}

// ETag stands for the group's settings.
func (g Group) ETag() string {
	g.Progress = nil
	return ETag(g)
}

// ETag stands for the tenant's settings.
func (t Tenant) ETag() string {
	t.OverSpendLimit = false
	return ETag(t)
}
