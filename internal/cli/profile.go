package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/weir/weir/internal/plaintext"
)

const (
	defaultProfile = "default"
	// demoProfile belongs to `serve --demo`: login refuses the name, so that neither overwrites the other's work.
	demoProfile = "demo"
)

var profileName = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,63}$`)

// profile is a gateway, and what to call it with.
type profile struct {
	Endpoint string `json:"endpoint"`
	Key      string `json:"key"`
	Region   string `json:"region,omitempty"`
	Logset   string `json:"logset,omitempty"`
	CA       string `json:"tls_ca,omitempty"`
	Internal bool   `json:"internal,omitempty"`
}

// over fills what p lacks from under.
func (p profile) over(under profile) profile {
	return profile{
		Endpoint: cmp.Or(p.Endpoint, under.Endpoint), Key: cmp.Or(p.Key, under.Key), Region: cmp.Or(p.Region, under.Region),
		Logset: cmp.Or(p.Logset, under.Logset), CA: cmp.Or(p.CA, under.CA), Internal: p.Internal || under.Internal,
	}
}

func profilePath(name string) (string, error) {
	if !profileName.MatchString(name) {
		return "", usagef("the profile's name %q must be made of a-z, 0-9, - _ and .", name)
	}
	dir := os.Getenv("WEIR_PROFILE_DIR")
	if dir == "" {
		base, err := os.UserConfigDir()
		if err != nil {
			return "", fmt.Errorf("the folder for profiles: %w (%w); set WEIR_PROFILE_DIR", fs.ErrNotExist, err)
		}
		dir = filepath.Join(base, "weir")
	}
	return filepath.Join(dir, name+".json"), nil
}

// findProfile returns the named profile, or else the default one, the demo's or the empty one. If an endpoint is
// given, profiles for other endpoints are passed over: a saved key goes only where it was saved for.
func findProfile(name, endpoint string) (profile, error) {
	names := []string{defaultProfile, demoProfile}
	if name != "" {
		names = []string{name}
	}
	for _, candidate := range names {
		p, err := loadProfile(candidate)
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && name != "":
			return profile{}, usagef("there is no profile %q; save it with 'weir login --profile %s'", name, name)
		case missing:
		case err != nil:
			return profile{}, err
		case endpoint == "" || strings.TrimRight(endpoint, "/") == strings.TrimRight(p.Endpoint, "/"):
			return p, nil
		}
	}
	return profile{}, nil
}

func loadProfile(name string) (p profile, err error) {
	path, err := profilePath(name)
	if err != nil {
		return p, err
	}
	data, err := plaintext.ReadFile(path)
	if err != nil {
		return p, err
	}
	if json.Unmarshal(data, &p) != nil || p.Endpoint == "" {
		return p, fmt.Errorf("the profile %s is damaged; delete it, or run 'weir login' again", path)
	}
	return p, nil
}

// save writes the profile, readable by its owner alone, and returns its path.
func (p profile) save(name string) (string, error) {
	path, err := profilePath(name)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, replaceFile(path, func(w io.Writer) error { return printJSON(w, p) })
}
