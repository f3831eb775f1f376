package deploy

import (
	"fmt"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// resizeWaits lists the resident instances whose reservations have to grow before the target can run on them.
func resizeWaits(view *state.View, s *state.Service, target *spec.Run) (waits []news.Wait) {
	if target == nil || !target.Resident() {
		return nil
	}
	for i := range view.Instances(s.ID) {
		if i.Reservation == nil || i.Retired || i.Config == target.ConfigVersion || !i.Idle() && instances.RollingTo(s, target) == 0 || len(waits) == maxWaits {
			continue
		}
		short := instances.Shortfall(i, view.RunAt(s.ID, i.Version).Need, target.Need)
		var amounts []string
		if short.CPUs > 0 {
			amounts = append(amounts, spec.FormatScalar(float64(short.CPUs)/1000)+" cpus")
		}
		if short.Mem > 0 {
			amounts = append(amounts, spec.FormatScalar(float64(short.Mem)/1000)+" MiB of memory")
		}
		if amounts == nil {
			continue
		}
		text := fmt.Sprintf("%s on %s needs another %s there", i.Tasks[0].ID, i.Host, strings.Join(amounts, " and "))
		if i.Reservation.Growing && !i.Idle() {
			text += ", which Mesos has been asked to reserve"
		}
		if !i.Idle() {
			text += ", and runs as it is until then"
		}
		waits = append(waits, news.Wait{Kind: news.WaitOffer, RunID: s.ID, Subject: i.ID, Host: i.Host, Since: max(s.Since, i.Since), Text: text})
	}
	return waits
}
