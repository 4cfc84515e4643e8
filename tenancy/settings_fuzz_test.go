package tenancy

import (
	"slices"
	"testing"
)

// FuzzCIDR: a range is shown in a form that gives it back, and can hold a caller's address.
func FuzzCIDR(f *testing.F) {
	for _, seed := range []string{"192.0.2.7/24", "2001:db8::1", "::ffff:192.0.2.0/120", "::ffff:0:0/95", "fe80::1%eth0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ranges, err := parseCIDRs([]string{text})
		if err != nil {
			return
		}
		again, err := parseCIDRs([]string{ranges[0].String(), text})
		if err != nil || !slices.Equal(again, ranges) || !ranges[0].Contains(ranges[0].Addr().Unmap()) {
			t.Fatalf("%v came back as %v, %v", ranges, again, err)
		}
	})
}

// FuzzOrigin: a tenant's origins can be read and sent back unchanged.
func FuzzOrigin(f *testing.F) {
	for _, seed := range []string{" HTTPS://App.example.com:443/", "http://[::1]:8080", "http://:80", "https://*.example.com", "https://é:443"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var first, second Tenant
		if first.applyOrigins([]string{text}) != nil {
			return
		}
		if err := second.applyOrigins(first.AllowedOrigins); err != nil || !slices.Equal(second.AllowedOrigins, first.AllowedOrigins) {
			t.Fatalf("%q came back as %q, %v", first.AllowedOrigins, second.AllowedOrigins, err)
		}
	})
}

// FuzzPatterns: a key that may make another reaches every name that the other does.
func FuzzPatterns(f *testing.F) {
	f.Add("app-*", "app-eu*", "app-eu1")
	f.Add("app", "app*", "apple")
	f.Add("a**", "*", "b")
	f.Fuzz(func(t *testing.T, maker, made, name string) {
		wide, narrow := patterns{maker}, patterns{made}
		if wide.check("topics") != nil || narrow.check("topics") != nil {
			return
		}
		if wide.cover(narrow) && narrow.match(name) && !wide.match(name) {
			t.Fatalf("%q covers %q, which alone matches %q", maker, made, name)
		}
	})
}
