// Package cls speaks the protocol of Tencent Cloud Log Service, so that its SDKs and shippers work against Weir.
//
// It is a translation, and holds no rule of its own: records, groups and hand-overs belong to the services, and who may
// do what, and how much, to the Host. actions.go lists every action with its scopes. docs/cls.md is the manual.
package cls

import (
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/regions"
)

// The paths of the dialect, which all take POST.
const (
	uploadPath = "/structuredlog"
	pullPath   = "/pull_log"
	cloudPath  = "/"
)

// Paths lists where the dialect takes POST requests.
func Paths() []string { return []string{uploadPath, pullPath, cloudPath} }

// Host is the gateway's side of one call. Through it the dialect meets the same checks and gates as the native API.
type Host interface {
	// Name says what the call is, for the log. A frequent call may work from this gateway's copy of the catalog.
	Name(action string, frequent bool)
	// Authenticate finds whose key signed the request, and returns the tenant's id.
	Authenticate(keyID string, signed func(secret []byte) error) (tenantID string, err error)
	// Permit fails unless the key has one of the scopes.
	Permit(scopes ...api.Scope) error
	// PermitLogset fails unless a logset of that name would be within the key's reach.
	PermitLogset(name string) error
	// HostRegion returns the region that the request's host name names, if any.
	HostRegion() string
	// EnterRegion and EnterLogset fail for what is outside the key's reach. The calls below act in the last ones entered.
	EnterRegion(name string) (*regions.Region, error)
	EnterLogset(ref string) (*topics.Logset, error)

	// Hold waits for room for a large body that must be read before its signature can be checked.
	Hold(keyID string, bytes int) error
	// Receive passes the request's body to read, and explains a transfer that failed.
	Receive(read func(io.Reader) error) error
	// Write waits for room for most bytes, loads the body and stores what parse finds in it.
	Write(t *topics.Topic, options topics.WriteOptions, most int, load Loader, parse Parser) error
	// Read reads a partition. What it returns is accounted for until the call ends, or reads again.
	Read(t *topics.Topic, partition record.PartitionID, request api.ReadRequest) (api.ReadReply, error)
	// Changed puts a request that succeeded in the audit trail. A routine one is what consumers send by running.
	Changed(request any, routine bool)
	// Send answers the call.
	Send(Reply) error
}

// Loader returns a write's body, uncompressed. It is valid until release, which is needed only after a success.
type Loader = func() (body []byte, release func(), err error)

// Parser hands the records of a body to emit.
type Parser = func(body []byte, emit func(*record.Record) error) error

// Reply is an answer, ready for the wire.
type Reply struct {
	Status      int
	ContentType string
	Body        []byte
}

// RequestIDHeader is where the vendor's clients look for a call's id.
const RequestIDHeader = "X-Cls-Requestid"

// Dialect serves calls. It is safe for concurrent use.
type Dialect struct {
	regions *regions.Set
	scanned *lru.Cache[scan, record.Offset]
}

// New returns a dialect for those regions. It starts nothing, so there is nothing to close.
func New(served *regions.Set) *Dialect {
	scanned, _ := lru.New[scan, record.Offset](maxScans) // It fails only for a size below 1.
	return &Dialect{regions: served, scanned: scanned}
}

// call is one request.
type call struct {
	*Dialect
	ctx     context.Context
	host    Host
	request *http.Request
	id      string
	action  action

	admin  bool // the call has needed the admin scope
	tenant string
	region *regions.Region

	body    []byte
	release func() // set once the body has been read
}

// Serve answers a request for one of Paths. If it fails, the answer is the caller's to send: see Refusal.
func (d *Dialect) Serve(host Host, request *http.Request, id string) error {
	c := &call{Dialect: d, ctx: request.Context(), host: host, request: request, id: id}
	defer func() {
		if c.release != nil {
			c.release()
		}
	}()
	name, a, err := findAction(request)
	if err != nil {
		return err
	}
	c.action = a
	host.Name(name, a.frequent)
	if err := c.authorize(); err != nil {
		return err
	}
	reply, err := a.handle(c)
	if err != nil {
		return err
	}
	return host.Send(reply)
}

func (c *call) authorize() error {
	s, err := parseSignature(c.request, time.Now())
	if err != nil {
		return err
	}
	c.tenant, err = c.host.Authenticate(s.keyID, func(secret []byte) error {
		if s.coversBody {
			if c.action.upload {
				if err := c.host.Hold(s.keyID, c.mostOnWire()); err != nil {
					return err
				}
			}
			if err := c.receive(); err != nil {
				return err
			}
		}
		return s.check(secret, c.body)
	})
	if err != nil {
		return err
	}
	return c.permit(c.action.scopes)
}

func (c *call) permit(scopes []api.Scope) error {
	c.admin = slices.Equal(scopes, admins)
	return c.host.Permit(scopes...)
}
