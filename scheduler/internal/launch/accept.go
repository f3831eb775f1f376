package launch

import (
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Accept collects the operations of one ACCEPT call at a time. The zero value is
// ready, and using it for call after call saves allocations.
type Accept struct {
	w     writer
	start int // of the call's accept field, once w holds anything
	in    instance
	value value
}

// value is the storage behind a resource that is being written.
type value struct {
	resource mesos.Resource
	kind     mesos.Value_Type
	scalar   mesos.Value_Scalar
	ranges   mesos.Value_Ranges
	port     [1]mesos.Value_Range
}

// of returns the share as a resource, which is valid until the next call.
func (v *value) of(share Share) *mesos.Resource {
	v.resource = *share.Resource
	v.resource.Type = &v.kind
	if share.Kind == offers.Ports {
		v.port[0] = mesos.Value_Range{Begin: uint64(share.Amount), End: uint64(share.Amount)}
		v.kind, v.ranges.Range, v.resource.Ranges = mesos.RANGES, v.port[:], &v.ranges
	} else {
		v.kind, v.scalar.Value, v.resource.Scalar = mesos.SCALAR, float64(share.Amount)/1000, &v.scalar
	}
	return &v.resource
}

// Finish returns the operations as marshalled scheduler.Call fields, to be sent as the
// Extra of an ACCEPT that names the offers. The Accept is then empty.
func (a *Accept) Finish() []byte {
	if len(a.w.buf) == 0 {
		return nil
	}
	a.w.close(a.start)
	fields := slices.Clone(a.w.buf)
	a.w.buf = a.w.buf[:0]
	return fields
}

// Launch adds the launch of one instance, after its RESERVE and CREATE if the site needs them.
func (a *Accept) Launch(t *Template, id Identity, site Site) {
	if site.Reserve {
		site = a.reserve(t, id.InstanceID, site)
	}
	a.in.reset(t.run, id, site)
	defer a.w.close(a.openOperation())
	if t.run.Pod != nil {
		a.launchGroup(t)
	} else {
		a.launchTask(t)
	}
}

func (a *Accept) openOperation() int {
	if len(a.w.buf) == 0 {
		a.start = a.w.open(callAccept)
	}
	return a.w.open(acceptOperations)
}

func (a *Accept) launchTask(t *Template) {
	w := &a.w
	w.number(operationType, int(mesos.Offer_Operation_LAUNCH))
	defer w.close(w.open(operationLaunch))
	defer w.close(w.open(launchTasks))
	a.writeTask(&t.tasks[0])
	a.writePortsAndVolumes(taskResources)
	if t.executor != nil {
		a.in.executorID = "marathon-" + a.in.taskID(spec.AppContainer)
		defer w.close(w.open(taskExecutor))
		a.writeExecutor(t.executor)
	}
}

// In a pod, the ports and volumes belong to the executor.
func (a *Accept) launchGroup(t *Template) {
	w := &a.w
	w.number(operationType, int(mesos.Offer_Operation_LAUNCH_GROUP))
	defer w.close(w.open(operationLaunchGroup))
	a.in.executorID = spec.ExecutorID(a.in.InstanceID)
	if t.config.NumberExecutors {
		a.in.executorID += spec.ExecutorSuffix(a.in.Incarnation)
	}
	start := w.open(launchGroupExecutor)
	a.writeExecutor(t.executor)
	a.writePortsAndVolumes(executorResources)
	w.close(start)

	defer w.close(w.open(launchGroupGroup))
	for i := range t.tasks {
		start := w.open(groupTasks)
		a.writeTask(&t.tasks[i])
		w.close(start)
	}
}

func (a *Accept) writeTask(t *task) {
	w, in := &a.w, &a.in
	w.raw(t.fixed)
	w.id(taskID, in.taskID(t.name))
	w.id(taskAgentID, in.Agent.ID)
	a.writeScalars(taskResources, t.need)
	a.writeProcess(t.process, taskCommand, taskContainer)
	for i := range t.checks {
		t.checks[i].write(w, in)
	}
	t.discovery.write(w, in)
}

func (a *Accept) writeExecutor(e *executor) {
	a.w.raw(e.fixed)
	a.w.id(executorID, a.in.executorID)
	a.writeScalars(executorResources, e.need)
	a.writeProcess(e.process, executorCommand, executorContainer)
}

func (a *Accept) writeProcess(p process, command, container field) {
	if p.command != nil {
		p.command.write(&a.w, command, &a.in)
	}
	if p.container != nil {
		p.container.write(&a.w, container, &a.in)
	}
}

// writeScalars spends as much of the instance's shares as one task or executor needs.
func (a *Accept) writeScalars(f field, need spec.Resources) {
	missing := [...]int64{offers.CPUs: need.CPUs, offers.Mem: need.Mem, offers.Disk: need.Disk, offers.GPUs: need.GPUs}
	for i := range a.in.unspent {
		share := a.in.unspent[i]
		if share.Kind == offers.Ports {
			continue
		}
		if share.Amount = min(share.Amount, missing[share.Kind]); share.Amount > 0 {
			a.w.message(f, a.value.of(share))
			missing[share.Kind] -= share.Amount
			a.in.unspent[i].Amount -= share.Amount
		}
	}
}

func (a *Accept) writePortsAndVolumes(f field) {
	for _, share := range a.in.Shares {
		if share.Kind == offers.Ports {
			a.w.message(f, a.value.of(share))
		}
	}
	for _, share := range a.in.Volumes {
		a.w.message(f, a.value.of(share))
	}
}
