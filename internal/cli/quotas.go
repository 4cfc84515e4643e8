package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
)

func quotaFields(q *api.Quotas) map[string]*int64 {
	return map[string]*int64{
		"write_bytes_per_second": &q.WriteBytesPerSecond, "read_bytes_per_second": &q.ReadBytesPerSecond,
		"requests_per_second": &q.RequestsPerSecond, "storage_bytes": &q.StorageBytes, "partitions": &q.Partitions, "groups": &q.Groups,
		"logsets": &q.Logsets, "topics": &q.Topics, "producers": &q.Producers, "streams": &q.Streams,
	}
}

func quotaNames() []string { return slices.Sorted(maps.Keys(quotaFields(&api.Quotas{}))) }

// givenQuotas are the amounts of a command's --quota flags, by name.
type givenQuotas map[string]int64

// addQuotaFlag adds --quota. zero says what an amount of 0 stands for.
func addQuotaFlag(cmd *cobra.Command, zero string) givenQuotas {
	given, names := givenQuotas{}, strings.Join(quotaNames(), ", ")
	cmd.Flags().Func("quota", "a quota, as `NAME=AMOUNT`, with 0 for "+zero+"; may be repeated. Names: "+names, func(text string) (err error) {
		name, amount, _ := strings.Cut(text, "=")
		if !slices.Contains(quotaNames(), name) {
			return fmt.Errorf("the quotas are %s", names)
		}
		given[name], err = parseBytes(amount)
		return err
	})
	return given
}

func (g givenQuotas) over(base api.Quotas) api.Quotas {
	for name, amount := range g {
		*quotaFields(&base)[name] = amount
	}
	return base
}

func quotaText(name string, amount int64) string {
	if strings.Contains(name, "bytes") {
		return sizeText(amount)
	}
	return cellText(amount)
}

func drawQuotas(s *textOutput, quotas api.Quotas) {
	for _, name := range quotaNames() {
		if amount := *quotaFields(&quotas)[name]; amount != 0 {
			s.field("Quota "+name, quotaText(name, amount))
		}
	}
}
