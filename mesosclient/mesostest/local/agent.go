package local

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// closingGrace is the time that tasks get to exit when the cluster closes.
const closingGrace = 2 * time.Second

// An agent is a model.Runner.
type agent struct {
	cluster      *mesostest.Cluster
	id, hostname string
	disk         *disk
	ports        block
	sandboxes    *sandboxes
	server       http.Server
	workers      sync.WaitGroup

	// mu is taken under the cluster's lock, and never the other way round.
	mu   sync.Mutex
	runs map[model.Process]*run
}

// A run is one task, from its launch until its processes are gone.
type run struct {
	model.Launch
	group  *group // nil until it has started
	killed bool
}

func startAgent(cluster *mesostest.Cluster, id string, i int, disk *disk) (*agent, error) {
	a := &agent{cluster: cluster, id: id, hostname: hostnameOf(i), disk: disk, runs: map[model.Process]*run{}}
	var err error
	if a.sandboxes, err = openSandboxes(disk.dir); err != nil {
		return nil, err
	}
	if a.ports, err = claimBlock(a.hostname, disk.state.FirstPort); err != nil {
		return nil, err
	}
	if err := disk.save(state{FirstPort: a.ports.first, Reserved: disk.state.Reserved}); err != nil {
		return nil, errors.Join(err, a.ports.listener.Close())
	}
	a.server = http.Server{Handler: a.endpoints(), ReadHeaderTimeout: 10 * time.Second}
	a.workers.Go(func() { _ = a.server.Serve(a.ports.listener) }) // It ends by close.
	return a, nil
}

func (a *agent) Start(launch model.Launch) {
	r := &run{Launch: launch}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.runs[r.Process] = r
	a.workers.Go(func() {
		exit, err := a.execute(r)
		a.mu.Lock()
		delete(a.runs, r.Process)
		a.mu.Unlock()
		a.cluster.Do(func(m *model.Master) {
			if err != nil {
				m.FailedToStart(r.Process, err.Error())
			} else {
				m.Exited(r.Process, exit)
			}
		})
	})
}

func (a *agent) Signal(p model.Process, force bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if r := a.runs[p]; r != nil {
		r.signal(force)
	}
}

func (r *run) signal(force bool) {
	r.killed = true
	if r.group != nil {
		r.group.signal(force)
	}
}

// execute returns when the task has ended, or with why it could not begin.
func (a *agent) execute(r *run) (model.Exit, error) {
	box, err := a.sandboxes.open(r.Launch)
	if err != nil {
		return model.Exit{}, err
	}
	defer a.sandboxes.close(box)
	place, err := a.prepare(r.Launch, box)
	var started *group
	if err == nil {
		started, err = place.start(r.Task.Command, box.stdout, box.stderr)
	}
	if err != nil {
		_, _ = box.stderr.WriteString("Failed to launch container: " + err.Error() + "\n") // The update says it too.
		return model.Exit{}, err
	}
	a.mu.Lock()
	if r.group = started; r.killed {
		r.signal(true)
	}
	a.mu.Unlock()
	a.cluster.Do(func(m *model.Master) { m.Started(r.Process) })

	ctx, stop := context.WithCancel(context.Background())
	var checks sync.WaitGroup
	checks.Go(func() { a.checkHealth(ctx, r.Launch, place) })
	checks.Go(func() { a.check(ctx, r.Launch, place) })
	exit := started.wait()
	stop()
	checks.Wait()
	return exit, nil
}

func (a *agent) close() {
	_ = a.server.Close() // Its only error is that of a listener closed before.
	a.signalAll(false)
	escalation := time.AfterFunc(closingGrace, func() { a.signalAll(true) })
	a.workers.Wait()
	escalation.Stop()
}

func (a *agent) signalAll(force bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range a.runs {
		r.signal(force)
	}
}
