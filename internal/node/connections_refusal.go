package node

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"time"

	"github.com/weir/weir/internal/api"
)

// refusalTimeout bounds the time that a refused caller has to send its body and take the reply.
const refusalTimeout = time.Second

// refuseConnection answers a call on a listener whose connections are all busy, and ends the connection.
func refuseConnection(w http.ResponseWriter) {
	deadline := time.Now().Add(refusalTimeout)
	control := http.NewResponseController(w)
	// These, and the write below, fail only if the connection has closed.
	_ = control.SetReadDeadline(deadline)
	_ = control.SetWriteDeadline(deadline)

	refusal := api.Errorf(api.Unavailable,
		"all of this listener's connections are busy; try again, or ask the operator to raise --max-connections")
	refusal.RequestID = rand.Text()
	w.Header().Set("Connection", "close")
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Retry-After", "1")
	w.Header().Set("X-Request-Id", refusal.RequestID)
	w.WriteHeader(refusal.Code.Status())
	_ = json.NewEncoder(w).Encode(api.ErrorReply{Error: refusal})
}
