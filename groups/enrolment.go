package groups

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
)

// enrolment is a registration, which may be a repeat or may come late.
//
// A call can be held up, in a proxy or a stalled gateway, until its sender has tried again or been restarted. No clock
// can tell it from a newer one, so a careful caller sends an idempotency key and says whom it means to replace. A
// refusal names the holder, and only a caller that is still waiting can act on that.
type enrolment struct {
	name     string
	member   assignstore.Member
	replaces string // empty for any

	joined assignstore.Member // set by apply: member, or the one that an earlier try added
}

func (e *enrolment) apply(t *transition) error {
	old, alive := t.next.Members[e.name]
	switch {
	// The lease is the same if a try of this very call was stored, though it seemed not to be.
	case alive && (old.Lease == e.member.Lease || old.Key != "" && old.Key == e.member.Key):
		e.joined = old
		return nil
	case alive && e.replaces != "" && e.replaces != registrationID(old):
		refusal := api.Errorf(api.AlreadyExists, "consumer %q is alive; to take its place, register again with replaces "+
			"set to %s", e.name, registrationID(old))
		refusal.Registration, refusal.LeaseTimeout = registrationID(old), api.SecondsOf(old.Timeout)
		return refusal
	}
	e.joined = e.member
	return join(e.name, e.member)(t)
}

const digestBytes = 12

func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:digestBytes])
}

// registrationID names a registration, and gives away neither its key nor its lease. A late copy of a call with a key
// gets the same id as the first, so its sender knows it for its own.
func registrationID(m assignstore.Member) string { return cmp.Or(m.Key, digest(m.Lease)) }

func checkReplaces(replaces string) error {
	id, err := hex.DecodeString(replaces)
	if replaces == "" || replaces == api.NoRegistration || err == nil && len(id) == digestBytes {
		return nil
	}
	return api.Errorf(api.InvalidArgument, "replaces is %q; give %s or a registration's id, or leave it out",
		api.Clip(replaces), api.NoRegistration)
}
