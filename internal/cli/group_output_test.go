package cli

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

func TestAGroupShowsWhichConsumersAreKafkas(t *testing.T) {
	var out textOutput
	drawGroup(&out, api.GroupPage{Consumers: []api.GroupConsumer{
		{Name: "a", Kafka: &api.KafkaConsumer{ClientID: "billing", Assignor: "range"}},
		{Name: "http"},
		{Name: "b", Kafka: &api.KafkaConsumer{ClientID: "search"}},
	}})
	const want = "KAFKA-CONSUMER\tCLIENT-ID\tPROTOCOL\na\tbilling\tclassic\nb\tsearch\tconsumer\n\n"
	if got := out.cells.String(); !strings.Contains(got, want) {
		t.Errorf("the group is shown as\n%s\nwant it to hold\n%s", got, want)
	}
}
