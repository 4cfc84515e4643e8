package gateway

import (
	"bytes"
	"io"
	"strings"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/ingest"
)

// commit reads a small body first, since a commit with no records must not queue with the writes. Any other waits as a write does.
func commit(c *call) (any, error) {
	encoding := strings.Join(c.request.Header["Content-Encoding"], ",")
	var start []byte
	if (encoding == "" || strings.EqualFold(encoding, "identity")) && c.request.ContentLength <= maxControlBody {
		var err error
		start, err = c.access.ReadControlBody("", &c.body)
		if err != nil {
			return nil, c.body.Explain(err)
		}
		if len(start) <= maxControlBody {
			return smallCommit(c, start)
		}
	}
	group, err := c.group()
	if err != nil {
		return nil, err
	}
	load := func() (request api.CommitRequest, err error) {
		body, release, err := ingest.ReadBody(io.MultiReader(bytes.NewReader(start), &c.body), encoding, c.request.ContentLength)
		defer release()
		if err != nil {
			return request, c.body.Explain(err)
		}
		err = decodeCommit(body, &request)
		return request, err
	}
	return group.CommitRecords(c.param("consumer"), access.CommitBody{Wire: &c.body, Load: load})
}

func smallCommit(c *call, body []byte) (any, error) {
	if err := c.access.ReserveJSON(body); err != nil {
		return nil, err
	}
	var request api.CommitRequest
	if err := decodeCommit(body, &request); err != nil {
		return nil, err
	}
	group, err := c.group()
	if err != nil {
		return nil, err
	}
	name := c.param("consumer")
	if len(request.Writes)+len(request.Reject) == 0 {
		return group.Commit(name, request)
	}
	return group.CommitRecords(name, access.CommitBody{Wire: &c.body, Load: func() (api.CommitRequest, error) { return request, nil }})
}
