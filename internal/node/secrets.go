package node

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/plaintext"
)

// secret is a value that the operator gives in a variable, or that the data folder keeps.
type secret struct {
	variable, file string
	// sealsData is set if stored data depends on the value, so that a new one cannot replace a lost one.
	sealsData bool
}

var (
	operatorToken = secret{variable: config.OperatorTokenVariable, file: "operator-token"}
	masterKey     = secret{variable: config.MasterKeyVariable, file: "master-key", sealsData: true}
)

// resolve returns the given value, or else the folder's, which it makes if need be. A given value is never written down.
func (s secret) resolve(given string, f *folder) (string, error) {
	if given != "" {
		return given, nil
	}
	path := f.path(s.file)
	text, err := plaintext.ReadFile(path)
	if err == nil {
		value := strings.TrimSpace(string(text))
		return value, withPrefix(path, config.CheckSecret(value))
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if f.node != "" {
		return "", fmt.Errorf("%s: every node of a cluster must be given the same one", s.variable)
	}
	if s.sealsData && f.hasStore() {
		return "", fmt.Errorf("%s is missing, and the data beside it needs that key; restore the file, or set %s to the key",
			path, s.variable)
	}
	value := rand.Text() + rand.Text()
	return value, withPrefix(path, f.save(s.file, value))
}
