package groups

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
)

// A registration can be held up, in a proxy or a stalled gateway, until its sender has tried again or been restarted. No
// clock can tell it from a newer one, so a careful caller says whom it means to replace. A refusal names the holder, and
// only a caller that is still waiting can act on that.

const registrationIDBytes = 8

// registrationID names a registration without giving away its lease.
func registrationID(m assignstore.Member) string {
	sum := sha256.Sum256([]byte(m.Lease))
	return hex.EncodeToString(sum[:registrationIDBytes])
}

func checkReplaces(replaces string) error {
	id, err := hex.DecodeString(replaces)
	if replaces == "" || replaces == api.NoRegistration || err == nil && len(id) == registrationIDBytes {
		return nil
	}
	return api.Errorf(api.InvalidArgument, "replaces is %q; give %s, or the registration in an already_exists error",
		api.Clip(replaces), api.NoRegistration)
}

// joinInPlaceOf is join, unless a registration other than replaces has the name. An empty one stands for any.
func joinInPlaceOf(replaces, name string, m assignstore.Member) event {
	return func(t *transition) error {
		old, alive := t.next.Members[name]
		if !alive || replaces == "" || replaces == registrationID(old) || old.Lease == m.Lease {
			return join(name, m)(t)
		}
		refusal := api.Errorf(api.AlreadyExists, "consumer %q is alive; to take its place, register again with replaces "+
			"set to %s", name, registrationID(old))
		refusal.Registration = registrationID(old)
		return refusal
	}
}
