package cli

import (
	"errors"
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

// setting adds a flag whose field stays nil unless it is given, which is how the API tells "unchanged" from zero.
func setting[T any](cmd *cobra.Command, field **T, parse func(string) (T, error), name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		value, err := parse(text)
		*field = &value
		return err
	})
}

func boolSetting(cmd *cobra.Command, field **bool, name, usage string) {
	cmd.Flags().BoolFunc(name, usage, func(text string) error {
		value, err := strconv.ParseBool(text)
		*field = &value
		if err != nil {
			return errors.New("give true or false")
		}
		return nil
	})
}

func parseCount(text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, errors.New("give a whole number")
	}
	return int(n), nil
}

func parseSeconds(text string) (api.Seconds, error) {
	for _, spelling := range []string{text, text + "s"} {
		if d, ok := api.ParseDuration(spelling); ok && text != "" {
			return api.SecondsOf(d), nil
		}
	}
	return 0, errors.New("give seconds, or a duration such as 90s, 12h or 7d")
}

func parseBytes(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt64 {
		return 0, errors.New("give a number, or a size such as 500MB or 2GiB")
	}
	return int64(n), nil
}

func parsePartitionID(text string) (client.PartitionID, error) {
	n, err := parseCount(text)
	if err != nil || n == 0 {
		return 0, usagef("%q is not a partition; they are numbered from 1", text)
	}
	return client.PartitionID(n), nil
}
