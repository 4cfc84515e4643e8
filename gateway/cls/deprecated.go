package cls

import (
	"errors"
	"io"
	"net/http"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/regions"
)

// Host is what Dialect.Serve takes.
//
// Deprecated: Nothing calls it. Its methods name internal types, so no other module can implement it.
type Host interface {
	Name(action string, frequent bool)
	Authenticate(keyID string, signed func(secret []byte) error) (tenantID string, err error)
	Permit(scopes ...api.Scope) error
	PermitLogset(name string) error
	HostRegion() string
	EnterRegion(name string) (*regions.Region, error)
	EnterLogset(ref string) (*topics.Logset, error)
	Hold(keyID string, bytes int) error
	Receive(read func(io.Reader) error) error
	Write(t *topics.Topic, options topics.WriteOptions, most int, load Loader, parse Parser) error
	Read(t *topics.Topic, partition record.PartitionID, request api.ReadRequest) (api.ReadReply, error)
	Changed(request any, routine bool)
	Send(Reply) error
}

// Loader returns a write's body, uncompressed. It is valid until release, which is needed only after a success.
//
// Deprecated: Only Host names it.
type Loader = func() (body []byte, release func(), err error)

// Parser hands the records of a body to emit.
//
// Deprecated: Only Host names it.
type Parser = func(body []byte, emit func(*record.Record) error) error

// Dialect serves nothing.
//
// Deprecated: gateway.Gateway's handler serves the protocol.
type Dialect struct{}

// New returns a Dialect.
//
// Deprecated: See Dialect.
func New(*regions.Set) *Dialect { return &Dialect{} }

// Serve fails.
//
// Deprecated: See Dialect.
func (*Dialect) Serve(Host, *http.Request, string) error {
	return errors.New("cls: a Dialect serves nothing; use the handler of gateway.Gateway")
}
