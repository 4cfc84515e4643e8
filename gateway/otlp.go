package gateway

import (
	"net/http"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/codec/otlp"
	"github.com/weir/weir/internal/record"
)

// otlpLogs follows a topic's path. Its replies are OTLP's own, errors included, in the request's encoding.
const otlpLogs = "/otlp/v1/logs"

// fullQuotaRetrySeconds is short, since an SDK gives up when told to wait past its time-out.
const fullQuotaRetrySeconds = "5"

func exportLogs(c *call) (any, error) {
	encoding, badType := otlp.EncodingOf(c.request.Header.Get("Content-Type"))
	keep, err := c.keepsInvalid(true)
	if err != nil {
		return nil, err
	}
	parse := encoding.Parse
	if keep {
		parse = encoding.ParseKeeping
	}
	options, err := c.writeOptions(keep)
	if err != nil {
		return nil, err
	}
	var rejected otlp.Rejected
	// A resource's attributes are copied to each of its logs, so even a small body may come to the most that one can be.
	_, err = c.writeBody(ingest.MaxExport, options, ingest.ReadExport, func(body []byte, emit func(*record.Record) error) (err error) {
		if badType != nil {
			return badType
		}
		rejected, err = parse(body, emit)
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
	status := e.Code.Status()
	if e.Code == api.QuotaExceeded {
		// Exporters discard logs that get a 403. They retry only 429, 502, 503 and 504.
		status = http.StatusTooManyRequests
		c.response.Header().Set("Retry-After", fullQuotaRetrySeconds)
	}
	return c.sendBytes(status, string(encoding), encoding.Failure(e))
}
