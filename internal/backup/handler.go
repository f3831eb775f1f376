package backup

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Path is where a member serves its backup.
const Path = "/ekiden/v1/backup"

// Handler serves a backup of the view that current returns. Views are immutable,
// so it is consistent and holds up no write, however slowly it is read.
func Handler(source string, current func(context.Context) (*state.View, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		view, err := current(r.Context())
		if err != nil {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusServiceUnavailable)
			_ = json.NewEncoder(w).Encode(map[string]string{"message": err.Error()}) // the client has gone
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", `attachment; filename="ekiden.backup"`)
		if (Backup{Header: Header{state.TimeOf(time.Now()), source}, View: view}).Write(w) != nil {
			panic(http.ErrAbortHandler)
		}
	})
}
