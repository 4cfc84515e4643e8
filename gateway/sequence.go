package gateway

import (
	"math"
	"net/http"
	"strconv"

	"github.com/weir/weir/internal/api"
)

// sequenceOf reads a write's producer and sequence. The producer is empty for a write that has neither.
func sequenceOf(header http.Header) (producer string, sequence uint64, err error) {
	producers, sequences := header[api.ProducerHeader], header[api.SequenceHeader]
	if len(producers) == 0 && len(sequences) == 0 {
		return "", 0, nil
	}
	if len(producers) != 1 || len(sequences) != 1 {
		return "", 0, api.Errorf(api.InvalidArgument, "the request has %d %s and %d %s headers; give one of each, or neither",
			len(producers), api.ProducerHeader, len(sequences), api.SequenceHeader)
	}
	if err := api.CheckName(api.ProducerHeader, producers[0]); err != nil {
		return "", 0, err
	}
	sequence, err = strconv.ParseUint(sequences[0], 10, 63)
	if err != nil {
		return "", 0, api.Errorf(api.InvalidArgument, "%s is %q; give a whole number from 0 to %d",
			api.SequenceHeader, api.Clip(sequences[0]), int64(math.MaxInt64))
	}
	return producers[0], sequence, nil
}
