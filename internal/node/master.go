package node

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
)

const (
	masterAskTimeout = time.Second
	masterAskPause   = 5 * time.Second
)

// knownMaster is the leading master as last seen. The leader has it from its
// subscription, and a standby asks the operator API when somebody wants to know.
type knownMaster struct {
	info   atomic.Pointer[mesos.MasterInfo]
	asking sync.Mutex
	asked  time.Time
}

// masterURL is empty while no master has been seen.
func (n *Node) masterURL(ctx context.Context) string {
	if !n.Context().Leader {
		n.askForMaster(ctx)
	}
	info, scheme := n.master.info.Load(), "http"
	if info == nil {
		return ""
	}
	if n.config.MesosTLS {
		scheme = "https"
	}
	host := cmp.Or(info.GetHostname(), info.GetAddress().GetIP())
	return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(int(info.GetPort()))) + "/"
}

func (n *Node) askForMaster(ctx context.Context) {
	n.master.asking.Lock()
	defer n.master.asking.Unlock()
	if time.Since(n.master.asked) < masterAskPause {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, masterAskTimeout)
	defer cancel()
	if answer, err := n.config.Mesos.Query(ctx, master.Call_GET_MASTER); err == nil {
		n.master.info.Store(answer.GetGetMaster().GetMasterInfo())
	}
	n.master.asked = time.Now()
}

func (n *Node) mesosRelease() marathon.Release {
	return marathon.Release(n.master.info.Load().GetVersion())
}

// meetMaster notes a subscription's master, and logs what it is too old for.
func (t *term) meetMaster(info *mesos.MasterInfo) {
	t.master.info.Store(info)
	release := t.mesosRelease()
	if release.Before(marathon.OldestMesos) {
		t.log.Warn("the master is too old: apps in new roles will not start", "mesos", release, "needed", marathon.OldestMesos)
	}
	if !release.Before(marathon.MesosWithEveryField) {
		return
	}
	for run := range t.shown.get().view.RunList("/").All() {
		for _, warning := range marathon.TooNewFor(release, run) {
			t.log.Warn(warning.String(), "app", run.ID)
		}
	}
}
