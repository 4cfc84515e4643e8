package gateway

import (
	"encoding/json"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

// FuzzCredential: both ways of presenting a key give that key, and no other scheme gives any.
func FuzzCredential(f *testing.F) {
	f.Add("wk_a", "ws_b:c", "Basic YTpi")
	f.Add("", " \xff", "bEARER  a:b ")
	f.Add("a", "b", "Digest a:b")
	f.Fuzz(func(t *testing.T, id, secret, header string) {
		r := &http.Request{Header: http.Header{}}
		expect := func(want string) {
			t.Helper()
			if got, given := credential(r); !given || got != want {
				t.Fatalf("%q gave %q, want %q", r.Header.Get("Authorization"), got, want)
			}
		}
		r.SetBasicAuth(id, secret)
		expect(id + ":" + secret)
		r.Header.Set("Authorization", "Bearer "+id+":"+secret)
		expect(strings.TrimSpace(id + ":" + secret))

		r.Header.Set("Authorization", header)
		scheme, _, _ := strings.Cut(strings.ToLower(header), " ")
		if token, given := credential(r); (given || token != "") && scheme != "bearer" && scheme != "basic" {
			t.Fatalf("%q gave %q", header, token)
		}
	})
}

// FuzzForwardedFor: nothing that a caller puts in the header changes the address that its tenant's policy is applied to.
func FuzzForwardedFor(f *testing.F) {
	f.Add("10.0.0.9", "[::ffff:10.0.0.1]:80, ,")
	f.Fuzz(func(t *testing.T, earlierLine, sameLine string) {
		const caller = "192.0.2.7"
		g := &Gateway{proxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}
		for peer, line := range map[string]string{caller: sameLine, "10.0.0.1": sameLine + ", " + caller + ", 10.0.0.2"} {
			r := &http.Request{RemoteAddr: peer + ":1", Header: http.Header{"X-Forwarded-For": {earlierLine, line}}}
			if got := g.address(r); got.String() != caller {
				t.Fatalf("through %s the caller is %s", peer, got)
			}
		}
	})
}

// FuzzAcceptEncoding: a reply is never in a coding that the caller did not name, or that it ruled out.
func FuzzAcceptEncoding(f *testing.F) {
	f.Add("gzip;q=0.5, ZSTD ; Q=1e9, identity;q=NaN")
	f.Add("*;q=inf")
	f.Fuzz(func(t *testing.T, line string) {
		chosen := chooseCoding(http.Header{"Accept-Encoding": {line}})
		if chosen == nil {
			return
		}
		// Upper case folds more letters onto these names than lower case does.
		if !strings.Contains(strings.ToUpper(line), strings.ToUpper(chosen.name)) && (chosen != gzipCoding || !strings.Contains(line, "*")) {
			t.Fatalf("chose %s", chosen.name)
		}
		if chooseCoding(http.Header{"Accept-Encoding": {chosen.name + ";q=0", line}}) == chosen {
			t.Fatalf("chose %s at a weight of 0", chosen.name)
		}
	})
}

// FuzzControlBody: what is accepted is JSON that survives being shown and sent again, and a refusal is short and in the
// API's own terms.
func FuzzControlBody(f *testing.F) {
	f.Add([]byte(`{"topic_ids":"a, b","offset_start_time":1.5e9,"heartbeat_interval":0.5,"query":"x"}`))
	f.Add([]byte(`{"lease":"L","cursor":"c","commit":true,"wait":1} x`))
	f.Add([]byte(`{"partitions":[{"topic":"t","partition":-1,"offset":2}]}`))
	f.Add([]byte(`{"name":"n","auto_split":{"max_partitions":1e99}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		checkControlBody[api.ConsumerSettings](t, body)
		checkControlBody[api.FetchRequest](t, body)
		checkControlBody[api.ClaimRequest](t, body)
		checkControlBody[api.TopicSettings](t, body)
	})
}

func checkControlBody[T any](t *testing.T, body []byte) {
	var value T
	if err := decodeObject(body, &value); err != nil {
		if api.CodeOf(err) != api.InvalidArgument || len(err.Error()) > 2<<10 {
			t.Fatalf("%T: got %v", value, err)
		}
		return
	}
	if strings.TrimSpace(string(body)) != "" && !json.Valid([]byte(strings.TrimSpace(string(body)))) {
		t.Fatalf("%T: accepted what is not JSON", value)
	}
	shown, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	if err := decodeObject(shown, new(T)); err != nil {
		t.Fatalf("%T: %s is refused: %v", value, shown, err)
	}
}
