package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

func tenantCommand() *cobra.Command {
	var link operatorLink
	cmd := family("tenant", "Manage tenants, as the operator", "  weir tenant create acme\n  weir tenant list --data /var/lib/weir",
		showing(leaf("list", "List the tenants", "weir tenant list"), link.open,
			func(ctx context.Context, c *client.Client, _ []string) (api.TenantList, error) {
				all, err := c.Tenants(ctx)
				return api.TenantList{Tenants: all}, err
			}, func(s *textOutput, list api.TenantList) {
				s.table("NAME", "STATUS", "PLAN", "REGIONS", "CREATED")
				for _, t := range list.Tenants {
					s.row(t.Name, t.Status, t.Plan, t.Regions, t.CreatedAt)
				}
			}),
		showing(leaf("show TENANT", "Show a tenant and its quotas", "weir tenant show acme"), link.open, byName((*client.Client).Tenant), drawTenant),
		tenantCreate(link.open), tenantChange(link.open),
		deleting(leaf("delete TENANT", "Delete a tenant and all that it has", "weir tenant delete acme --force"), link.open,
			"confirm that its records, groups and keys are to be erased", deleteTenant),
	)
	link.addFlags(cmd)
	completing(link.open, (*client.Client).Tenants, func(t api.Tenant) string { return t.Name }, cmd.Commands()...)
	return cmd
}

func deleteTenant(c *client.Client, ctx context.Context, name string, force bool) error { //nolint:revive // It has a method expression's shape.
	if !force {
		return usagef("this erases the records, groups and keys of %s for good; add --force to go on", name)
	}
	return c.DeleteTenant(ctx, name, true)
}

func quotaFields(q *api.Quotas) map[string]*int64 {
	return map[string]*int64{
		"write_bytes_per_second": &q.WriteBytesPerSecond, "read_bytes_per_second": &q.ReadBytesPerSecond,
		"requests_per_second": &q.RequestsPerSecond, "storage_bytes": &q.StorageBytes, "partitions": &q.Partitions, "groups": &q.Groups,
	}
}

// tenantFlags are the settings of a tenant, and the quotas to lay over those that it has.
type tenantFlags struct {
	settings api.TenantSettings
	quotas   map[string]int64
}

func (f *tenantFlags) add(cmd *cobra.Command) {
	flags, names := cmd.Flags(), slices.Sorted(maps.Keys(quotaFields(&api.Quotas{})))
	flags.StringSliceVar(&f.settings.Regions, "regions", nil, "`names` of the regions that it may use, or '*' for all")
	flags.StringVar(&f.settings.Plan, "plan", "", "`name` of its plan")
	flags.StringSliceVar(&f.settings.AllowedCIDRs, "allowed-cidrs", nil, "the `networks` that may use the public listener; '' for any")
	boolSetting(cmd, &f.settings.PublicAccess, "public-access", "let it use the public listener, as a new tenant may; or --public-access=false")
	f.quotas = map[string]int64{}
	flags.Func("quota", "a quota, as `NAME=AMOUNT`, with 0 for the plan's; may be repeated. Names: "+strings.Join(names, ", "),
		func(text string) (err error) {
			name, amount, _ := strings.Cut(text, "=")
			if !slices.Contains(names, name) {
				return fmt.Errorf("the quotas are %s", strings.Join(names, ", "))
			}
			f.quotas[name], err = parseBytes(amount)
			return err
		})
}

func (f *tenantFlags) over(own api.Quotas) api.TenantSettings {
	for name, amount := range f.quotas {
		*quotaFields(&own)[name] = amount
		f.settings.Quotas = &own
	}
	return f.settings
}

func tenantCreate(open opener) *cobra.Command {
	var given tenantFlags
	cmd := leaf("create NAME", "Create a tenant, and show its first key", "weir tenant create acme --regions local --quota storage_bytes=100GiB")
	given.add(cmd)
	return showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (api.NewTenant, error) {
		given.settings.Name = args[0]
		return c.CreateTenant(ctx, given.over(api.Quotas{}))
	}, func(s *textOutput, t api.NewTenant) {
		drawTenant(s, t.Tenant)
		s.field("Key", t.Key.Token())
		s.note("Keep the key: it is not shown again.")
	})
}

func tenantChange(open opener) *cobra.Command {
	var given tenantFlags
	cmd := leaf("change TENANT", "Change the settings that are given", "weir tenant change acme --quota partitions=64\nweir tenant change acme --status suspended")
	given.add(cmd)
	cmd.Flags().StringVar((*string)(&given.settings.Status), "status", "", "its `status`: active or suspended")
	return showing(needingAChange(cmd), open, func(ctx context.Context, c *client.Client, args []string) (api.Tenant, error) {
		// The API replaces a tenant's quotas as a whole.
		t, err := c.Tenant(ctx, args[0])
		if err != nil {
			return t, err
		}
		return c.ChangeTenant(ctx, args[0], given.over(t.Quotas))
	}, drawTenant)
}

func drawTenant(s *textOutput, t api.Tenant) {
	s.field("Tenant", t.Name)
	s.field("Status", t.Status)
	s.field("Plan", t.Plan)
	s.field("Regions", t.Regions)
	s.field("Public access", t.PublicAccess)
	s.field("Allowed networks", t.AllowedCIDRs)
	quotas := quotaFields(&t.EffectiveQuotas)
	for _, name := range slices.Sorted(maps.Keys(quotas)) {
		switch amount := *quotas[name]; {
		case amount == 0:
		case strings.Contains(name, "bytes"):
			s.field("Quota "+name, sizeText(amount))
		default:
			s.field("Quota "+name, amount)
		}
	}
}
