package model

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// convert does a RESERVE, UNRESERVE, CREATE or DESTROY, wholly or not at all.
func (m *Master) convert(d *deal, op *mesos.Offer_Operation) error {
	var resources []mesos.Resource
	var conversion func(piece) (from, to piece, err error)
	switch op.Type {
	case mesos.Offer_Operation_RESERVE:
		resources, conversion = op.Reserve.GetResources(), d.reserve
	case mesos.Offer_Operation_UNRESERVE:
		resources, conversion = op.Unreserve.GetResources(), unreserve
	case mesos.Offer_Operation_CREATE:
		resources, conversion = op.Create.GetVolumes(), d.create
	case mesos.Offer_Operation_DESTROY:
		resources, conversion = op.Destroy.GetVolumes(), d.destroy
	default:
		return fmt.Errorf("Operation %s is not supported", op.Type)
	}
	if err := m.authorizeOperation(d, op.Type); err != nil {
		return err
	}
	pieces, err := toPool(resources, d.role)
	if err != nil {
		return fmt.Errorf("Invalid resources: %w", err)
	}
	left, reserved := slices.Clone(d.left), slices.Clone(d.agent.reserved)
	for _, p := range pieces {
		from, to, err := conversion(p)
		if err != nil {
			return err
		}
		if !left.contains(pool{from}) {
			return fmt.Errorf("%s does not contain %s", left, from)
		}
		left.subtract(from)
		left.add(to)
		reserved.subtract(from)
		if to.dynamic() || to.volume() {
			reserved.add(to)
		}
	}
	if checkpoint := d.agent.cfg.Checkpoint; checkpoint != nil {
		if err := checkpoint(reserved.wire(true, nil)); err != nil {
			return fmt.Errorf("Failed to checkpoint resources: %w", err)
		}
	}
	d.left = left
	m.setReserved(d.agent, reserved)
	return nil
}

func (d *deal) reserve(p piece) (from, to piece, err error) {
	principal := d.framework.info.Principal
	switch r := p.reservation(); {
	case !p.dynamic():
		err = fmt.Errorf("Resource %s is not dynamically reserved", p)
	case p.volume():
		err = fmt.Errorf("A persistent volume %s must already be reserved", p)
	case principal != nil && r.GetPrincipal() != *principal:
		err = fmt.Errorf("A reserve operation was attempted by authenticated principal '%s', which does not match a reserved resource in the request with principal '%s'", *principal, r.GetPrincipal())
	case r.GetRole() != d.role:
		err = fmt.Errorf("A reserve operation was attempted for a resource with role '%s', but the resource was allocated to role '%s'", r.GetRole(), d.role)
	default:
		from = p.unreserved()
	}
	return from, p, err
}

func unreserve(p piece) (from, to piece, err error) {
	switch {
	case !p.dynamic():
		err = fmt.Errorf("Resource %s is not dynamically reserved", p)
	case p.volume():
		err = fmt.Errorf("A dynamically reserved persistent volume %s cannot be unreserved directly. Please destroy the persistent volume first then unreserve the resource", p)
	default:
		to = p.unreserved()
	}
	return p, to, err
}

func (d *deal) create(p piece) (from, to piece, err error) {
	principal := d.framework.info.Principal
	switch persistence := p.disk().GetPersistence(); {
	case persistence == nil:
		err = fmt.Errorf("Not a persistent volume: %s", p)
	case d.agent.volume(&p) != nil:
		err = fmt.Errorf("Persistence ID '%s' is already in use", persistence.ID)
	case principal != nil && persistence.GetPrincipal() != *principal:
		err = fmt.Errorf("Create volume operation has been attempted by principal '%s', but there is a volume in the operation with principal '%s'", *principal, persistence.GetPrincipal())
	}
	return p.bare(), p, err
}

