package serve

import (
	"errors"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/resound/resound/agent/internal/spring"
)

// springRoutes answers as a Spring Cloud Config server, and leaves the rest to other.
func (h *Hub) springRoutes(other http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req, ok := spring.ParseRequest(r.URL)
		if !ok || r.Method != http.MethodGet && r.Method != http.MethodHead {
			other.ServeHTTP(w, r)
			return
		}
		r.SetPathValue("app", req.App)
		h.route(func(w http.ResponseWriter, r *http.Request, v view) error {
			contentType, body, err := req.Answer(spring.Config{Version: string(v.Version), Files: v.Files, Remote: v.Remote})
			if errors.Is(err, spring.ErrNotFound) {
				return status.Error(codes.NotFound, err.Error())
			} else if err != nil {
				return status.Error(codes.Internal, err.Error())
			}
			h.send(w, r, v, contentType, body)
			return nil
		})(w, r)
	}
}
