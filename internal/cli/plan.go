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

func planCommand() *cobra.Command {
	var link operatorLink
	cmd := family("plan", "Manage plans of quotas and prices, as the operator", "  weir plan set pro --quota partitions=256\n  weir plan list",
		showing(leaf("list", "List the plans", "weir plan list"), link.open,
			func(ctx context.Context, c *client.Client, _ []string) (api.PlanList, error) {
				all, err := c.Plans(ctx)
				return api.PlanList{Plans: all}, err
			}, func(s *textOutput, list api.PlanList) {
				s.table("NAME", "SOURCE", "CURRENCY")
				for _, p := range list.Plans {
					s.row(p.Name, p.Source, p.Currency)
				}
			}),
		showing(leaf("show PLAN", "Show a plan's quotas and prices", "weir plan show default"), link.open, findPlan, drawPlan),
		planSet(link.open),
		showing(leaf("delete PLAN", "Delete a plan that no tenant is on", "weir plan delete pro"), link.open,
			func(ctx context.Context, c *client.Client, args []string) (deletion, error) {
				return deletion{args[0]}, c.DeletePlan(ctx, args[0])
			}, func(s *textOutput, d deletion) { s.note("Deleted plan %s.", d.Deleted) }),
	)
	link.addFlags(cmd)
	completing(link.open, (*client.Client).Plans, func(p api.Plan) string { return p.Name }, cmd.Commands()...)
	return cmd
}

func findPlan(ctx context.Context, c *client.Client, args []string) (api.Plan, error) {
	plans, err := c.Plans(ctx)
	if err != nil {
		return api.Plan{}, err
	}
	i := slices.IndexFunc(plans, func(p api.Plan) bool { return p.Name == args[0] })
	if i < 0 {
		return api.Plan{}, api.Errorf(api.NotFound, "plan %q does not exist; see 'weir plan list'", api.Clip(args[0]))
	}
	return plans[i], nil
}

func planSet(open opener) *cobra.Command {
	settings := api.PlanSettings{Prices: map[string]api.Price{}, RegionPrices: map[string]map[string]api.Price{}}
	cmd := leaf("set PLAN", "Define a plan, or replace it whole",
		"weir plan set pro --quota storage_bytes=1TiB --price write_bytes=0.05 --price local:write_bytes=0.04")
	quotas := addQuotaFlag(cmd, "the default")
	cmd.Flags().StringVar(&settings.Currency, "currency", "", "an ISO 4217 `code`; any but USD needs a price for every meter")
	cmd.Flags().Func("price", "a meter's price, as `[REGION:]METER=DECIMAL`; may be repeated. A meter with none has its built-in price",
		func(text string) error { return addPrice(&settings, text) })
	return showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (api.Plan, error) {
		settings.Quotas = quotas.over(api.Quotas{})
		return c.SetPlan(ctx, args[0], settings)
	}, drawPlan)
}

func addPrice(settings *api.PlanSettings, text string) error {
	name, price, _ := strings.Cut(text, "=")
	if name == "" || price == "" {
		return errors.New("give METER=DECIMAL, such as write_bytes=0.05")
	}
	region, meter, regional := strings.Cut(name, ":")
	if !regional {
		settings.Prices[name] = api.Price(price)
		return nil
	}
	if settings.RegionPrices[region] == nil {
		settings.RegionPrices[region] = map[string]api.Price{}
	}
	settings.RegionPrices[region][meter] = api.Price(price)
	return nil
}

func drawPlan(s *textOutput, p api.Plan) {
	s.field("Plan", p.Name)
	s.field("Source", p.Source)
	s.field("Currency", p.Currency)
	drawQuotas(s, p.Quotas)
	drawPrices := func(prefix string, prices map[string]api.Price) {
		for _, meter := range slices.Sorted(maps.Keys(prices)) {
			s.field("Price "+prefix+meter, prices[meter])
		}
	}
	drawPrices("", p.Prices)
	for _, region := range slices.Sorted(maps.Keys(p.RegionPrices)) {
		drawPrices(region+":", p.RegionPrices[region])
	}
}
