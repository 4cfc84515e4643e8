package billing

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

func TestAddCoversEveryMeter(t *testing.T) {
	for _, k := range kinds {
		var total, more api.Meters
		*k.of(&total), *k.of(&more) = 2, 3
		api.AddMeters(&total, more)
		if got := *k.of(&total); got != 5 {
			t.Errorf("2 and 3 of %s make %d", k.name, got)
		}
	}
}

func TestAPriceOfCountlessDigitsIsRefused(t *testing.T) {
	_, err := DefaultPrices().With("", map[string]string{"requests": strings.Repeat("9", maxPriceText+1)})
	if err == nil || !strings.Contains(err.Error(), "the most is 64") {
		t.Errorf("got %v, want a refusal that names the limit", err)
	}
}
