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
// can tell it from a newer one, so a careful caller gives its registration an id and says whom it means to replace. A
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
	case alive && (old.Lease == e.member.Lease || old.Registration != "" && old.Registration == e.member.Registration):
		e.joined = old
		return nil
	case alive && e.replaces != "" && e.replaces != registrationID(old):
		refusal := api.Errorf(api.AlreadyExists, "consumer %q is alive; to take its place, register again with replaces "+
			"set to %s", e.name, registrationID(old))
		refusal.Registration = registrationID(old)
		return refusal
	}
	e.joined = e.member
	return join(e.name, e.member)(t)
}

// registrationID names a registration. For one that has no id, it does so without giving away the lease.
func registrationID(m assignstore.Member) string {
	sum := sha256.Sum256([]byte(m.Lease))
	return cmp.Or(m.Registration, hex.EncodeToString(sum[:8]))
}

func checkRegistrationIDs(s api.ConsumerSettings) (err error) {
	if s.Registration == api.NoRegistration {
		return api.Errorf(api.InvalidArgument, "registration is %q, which stands for no registration; give a random id", s.Registration)
	}
	if s.Registration != "" {
		err = api.CheckName("registration", s.Registration)
	}
	if s.Replaces != "" {
		err = cmp.Or(err, api.CheckName("replaces", s.Replaces))
	}
	return err
}
