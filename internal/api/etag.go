package api

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// ETag is a strong entity tag for some settings.
func ETag(settings any) string {
	text, _ := json.Marshal(settings) // They are stored as JSON.
	digest := sha256.Sum256(text)
	return fmt.Sprintf(`"%x"`, digest[:12])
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
