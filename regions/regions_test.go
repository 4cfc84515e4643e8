package regions_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/regions"
)

func TestCheckNames(t *testing.T) {
	for _, names := range [][]string{{"local"}, {"a", "eu-west-1"}, {strings.Repeat("a", 32)}} {
		if err := regions.CheckNames(names); err != nil {
			t.Errorf("%q: %v", names, err)
		}
	}
	for _, names := range [][]string{
		nil, {""}, {"EU"}, {"a_b"}, {"a.b"}, {"-a"}, {"a-"}, {"a\n"}, {"a", "b", "a"}, {strings.Repeat("a", 33)},
	} {
		if regions.CheckNames(names) == nil {
			t.Errorf("%q was accepted", names)
		}
	}
}

func TestSetKeepsTheDefaultFirst(t *testing.T) {
	west, east := &regions.Region{Name: "west"}, &regions.Region{Name: "east"}
	set := regions.NewSet(west, east)
	if all := set.All(); len(all) != 2 || all[0] != west {
		t.Errorf("All() = %v", all)
	}
	if got, ok := set.Get("east"); !ok || got != east {
		t.Errorf("Get(east) = %v, %v", got, ok)
	}
	if _, ok := set.Get("north"); ok {
		t.Error("Get found a region that is not served")
	}
}

func TestSetKnowsRegionsElsewhere(t *testing.T) {
	east := api.Region{Name: "east", PublicEndpoint: "there"}
	set := regions.NewSet(&regions.Region{Name: "west", InternalEndpoint: "here"}).WithElsewhere(east)
	if got := set.Known(); !slices.Equal(got, []api.Region{{Name: "west", InternalEndpoint: "here"}, east}) {
		t.Errorf("Known() = %v", got)
	}
	_, served := set.Get("east")
	_, away := set.Elsewhere("west")
	if got, _ := set.Elsewhere("east"); got != east || served || away {
		t.Errorf("Elsewhere(east) = %v; east is served: %t; west is elsewhere: %t", got, served, away)
	}
}

func TestEndpointFollowsTheNetwork(t *testing.T) {
	r := regions.Region{PublicEndpoint: "outside", InternalEndpoint: "inside"}
	if public, internal := r.Endpoint(regions.Public), r.Endpoint(regions.Internal); public != "outside" || internal != "inside" {
		t.Errorf("public %q, internal %q", public, internal)
	}
}

func TestReadyNamesTheBackendThatFailed(t *testing.T) {
	var failure error
	r := regions.Region{Name: "west", Backends: []regions.Backend{
		{Name: "JetStream", Ping: func(context.Context) error { return nil }},
		{Name: "Redis", Ping: func(context.Context) error { return failure }},
	}}
	if err := r.Ready(t.Context()); err != nil {
		t.Fatal(err)
	}
	failure = errors.New("down")
	if err := r.Ready(t.Context()); !errors.Is(err, failure) || err.Error() != "Redis of region west: down" {
		t.Errorf("Ready() = %v", err)
	}
}
