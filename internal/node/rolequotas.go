package node

import (
	"time"

	"github.com/ekiden-mesos/ekiden/mesosclient"
)

const (
	// The master is asked for its quotas once a launch has waited for quotaPatience, and then every quotaPause.
	quotaPatience = 2 * time.Second
	quotaPause    = 5 * time.Second
)

// watchRoleQuotas keeps the master's quotas at hand for explanations. No decision depends on them.
func (t *term) watchRoleQuotas(sub *mesosclient.Subscription) {
	defer t.roleQuotas.Store(nil)
	for pause := quotaPatience; ; {
		select {
		case <-time.After(pause):
		case <-sub.Context().Done():
			return
		}
		if pause = quotaPatience; !t.launchesAreStuck() {
			t.roleQuotas.Store(nil)
			continue
		}
		quotas, err := sub.RoleQuotas(sub.Context())
		if err != nil {
			t.log.Debug("the master does not tell its quotas", "err", err)
		}
		t.roleQuotas.Store(&quotas)
		pause = quotaPause
	}
}

func (t *term) launchesAreStuck() bool {
	if outlook := t.shown.get().outlook; outlook != nil {
		for waiting := range outlook.Queue() {
			if outlook.Now.Sub(waiting.Since) >= quotaPatience {
				return true
			}
		}
	}
	return false
}
