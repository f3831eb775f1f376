package cli

import (
	"cmp"
	"fmt"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

// shortEvictions is how many are listed without --all.
const shortEvictions = 5

// evictionRows are a part of a service's status.
func evictionRows(v wire.ServiceDetail, all bool) (rows [][]string) {
	for n, e := range v.Evictions {
		if n == shortEvictions && !all {
			break
		}
		victim := "an instance of " + scheduler.Unnamed
		if e.Index != nil {
			victim = fmt.Sprintf("instance %d of %s on %s", *e.Index, e.Victim, e.Host)
		}
		rows = append(rows, []string{"Eviction", fmt.Sprintf("%s ago: %s, for %s", age(e.At), victim, cmp.Or(e.For, scheduler.Unnamed))})
	}
	return rows
}
