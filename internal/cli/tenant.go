package cli

import (
	"context"
	"errors"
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
		tenantList(link.open),
		showing(leaf("show TENANT", "Show a tenant and its quotas", "weir tenant show acme"), link.open, byName((*client.Client).Tenant), drawTenant),
		tenantCreate(link.open), tenantChange(link.open),
		deleting(leaf("delete TENANT", "Delete a tenant and all that it has", "weir tenant delete acme --force"), link.open,
			"confirm that its records, groups and keys are to be erased", deleteTenant),
	)
	link.addFlags(cmd)
	completing(link.open, (*client.Client).Tenants, func(t api.Tenant) string { return t.Name }, cmd.Commands()...)
	cmd.AddCommand(tenantInvoices(link.open), tenantUsage(link.open)) // These take no tenant to complete.
	return cmd
}

func deleteTenant(c *client.Client, ctx context.Context, name string, force bool) error { //nolint:revive // It has a method expression's shape.
	if !force {
		return usagef("this erases the records, groups and keys of %s for good; add --force to go on", name)
	}
	return c.DeleteTenant(ctx, name, true)
}

func tenantList(open opener) *cobra.Command {
	var filter api.TenantFilter
	cmd := leaf("list", "List the tenants", "weir tenant list\nweir tenant list --label tier=gold")
	flags := cmd.Flags()
	flags.BoolVar(&filter.Deleted, "deleted", false, "list the deleted tenants, in place of the others")
	flags.StringVar(&filter.Text, "text", "", "only those whose name, id, external id or label values hold this `text`")
	flags.Func("external-id", "only those with this external `id`", func(text string) error {
		if text == "" { // An unset variable in a script must not match every tenant.
			return errors.New("give an id")
		}
		filter.ExternalID = text
		return nil
	})
	flags.Func("label", "only those with this label, as `NAME=VALUE`", func(text string) error {
		if filter.Label != "" {
			return errors.New("give one label only")
		}
		name, value, err := parseLabel(text)
		filter.Label = name + ":" + value
		return err
	})
	return showing(cmd, open, func(ctx context.Context, c *client.Client, _ []string) (api.TenantList, error) {
		all, err := c.FindTenants(ctx, filter)
		return api.TenantList{Tenants: all}, err
	}, func(s *textOutput, list api.TenantList) {
		s.table("NAME", "STATUS", "PLAN", "REGIONS", "CREATED", "EXTERNAL-ID")
		for _, t := range list.Tenants {
			s.row(t.Name, t.Status, t.Plan, t.Regions, t.CreatedAt, t.ExternalID)
		}
	})
}

// parseLabel takes NAME=VALUE, and NAME:VALUE as the API's filter spells it.
func parseLabel(text string) (name, value string, err error) {
	i := strings.IndexAny(text, "=:")
	if i < 1 {
		return "", "", errors.New("give NAME=VALUE")
	}
	return text[:i], text[i+1:], nil
}

// tenantFlags are the settings of a tenant, and the quotas and labels to lay over those that it has.
type tenantFlags struct {
	settings      api.TenantSettings
	quotas        givenQuotas
	labels        map[string]string
	removedLabels []string
}

func (f *tenantFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.settings.Regions, "regions", nil, "`names` of the regions that it may use, or '*' for all")
	flags.StringVar(&f.settings.Plan, "plan", "", "`name` of its plan")
	flags.StringSliceVar(&f.settings.AllowedCIDRs, "allowed-cidrs", nil, "the `networks` that may use the public listener; '' for any")
	flags.StringSliceVar(&f.settings.AllowedOrigins, "allowed-origins", nil, "`origins` of the web pages that may call with its keys; '' for none")
	boolSetting(cmd, &f.settings.PublicAccess, "public-access", "let it use the public listener, as a new tenant may; or --public-access=false")
	asGiven := func(text string) (string, error) { return text, nil }
	setting(cmd, &f.settings.ExternalID, asGiven, "external-id", "its `id` in another system, such as billing; '' for none")
	setting(cmd, &f.settings.SpendLimit, asGiven, "spend-limit", "refuse writes once a month has cost more than this `decimal`; '' for no limit")
	f.quotas = addQuotaFlag(cmd, "the plan's")
	f.labels = map[string]string{}
	flags.Func("label", "a label, as `NAME=VALUE`; may be repeated", func(text string) error {
		name, value, err := parseLabel(text)
		f.labels[name] = value
		return err
	})
}

// over returns the settings to send. The API replaces a tenant's quotas and labels as a whole.
func (f *tenantFlags) over(current api.Tenant) api.TenantSettings {
	settings := f.settings
	if len(f.quotas) > 0 {
		settings.Quotas = new(f.quotas.over(current.Quotas))
	}
	if len(f.labels) > 0 || len(f.removedLabels) > 0 {
		settings.Labels = map[string]string{}
		maps.Copy(settings.Labels, current.Labels)
		for _, name := range f.removedLabels {
			delete(settings.Labels, name)
		}
		maps.Copy(settings.Labels, f.labels)
	}
	return settings
}

func tenantCreate(open opener) *cobra.Command {
	var given tenantFlags
	cmd := leaf("create NAME", "Create a tenant, and show its first key", "weir tenant create acme --regions local --quota storage_bytes=100GiB")
	given.add(cmd)
	cmd.Flags().StringVar(&given.settings.IdempotencyKey, "idempotency-key", "",
		"for a day, a repeat with this `text` and the same settings shows the same tenant and key")
	return showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (api.NewTenant, error) {
		given.settings.Name = args[0]
		return c.CreateTenant(ctx, given.over(api.Tenant{}))
	}, func(s *textOutput, t api.NewTenant) {
		drawTenant(s, t.Tenant)
		s.field("Key", t.Key.Token())
		s.note("Keep the key: it is not shown again.")
	})
}

func tenantChange(open opener) *cobra.Command {
	var given tenantFlags
	cmd := leaf("change TENANT", "Change the settings that are given",
		"weir tenant change acme --quota partitions=64\nweir tenant change acme --status suspended")
	given.add(cmd)
	cmd.Flags().StringVar((*string)(&given.settings.Status), "status", "", "its `status`: active, read_only or suspended")
	cmd.Flags().StringArrayVar(&given.removedLabels, "remove-label", nil, "`name` of a label to remove; may be repeated")
	return showing(needingAChange(cmd), open, func(ctx context.Context, c *client.Client, args []string) (api.Tenant, error) {
		t, err := c.Tenant(ctx, args[0])
		if err != nil {
			return t, err
		}
		return c.ChangeTenant(ctx, args[0], given.over(t))
	}, drawTenant)
}

func drawTenant(s *textOutput, t api.Tenant) {
	s.field("Tenant", t.Name)
	s.field("Status", t.Status)
	s.field("Plan", t.Plan)
	s.field("Regions", t.Regions)
	s.field("Public access", t.PublicAccess)
	s.field("Allowed networks", t.AllowedCIDRs)
	s.field("Allowed origins", t.AllowedOrigins)
	s.field("External ID", t.ExternalID)
	drawSpendLimit(s, t.SpendLimit, t.OverSpendLimit)
	for _, name := range slices.Sorted(maps.Keys(t.Labels)) {
		s.row("Label "+name, t.Labels[name])
	}
	drawQuotas(s, t.EffectiveQuotas)
}
