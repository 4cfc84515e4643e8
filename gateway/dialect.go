package gateway

import (
	"crypto/rand"
	"io"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/gateway/cls"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/regions"
)

// unverifiedBudget is the bytes of uploads that may be read before their signatures can be checked. They have a gate of
// their own, so that knowing a key's id is not enough to take its tenant's room.
const unverifiedBudget = 128 << 20

// mountDialect serves the protocol of Tencent CLS beside the native routes.
func (g *Gateway) mountDialect(e *echo.Echo, network regions.Network) {
	dialect, unverified := cls.New(g.regions), admit.NewGate(unverifiedBudget)
	for _, path := range cls.Paths() {
		e.POST(path, func(web echo.Context) error {
			h := &dialectHost{g: g, c: g.begin(web, network, &route{}), unverified: unverified}
			h.c.response.Header().Set(cls.RequestIDHeader, h.c.id)
			var failure *api.Error
			if err := h.answer(dialect); err != nil {
				failure = h.fail(err)
			}
			g.logCall(h.c, failure)
			return nil
		})
	}
	// Whoever opens the bare address is better told where the routes are than that it takes POST.
	e.RouteNotFound("/", echo.NotFoundHandler)
}

// dialectHost is the cls.Host of one call. It has no check of its own: each method leads to the step that native
// calls take.
type dialectHost struct {
	g          *Gateway
	c          *call
	unverified *admit.Gate
	held       *admit.Ticket
}

func (h *dialectHost) answer(dialect *cls.Dialect) (err error) {
	defer h.c.settle(&err)
	defer func() { h.held.Leave() }()
	return dialect.Serve(h, h.c.request, h.c.id)
}

func (h *dialectHost) fail(err error) *api.Error {
	e := publicError(err)
	if h.c.response.Committed {
		cutOff(h.c.response)
	} else {
		_ = h.Send(cls.Refusal(h.c.request, h.c.id, err, e)) // It fails only if the caller has gone.
	}
	return e
}

func (h *dialectHost) Name(action string, frequent bool) {
	h.c.action = action
	if frequent {
		h.c.route.plane = data
	}
}

func (h *dialectHost) Authenticate(keyID string, signed func([]byte) error) (tenantID string, err error) {
	if h.c.caller, err = h.g.tenancy.Verify(h.c.ctx, keyID, signed); err != nil {
		return "", err
	}
	if err := h.g.checkNetwork(h.c); err != nil {
		return "", err
	}
	return h.c.caller.Tenant.ID, nil
}

func (h *dialectHost) Permit(scopes ...api.Scope) error {
	if err := h.c.permit(access{scopes: scopes, limited: true}); err != nil {
		return err
	}
	return h.g.admit(h.c)
}

func (h *dialectHost) EnterRegion(name string) (*regions.Region, error) {
	err := h.g.enterRegion(h.c, name)
	if err == nil {
		err = h.c.spendOrdinary()
	}
	return h.c.region, err
}

func (h *dialectHost) EnterLogset(ref string) (*topics.Logset, error) {
	err := h.c.enterLogset(ref)
	return h.c.logset, err
}

func (h *dialectHost) HostRegion() string { return h.g.hostRegion(h.c.request) }

func (h *dialectHost) PermitLogset(name string) error { return h.c.checkLogset(name) }

func (h *dialectHost) Changed(request any, routine bool) {
	resource := "/v1/regions/" + h.c.region.Name + "/logsets"
	if h.c.logset != nil {
		resource += "/" + h.c.logset.Name
	}
	h.g.record(h.c, h.c.action, resource, request, routine)
}

func (h *dialectHost) Hold(keyID string, bytes int) error {
	h.held = h.unverified.Ticket(keyID)
	return h.held.Enter(h.c.ctx, bytes+writeOverhead)
}

func (h *dialectHost) Receive(read func(io.Reader) error) error {
	if err := read(&h.c.body); err != nil {
		return h.c.body.explain(err)
	}
	return nil
}

func (h *dialectHost) Write(t *topics.Topic, options topics.WriteOptions, most int, load cls.Loader, parse cls.Parser) error {
	_, err := h.g.store(h.c, t, options, most, load, parse)
	return err
}

func (h *dialectHost) Read(t *topics.Topic, partition record.PartitionID, request api.ReadRequest) (api.ReadReply, error) {
	h.c.ticket.Leave()
	reply, err := h.g.readPartition(h.c, t, partition, request)
	if err != nil {
		return reply, err
	}
	return reply, h.g.reauthorize(h.c)
}

func (h *dialectHost) Send(reply cls.Reply) error {
	s := h.c.newSender(reply.Status, reply.ContentType)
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
