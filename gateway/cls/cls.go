// Package cls speaks the protocol of Tencent Cloud Log Service, so that its SDKs and shippers work against Weir.
//
// It is a translation, and holds no rule of its own: records, groups and hand-overs belong to the services, and who may
// do what, and how much, to internal/access. actions.go lists every action with its rule and its quota class.
// docs/cls.md is the manual.
//
// Another program can use [Actions], [Paths] and [RequestIDHeader], which describe the protocol. The rest is wiring for package
// gateway: a [Server] needs a service of an internal type, which no other program can make.
package cls

import (
	"io"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/record"
)

// The paths of the dialect, which all take POST.
const (
	uploadPath = "/structuredlog"
	pullPath   = "/pull_log"
	cloudPath  = "/"
)

// Paths lists where the dialect takes POST requests.
func Paths() []string { return []string{uploadPath, pullPath, cloudPath} }

// requestBody is a request's body, as the gateway paces and counts it.
type requestBody interface {
	io.Reader
	access.Wire
	// Explain turns a failure to read into the caller's error.
	Explain(error) error
}

// Reply is an answer, ready for the wire.
type Reply struct {
	Status      int
	ContentType string
	Body        []byte
	Invalid     int // how many records an upload kept as invalid
}

// RequestIDHeader is where the vendor's clients look for a call's id.
const RequestIDHeader = "X-Cls-Requestid"

// Server answers calls for the gateway. It is safe for concurrent use.
type Server struct {
	service *access.Service
	scanned *lru.Cache[scan, record.Offset]
}

// NewServer returns a server. It starts nothing, so there is nothing to close.
func NewServer(service *access.Service) *Server {
	scanned, _ := lru.New[scan, record.Offset](maxScans) // It fails only for a size below 1.
	return &Server{service: service, scanned: scanned}
}

// call is one request.
type call struct {
	*Server
	access  *access.Call
	request *http.Request
	wire    requestBody
	action  action
	keyID   string // as the signature names it, proved or not

	invalid int // as in Reply
	body    []byte
	release func() // set once the body has been read
}

// Answer returns the reply to a request for one of Paths. Refusal gives the reply for its error.
func (s *Server) Answer(accessCall *access.Call, request *http.Request, body requestBody) (Reply, error) {
	name, a, err := findAction(request)
	if err != nil {
		return Reply{}, err
	}
	accessCall.Action, accessCall.Frequent = name, a.frequent
	c := &call{Server: s, access: accessCall, request: request, wire: body, action: a}
	defer func() {
		if c.release != nil {
			c.release()
		}
	}()
	caller, err := c.authenticate()
	if err != nil {
		return Reply{}, err
	}
	if err := accessCall.Admit(caller, a.rule, a.class); err != nil {
		return Reply{}, err
	}
	reply, err := a.handle(c)
	reply.Invalid = c.invalid
	return reply, err
}

func (c *call) authenticate() (*access.Caller, error) {
	s, err := parseSignature(c.request, time.Now())
	if err != nil {
		return nil, err
	}
	c.keyID = s.keyID
	return c.service.Verify(c.request.Context(), s.keyID, func(secret []byte) error {
		if s.coversBody {
			if c.action.isUpload() {
				if err := c.access.ReserveUnverified(s.keyID, c.mostOnWire()); err != nil {
					return err
				}
			}
			if err := c.receive(); err != nil {
				return err
			}
		}
		return s.check(secret, c.body)
	})
}
