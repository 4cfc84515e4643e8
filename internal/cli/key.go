package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

func keyCommand() *cobra.Command {
	var a account
	cmd := family("key", "Manage a tenant's keys", "  weir key create --name shipper --scopes write\n  weir key list --tenant acme",
		showing(leaf("list", "List the keys, without their secrets", "weir key list"), a.open,
			func(ctx context.Context, c *client.Client, _ []string) (api.KeyList, error) {
				all, err := c.Account(a.tenant).Keys(ctx)
				return api.KeyList{Keys: all}, err
			}, func(s *textOutput, list api.KeyList) {
				s.table("ID", "NAME", "SCOPES", "LOGSETS", "EXPIRES", "CREATED", "TOPICS", "GROUPS")
				for _, k := range list.Keys {
					s.row(k.ID, k.Name, listText(k.Scopes), k.Logsets, k.ExpiresAt, k.CreatedAt, k.Topics, k.Groups)
				}
			}),
		keyShow(&a), keyCreate(&a),
		showing(leaf("revoke ID", "Revoke a key", "weir key revoke KEY_ID"), a.open,
			func(ctx context.Context, c *client.Client, args []string) (deletion, error) {
				id, _, _ := strings.Cut(args[0], ":") // A whole key may be pasted, and its secret must stay out of the URL.
				return deletion{id}, c.Account(a.tenant).RevokeKey(ctx, id)
			}, func(s *textOutput, d deletion) { s.note("Revoked key %s.", d.Deleted) }),
	)
	a.addFlags(cmd)
	return cmd
}

func keyShow(a *account) *cobra.Command {
	cmd := leaf("show", "Show the key that is in use, and what it may do", "weir key show")
	return showing(cmd, a.open, func(ctx context.Context, c *client.Client, _ []string) (api.KeyInfo, error) {
		if a.tenant != "" {
			return api.KeyInfo{}, usagef("--tenant uses no key; see 'weir key list --tenant %s'", a.tenant)
		}
		return c.OwnKey(ctx)
	}, func(s *textOutput, k api.KeyInfo) {
		s.field("ID", k.ID)
		s.field("Name", k.Name)
		s.field("Tenant", k.Tenant)
		s.field("Scopes", listText(k.Scopes))
		s.field("Logsets", k.Logsets)
		s.field("Topics", k.Topics)
		s.field("Groups", k.Groups)
		s.field("Expires", k.ExpiresAt)
	})
}

func keyCreate(a *account) *cobra.Command {
	var settings api.KeySettings
	cmd := leaf("create", "Create a key, and print it as ID:SECRET", "weir key create --name shipper --scopes write --logsets default --expires 90d")
	flags := cmd.Flags()
	flags.StringVar(&settings.Name, "name", "", "a `name` to know it by")
	flags.StringSliceVar(&settings.Logsets, "logsets", nil, "`names` or ids of the only logsets that it reaches")
	flags.StringSliceVar(&settings.Topics, "topic", nil, "`names` of the only topics that it reaches, or prefixes such as 'app-*'; may be repeated")
	flags.StringSliceVar(&settings.Groups, "group", nil, "`names` of the only groups that it reaches, or prefixes; may be repeated")
	scopes := flags.StringSlice("scopes", nil, "its `scopes`, from admin, write, consume and view")
	expires := flags.String("expires", "", "a `time`, or a duration from now such as 90d; never by default")
	cmd.MarkFlagsOneRequired("scopes")
	return showing(cmd, a.open, func(ctx context.Context, c *client.Client, _ []string) (none api.KeyInfo, err error) {
		for _, scope := range *scopes {
			settings.Scopes = append(settings.Scopes, api.Scope(scope))
		}
		if d, ok := api.ParseDuration(*expires); ok {
			settings.ExpiresAt = api.At(record.Millis(time.Now().Add(d).UnixMilli()))
		} else {
			settings.ExpiresAt, err = api.ParseMoment("--expires", *expires, time.Now())
		}
		if err != nil {
			return none, err
		}
		return c.Account(a.tenant).CreateKey(ctx, settings)
	}, func(s *textOutput, k api.KeyInfo) {
		s.row(api.Key{ID: k.ID, Secret: k.Secret}.Token())
		s.note("Keep the key: it is not shown again.")
	})
}
