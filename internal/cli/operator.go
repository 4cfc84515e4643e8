package cli

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/plaintext"
)

const defaultInternalEndpoint = "http://127.0.0.1:7481"

// operatorLink reaches a gateway's internal listener as the operator.
type operatorLink struct{ endpoint, data, ca string }

func (o *operatorLink) addFlags(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&o.endpoint, "endpoint", cmp.Or(os.Getenv("WEIR_ENDPOINT"), defaultInternalEndpoint),
		"`URL` of a gateway's internal listener (WEIR_ENDPOINT)")
	flags.StringVar(&o.ca, "tls-ca", os.Getenv("WEIR_TLS_CA"), "PEM `file` of the authority that signed the gateway's certificate (WEIR_TLS_CA)")
	o.addDataFlag(cmd)
}

func (o *operatorLink) addDataFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&o.data, "data", os.Getenv("WEIR_DATA"),
		"data `folder` whose operator-token is used, unless WEIR_OPERATOR_TOKEN is set; ./weir-data by default (WEIR_DATA)")
}

// token sends one that it merely found in ./weir-data to no other machine.
func (o *operatorLink) token() (string, error) {
	if token := os.Getenv("WEIR_OPERATOR_TOKEN"); token != "" {
		return token, nil
	}
	const remedy = "set WEIR_OPERATOR_TOKEN, or give the gateway's folder as --data"
	if u, err := url.Parse(o.endpoint); err == nil && o.data == "" && u.Host != "" &&
		u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		return "", fmt.Errorf("%s is not a loopback address; %s", u.Hostname(), remedy)
	}
	text, err := plaintext.ReadFile(filepath.Join(cmp.Or(o.data, "weir-data"), "operator-token"))
	if err != nil {
		return "", fmt.Errorf("%s: %w", remedy, err)
	}
	return strings.TrimSpace(string(text)), nil
}

func (o *operatorLink) open(cmd *cobra.Command) (*client.Client, error) {
	token, err := o.token()
	if err != nil {
		return nil, err
	}
	return profile{Endpoint: o.endpoint, Key: token, CA: o.ca}.open(cmd)
}

// account reaches a tenant's keys and bills: with its own key, or as the operator if --tenant names it.
type account struct {
	conn     connection
	operator operatorLink
	tenant   string
}

func (a *account) addFlags(cmd *cobra.Command) {
	a.conn.addFlags(cmd)
	a.operator.addDataFlag(cmd)
	cmd.PersistentFlags().StringVar(&a.tenant, "tenant", "", "act as the operator, on the tenant of this `name`")
}

func (a *account) open(cmd *cobra.Command) (*client.Client, error) {
	switch {
	case !cmd.Flags().Changed("tenant"):
		return a.conn.open(cmd)
	case a.tenant == "":
		return nil, usagef("--tenant is empty")
	case a.conn.name != "" || a.conn.flags.Key != "":
		return nil, usagef("--tenant uses the operator's token; leave out --profile and --key")
	}
	given := a.conn.flags.over(profileFromVariables())
	a.operator.endpoint, a.operator.ca = cmp.Or(given.Endpoint, defaultInternalEndpoint), given.CA
	return a.operator.open(cmd)
}
