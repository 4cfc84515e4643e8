package config

import (
	"strings"
	"testing"
)

func TestNATSSettingsThatCannotWorkAreRefused(t *testing.T) {
	_, err := load(t, "", nil, "--nats", "nats://weir:hunter%two@127.0.0.1:1", "--redis", "redis://127.0.0.1:1")
	if wantError(t, err, "nats"); err != nil && strings.Contains(err.Error(), "hunter") {
		t.Errorf("the error gives the password away: %v", err)
	}

	_, err = load(t, "", variables{clusterSecretVariable: "sixteen characters"}, "--redis", "redis://127.0.0.1:1",
		"--node", "a", "--cluster-listen", ":2", "--cluster-peers", "127.0.0.1:2,127.0.0.1:3")
	wantError(t, err, "cluster-peers", "3 replicas")
}
