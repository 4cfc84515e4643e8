package broker

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func TestCheckLimits(t *testing.T) {
	const mib = 1 << 20
	tier := func(streams, maxStreams int, store uint64, maxStore int64) jetstream.Tier {
		return jetstream.Tier{Streams: streams, Store: store, Limits: jetstream.AccountLimits{MaxStreams: maxStreams, MaxStore: maxStore}}
	}
	flat := func(t jetstream.Tier) jetstream.AccountInfo { return jetstream.AccountInfo{Tier: t} }
	tiered := func(name string, t jetstream.Tier) jetstream.AccountInfo {
		return jetstream.AccountInfo{Tiers: map[string]jetstream.Tier{name: t}}
	}
	for name, c := range map[string]struct {
		account jetstream.AccountInfo
		want    string
	}{
		"no limits":                      {flat(tier(900, -1, 900*mib, -1)), ""},
		"one stream left":                {flat(tier(9, 10, 0, -1)), ""},
		"no stream left":                 {flat(tier(10, 10, 0, -1)), "max_streams"},
		"room for three large copies":    {flat(tier(0, -1, 939*mib, 1000*mib)), ""},
		"no room for three large copies": {flat(tier(0, -1, 941*mib, 1000*mib)), "max_file"},
		"a small limit, little used":     {flat(tier(0, -1, mib, 8*mib)), ""},
		"a tier's limit is of one copy":  {tiered("R3", tier(0, -1, 2900*mib, 1000*mib)), ""},
		"a full tier":                    {tiered("R3", tier(0, -1, 2950*mib, 1000*mib)), "max_file"},
		"no stream left in the tier":     {tiered("R3", tier(10, 10, 0, -1)), "max_streams"},
		"no tier for three replicas":     {tiered("R1", tier(0, -1, 0, -1)), "max_file"},
	} {
		err := checkLimits(&c.account, 3)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
