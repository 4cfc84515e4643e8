package gateway

import (
	"net/http"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/otlp"
	"github.com/weir/weir/internal/record"
)

// otlpLogs follows a topic's path. Its replies are OTLP's own, errors included, in the request's encoding.
const otlpLogs = "/otlp/v1/logs"

func exportLogs(c *call) (any, error) {
	encoding, badType := otlp.EncodingOf(c.request.Header.Get("Content-Type"))
	var rejected otlp.Rejected
	// A resource's attributes are copied to each of its logs, so even a small body may come to the most that one can be.
	_, err := c.writeBody(record.MaxRequest, func(body []byte, emit func(*record.Record) error) (err error) {
		if badType != nil {
			return badType
		}
		rejected, err = encoding.Parse(body, emit)
		return err
	})
	if err != nil {
		return nil, err
	}
	return nil, c.sendBytes(http.StatusOK, string(encoding), encoding.Success(rejected))
}

func (c *call) speaksOTLP() bool { return strings.HasSuffix(c.route.path, otlpLogs) }

func (c *call) sendStatus(e *api.Error) error {
	encoding, _ := otlp.EncodingOf(c.request.Header.Get("Content-Type"))
	return c.sendBytes(e.Code.Status(), string(encoding), encoding.Failure(e))
}
