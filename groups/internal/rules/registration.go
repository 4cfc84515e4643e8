package rules

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
)

// Registration is a request to join, which may be a repeat or may come late.
//
// A call can be held up, in a proxy or a stalled gateway, until its sender has tried again or been restarted. No clock
// can tell it from a newer one, so a careful caller sends an idempotency key and says whom it means to replace. A
// refusal names the holder, and only a caller that is still waiting can act on that.
type Registration struct {
	Name     string
	Member   groupstate.Member
	Replaces string // empty for any

	Joined groupstate.Member // set by Apply: Member, or the one that an earlier try added
}

// Apply is the registration as an event.
func (r *Registration) Apply(s *step) error {
	old, alive := s.next.Members[r.Name]
	switch {
	// The lease is the same if a try of this very call was stored, though it seemed not to be.
	case alive && (old.Lease == r.Member.Lease || old.Key != "" && old.Key == r.Member.Key):
		r.Joined = old
		return nil
	case alive && r.Replaces != "" && r.Replaces != RegistrationID(old):
		refusal := api.Errorf(api.AlreadyExists, "consumer %q is alive; to take its place, register again with replaces "+
			"set to %s", r.Name, RegistrationID(old))
		refusal.Registration, refusal.LeaseTimeout = RegistrationID(old), api.SecondsOf(old.Timeout)
		return refusal
	}
	r.Joined = r.Member
	return join(r.Name, r.Member)(s)
}

const digestBytes = 12

// Digest stands for a secret without giving it away.
func Digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:digestBytes])
}

// RegistrationID names a registration, and gives away neither its key nor its lease. A late copy of a call with a key
// gets the same id as the first, so its sender knows it for its own.
func RegistrationID(m groupstate.Member) string { return cmp.Or(m.Key, Digest(m.Lease)) }

// CheckReplaces checks the form of the id that a registration means to replace.
func CheckReplaces(replaces string) error {
	id, err := hex.DecodeString(replaces)
	if replaces == "" || replaces == api.NoRegistration || err == nil && len(id) == digestBytes {
		return nil
	}
	return api.Errorf(api.InvalidArgument, "replaces is %q; give %s or a registration's id, or leave it out",
		api.Clip(replaces), api.NoRegistration)
}