func (d *deal) destroy(p piece) (from, to piece, err error) {
	uses := func(t *task) bool {
		return !terminal(t.state) && (t.resources.find(&p) >= 0 || t.executor != nil && t.executor.resources.find(&p) >= 0)
	}
	switch {
	case !p.volume() || d.agent.volume(&p) == nil:
		err = errors.New("Persistent volumes not found")
	case slices.ContainsFunc(d.agent.tasks, uses):
		err = errors.New("Persistent volumes in use")
	}
	return p, p.bare(), err
}

// setReserved records the agent's reservations and brings its volumes into line.
func (m *Master) setReserved(a *agent, reserved pool) {
	a.reserved = reserved
	var kept []*Volume
	for i := range reserved {
		if p := &reserved[i]; p.volume() {
			if a.volume(p) == nil {
				m.addVolume(a, p)
			}
			kept = append(kept, a.volume(p))
		}
	}
	a.volumes = kept
}

func (m *Master) addVolume(a *agent, p *piece) {
	m.volumeCount++
	a.volumes = append(a.volumes, &Volume{
		ID: p.disk().Persistence.ID, Role: p.reservation().GetRole(), Size: float64(p.milli) / 1000, Data: m.volumeCount,
	})
}

func (a *agent) volume(p *piece) *Volume {
	for _, v := range a.volumes {
		if v.ID == p.disk().Persistence.ID && v.Role == p.reservation().GetRole() {
			return v
		}
	}
	return nil
}

// An operation has finished and asked for feedback.
type operation struct {
	status mesos.OperationStatus
	resend timer
}

// finishOperation tells the framework the outcome, if it asked by giving an id.
func (m *Master) finishOperation(f *framework, a *agent, op *mesos.Offer_Operation, err error) {
	if err != nil {
		m.stats.RefusedOperations++
		m.refusals.add(op.Type.String() + ": " + err.Error())
	}
	switch {
	case op.ID == nil:
	case err != nil:
		m.sendOperation(f, mesos.OperationStatus{OperationID: op.ID, State: mesos.OPERATION_ERROR, Message: new(err.Error())})
	default:
		id := m.newUUID()
		o := &operation{status: mesos.OperationStatus{
			OperationID: op.ID, State: mesos.OPERATION_FINISHED, AgentID: &a.id, UUID: &mesos.UUID{Value: id[:]},
		}}
		f.operations = append(f.operations, o)
		m.repeatOperation(f, o)
	}
}

func (m *Master) repeatOperation(f *framework, o *operation) {
	m.sendOperation(f, o.status)
	m.after(&o.resend, m.cfg.ResendInterval, func() { m.repeatOperation(f, o) })
}

func (m *Master) sendOperation(f *framework, status mesos.OperationStatus) {
	m.send(f, &scheduler.Event{
		Type:                  scheduler.Event_UPDATE_OPERATION_STATUS,
		UpdateOperationStatus: &scheduler.Event_UpdateOperationStatus{Status: status},
	})
}

func (m *Master) acknowledgeOperation(f *framework, ack *scheduler.Call_AcknowledgeOperationStatus) {
	at := slices.IndexFunc(f.operations, func(o *operation) bool { return bytes.Equal(o.status.UUID.Value, ack.UUID) })
	if at >= 0 {
		m.stop(&f.operations[at].resend)
		f.operations = slices.Delete(f.operations, at, at+1)
	}
}

func (m *Master) reconcileOperations(f *framework, asked []scheduler.Call_ReconcileOperations_Operation) {
	if len(asked) == 0 {
		for _, o := range f.operations {
			asked = append(asked, scheduler.Call_ReconcileOperations_Operation{OperationID: *o.status.OperationID})
		}
	}
	for _, q := range asked {
		status := mesos.OperationStatus{OperationID: &q.OperationID, AgentID: q.AgentID, State: mesos.OPERATION_UNKNOWN}
		if at := slices.IndexFunc(f.operations, func(o *operation) bool { return *o.status.OperationID == q.OperationID }); at >= 0 {
			status = f.operations[at].status
			status.UUID = nil
		}
		m.sendOperation(f, status)
	}
}
