package gateway

import (
	"crypto/rand"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/gateway/cls"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/regions"
)

// mountDialect serves the protocol of Tencent CLS beside the native routes.
func (g *Gateway) mountDialect(e *echo.Echo, network regions.Network) {
	server := cls.NewServer(g.access)
	for _, path := range cls.Paths() {
		r := &route{method: http.MethodPost, path: path}
		e.POST(path, func(web echo.Context) error {
			c := g.begin(web, network, r)
			c.dialect = true
			c.response.Header().Set(cls.RequestIDHeader, c.access.ID)
			var failure *api.Error
			if err := c.answerInDialect(server); err != nil {
				failure = c.failInDialect(err)
			}
			g.logCall(c, failure)
			return nil
		})
	}
	// Whoever opens the bare address is better told where the routes are than that it takes POST.
	e.RouteNotFound("/", echo.NotFoundHandler)
}

func (c *call) answerInDialect(server *cls.Server) (err error) {
	defer c.end(&err)
	reply, err := server.Answer(c.access, c.request, &c.body)
	if err != nil {
		return err
	}
	c.invalid = reply.Invalid
	return c.sendInDialect(reply)
}

func (c *call) failInDialect(err error) *api.Error {
	e := publicError(err)
	if c.response.Committed {
		cutOff(c.response)
	} else {
		_ = c.sendInDialect(cls.Refusal(c.request, c.access.ID, err, e)) // It fails only if the caller has gone.
	}
	return e
}

func (c *call) sendInDialect(reply cls.Reply) error {
	s := c.newSender(reply.Status, reply.ContentType)
	defer s.release()
	s.coding, s.length = nil, len(reply.Body) // A pull is compressed already, and the rest are small.
	for piece := range slices.Chunk(reply.Body, spillSize) {
		s.buf = append(s.buf, piece...)
		if err := s.spill(); err != nil {
			return err
		}
	}
	return s.finish()
}

// refuseInDialect answers a request of the dialect that no gateway is there to serve, and reports whether it was one.
// The vendor's workers die on an error of any other shape.
func refuseInDialect(w http.ResponseWriter, r *http.Request, e *api.Error) bool {
	if r.Method != http.MethodPost || !slices.Contains(cls.Paths(), r.URL.Path) {
		return false
	}
	id := rand.Text()
	reply := cls.Refusal(r, id, e, e)
	w.Header().Set(cls.RequestIDHeader, id)
	w.Header().Set("Content-Type", reply.ContentType)
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body) // It fails only if the caller has gone.
	return true
}
