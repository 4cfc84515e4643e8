package gateway

import (
	"crypto/rand"
	"encoding/json"
	"net/http"

	"github.com/weir/weir/internal/api"
)

// Starting answers for a process that is alive and still waiting for its backends, as the first node of a cluster does.
func Starting() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply any = healthReply{"ok"}
		w.Header().Set("Content-Type", jsonType)
		if r.URL.Path != "/healthz" {
			refusal := api.Errorf(api.Unavailable, "the gateway is waiting for JetStream, or for an upgrade to reach every node; try again")
			if refuseInDialect(w, r, refusal) {
				return
			}
			reply, refusal.RequestID = api.ErrorReply{Error: refusal}, rand.Text()
			w.Header().Set(requestIDHeader, refusal.RequestID)
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(api.Unavailable.Status())
		}
		_ = json.NewEncoder(w).Encode(reply) // It fails only if the caller has gone.
	})
}
