package cli

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

func loginCommand() *cobra.Command {
	var conn connection
	cmd := leaf("login", "Check a key, and save it with its endpoint as a profile",
		"weir login --endpoint https://weir.example.com\nweir login --profile staging --endpoint https://staging.example.com --logset payments < key.txt")
	cmd.Long = cmd.Short + ", in a file that only you can read.\n" +
		"Without --key or WEIR_KEY, the key is asked for, or read from standard input."
	conn.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		name := conn.profileName()
		if name == demoProfile {
			return usagef("the profile %q belongs to 'weir serve --demo'; choose another name", name)
		}
		if _, err := profilePath(name); err != nil {
			return err
		}
		old, _ := loadProfile(name) // One that is missing or damaged is about to be replaced.
		p := conn.flags.over(profileFromVariables())
		p.Endpoint = strings.TrimRight(cmp.Or(p.Endpoint, old.Endpoint, client.DefaultEndpoint), "/")
		if p.Endpoint == old.Endpoint {
			p.CA = cmp.Or(p.CA, old.CA)
		}
		if p.CA != "" {
			p.CA, err = filepath.Abs(p.CA)
			if err != nil {
				return err
			}
		}
		if p.Key == "" {
			p.Key, err = askKey(cmd, p.Endpoint)
			if err != nil {
				return err
			}
		}
		p.Key = strings.TrimSpace(p.Key)
		if !strings.Contains(p.Key, ":") {
			return usagef("the key must be given as ID:SECRET")
		}
		if err := p.check(cmd); err != nil {
			return err
		}
		path, err := p.save(name)
		if err == nil {
			cmd.PrintErrf("Saved the profile %q for %s in %s.\n", name, safe(p.Endpoint), safe(path))
		}
		return err
	}
	return cmd
}

func (c *connection) profileName() string {
	return cmp.Or(c.name, os.Getenv("WEIR_PROFILE"), defaultProfile)
}

// check makes a call that every scope may make: in the region and logset if the profile names either.
func (p profile) check(cmd *cobra.Command) error {
	c, err := p.open(cmd)
	if err != nil {
		return err
	}
	defer c.Close()
	if p.Region == "" && p.Logset == "" {
		_, err = c.Regions(cmd.Context())
	} else {
		_, err = c.Topics(cmd.Context())
	}
	return err
}

// askKey reads a line of standard input, which a terminal does not echo.
func askKey(cmd *cobra.Command, endpoint string) (string, error) {
	read := func() (string, error) { return bufio.NewReader(io.LimitReader(os.Stdin, 4096)).ReadString('\n') }
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		defer cmd.PrintErrln()
		defer func() { _ = term.Restore(fd, state) }() // Ctrl-C would otherwise leave the echo off.
		cmd.PrintErrf("Key for %s (ID:SECRET): ", safe(endpoint))
		read = func() (string, error) {
			key, err := term.ReadPassword(fd)
			return string(key), err
		}
	}
	var key string
	done := make(chan error, 1)
	go func() { // A read of standard input cannot be cancelled; after Ctrl-C it ends with the process.
		var err error
		key, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return key, err
	case <-cmd.Context().Done():
		return "", cmd.Context().Err()
	}
}

func logoutCommand() *cobra.Command {
	var conn connection
	cmd := leaf("logout", "Delete a saved profile; its key stays valid", "weir logout --profile staging")
	cmd.Flags().StringVar(&conn.name, "profile", "", "`name` of the profile (WEIR_PROFILE)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		path, err := profilePath(conn.profileName())
		if err != nil {
			return err
		}
		if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
			return api.Errorf(api.NotFound, "there is no profile %q", conn.profileName())
		} else if err == nil {
			cmd.PrintErrf("Deleted %s.\n", safe(path))
		}
		return err
	}
	return cmd
}
