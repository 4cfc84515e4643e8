package main

import (
	"bytes"
	"os"
	"testing"
)

func TestTheAdminCallsAreUpToDate(t *testing.T) {
	for name, path := range outputs {
		want, err := render(name)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date (%v); run go generate ./sdk/...", path, err)
		}
	}
}
