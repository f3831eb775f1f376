package model

import (
	"errors"
	"fmt"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// A deal is an ACCEPT under way.
type deal struct {
	framework *framework
	agent     *agent
	role      string
	left      pool // what the operations so far have not used
}

func (m *Master) accept(f *framework, call *scheduler.Call_Accept) {
	offers, err := m.takeOffers(f, call.OfferIDs)
	if err != nil {
		for _, o := range offers {
			m.release(o.agent, o.resources)
		}
		m.refuseOperations(f, call.Operations, err)
		return
	}
	d := &deal{framework: f, agent: offers[0].agent, role: offers[0].role.name}
	for _, o := range offers {
		d.left.add(o.resources...)
	}
	for i := range call.Operations {
		switch op := &call.Operations[i]; {
		case op.Type == mesos.Offer_Operation_LAUNCH && op.Launch != nil:
			for j := range op.Launch.TaskInfos {
				m.launchTask(d, &op.Launch.TaskInfos[j])
			}
		case op.Type == mesos.Offer_Operation_LAUNCH_GROUP && op.LaunchGroup != nil:
			m.launchGroup(d, op.LaunchGroup)
		default:
			m.finishOperation(f, d.agent, op, m.convert(d, op))
		}
	}
	m.refuse(offers[0], d.left, call.Filters)
}

// takeOffers closes the offers that are valid, even when others are not.
func (m *Master) takeOffers(f *framework, ids []mesos.OfferID) (offers []*offer, err error) {
	if len(ids) == 0 {
		return nil, errors.New("No offers specified")
	}
	for _, id := range ids {
		o := m.offers[id.Value]
		valid := o != nil && o.role.framework == f && !o.inverse
		switch {
		case err != nil:
		case !valid && slices.ContainsFunc(offers, func(o *offer) bool { return o.id == id }):
			err = fmt.Errorf("Duplicate offer %s in offer list", id.Value)
		case !valid:
			err = fmt.Errorf("Offer %s is no longer valid", id.Value)
		case len(offers) == 0:
		case o.agent != offers[0].agent:
			err = fmt.Errorf("Aggregated offers must belong to one single agent. Offer %s uses agent %s and agent %s",
				id.Value, o.agent.id.Value, offers[0].agent.id.Value)
		case o.role.name != offers[0].role.name:
			err = fmt.Errorf("Aggregated offers must be allocated to the same role. Offer %s uses role %s but another is using role %s",
				id.Value, o.role.name, offers[0].role.name)
		}
		if valid {
			m.closeOffer(o)
			offers = append(offers, o)
		}
	}
	return offers, err
}

func (m *Master) refuseOperations(f *framework, operations []mesos.Offer_Operation, err error) {
	for i := range operations {
		op := &operations[i]
		tasks := op.Launch.GetTaskInfos()
		if op.LaunchGroup != nil {
			tasks = op.LaunchGroup.TaskGroup.Tasks
		}
		if len(tasks) == 0 {
			m.finishOperation(f, nil, op, fmt.Errorf("Operation attempted with invalid offers: %w", err))
		}
		m.refuseTasks(f, tasks, mesos.TASK_DROPPED, mesos.REASON_INVALID_OFFERS, fmt.Errorf("Task launched with invalid offers: %w", err))
	}
}

func (m *Master) refuseTasks(f *framework, tasks []mesos.TaskInfo, state mesos.TaskState, reason mesos.TaskStatus_Reason, err error) {
	for i := range tasks {
		info := &tasks[i]
		m.stats.RefusedTasks++
		m.refusals.add(info.TaskID.Value + ": " + err.Error())
		m.send(f, &m.masterUpdate(f, info.TaskID, &info.AgentID, state, reason, err.Error()).event)
	}
}

func (m *Master) launchTask(d *deal, info *mesos.TaskInfo) {
	refuse := func(reason mesos.TaskStatus_Reason, err error) {
		m.refuseTasks(d.framework, []mesos.TaskInfo{*info}, mesos.TASK_ERROR, reason, err)
	}
	if err := m.authorize(d.framework, info); err != nil {
		refuse(mesos.REASON_TASK_UNAUTHORIZED, err)
		return
	}
	need, err := d.validateTask(info)
	if err == nil && (info.Command == nil) == (info.Executor == nil) {
		err = errors.New("Task should have at least one (but not both) of CommandInfo or ExecutorInfo present")
	}
	var e *executor
	if err == nil && info.Executor != nil {
		e, err = d.executorFor(info.Executor)
	}
	if err == nil {
		err = d.take("task and its executor is", e, need)
	}
	if err != nil {
		refuse(mesos.REASON_TASK_INVALID, err)
		return
	}
	m.deliver(m.addTask(d, info, need, e))
}

func (m *Master) launchGroup(d *deal, launch *mesos.Offer_Operation_LaunchGroup) {
	infos := launch.TaskGroup.Tasks
	for i := range infos {
		if err := m.authorize(d.framework, &infos[i]); err != nil {
			m.refuseTasks(d.framework, infos, mesos.TASK_ERROR, mesos.REASON_TASK_GROUP_UNAUTHORIZED, err)
			return
		}
	}
	e, needs, err := d.validateGroup(launch)
	if err == nil {
		err = d.take("task group and its executor are", e, needs...)
	}
	if err != nil {
		m.refuseTasks(d.framework, infos, mesos.TASK_ERROR, mesos.REASON_TASK_GROUP_INVALID, err)
		return
	}
	group := make([]*task, len(infos))
	for i := range infos {
		group[i] = m.addTask(d, &infos[i], needs[i], e)
		group[i].group = group
	}
	m.deliver(group...)
}

func (m *Master) authorize(f *framework, info *mesos.TaskInfo) error {
	user := f.info.User
	if info.Command.GetUser() != "" {
		user = info.Command.GetUser()
	}
	if slices.Contains(m.cfg.ForbiddenUsers, user) || slices.Contains(m.cfg.Policy.ForbiddenUsers, user) {
		return fmt.Errorf("Principal '%s' no authorized to launch task %s of framework %s under user '%s'",
			f.info.GetPrincipal(), info.TaskID.Value, f.id.Value, user)
	}
	return nil
}

// executorFor finds the running executor with this id, or prepares a new one.
func (d *deal) executorFor(info *mesos.ExecutorInfo) (*executor, error) {
	if err := validateExecutor(info, d.framework); err != nil {
		return nil, err
	}
	for _, e := range d.agent.executors {
		if e.framework == d.framework && e.id == info.ExecutorID {
			if !e.info.Equal(info) {
				return nil, errors.New("ExecutorInfo is not compatible with existing ExecutorInfo with same ExecutorID")
			}
			return e, nil
		}
	}
	resources, err := toPool(info.Resources, d.role)
	if err != nil {
		return nil, fmt.Errorf("Executor uses invalid resources: %w", err)
	}
	// The copy lets go of the task group that info is part of.
	return &executor{id: info.ExecutorID, info: new(*info), framework: d.framework, resources: resources}, nil
}

// take uses up what the tasks need, and what their executor needs if it is new.
func (d *deal) take(what string, e *executor, needs ...pool) error {
	if e != nil && e.live == 0 {
		needs = append(slices.Clone(needs), e.resources)
	}
	// Several needs are taken one by one, so that two cannot share a port.
	left := d.left
	if len(needs) > 1 {
		left = slices.Clone(left)
	}
	for _, need := range needs {
		if !left.contains(need) {
			var total pool
			total.add(slices.Concat(needs...)...)
			return fmt.Errorf("Total resources %s required by %s more than available %s", total, what, d.left)
		}
		left.subtract(need...)
	}
	d.left = left
	return nil
}
