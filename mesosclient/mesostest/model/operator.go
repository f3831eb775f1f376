package model

import (
	"fmt"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	operator "github.com/mesos/mesos-go/api/v1/lib/master"
)

// Query answers GET_MASTER, GET_FRAMEWORKS, GET_TASKS and GET_AGENTS of the operator API, and
// returns nil for any other call. The answer shares memory with the master.
//
// It leaves out completed tasks, and all but the latest status of the others.
func (m *Master) Query(question operator.Call_Type) *operator.Response {
	switch question {
	case operator.Call_GET_MASTER:
		return &operator.Response{Type: operator.Response_GET_MASTER, GetMaster: &operator.Response_GetMaster{MasterInfo: m.info()}}
	case operator.Call_GET_FRAMEWORKS:
		return &operator.Response{Type: operator.Response_GET_FRAMEWORKS, GetFrameworks: m.getFrameworks()}
	case operator.Call_GET_TASKS:
		return &operator.Response{Type: operator.Response_GET_TASKS, GetTasks: m.getTasks()}
	case operator.Call_GET_AGENTS:
		return &operator.Response{Type: operator.Response_GET_AGENTS, GetAgents: m.getAgents()}
	default:
		return nil
	}
}

func (m *Master) getFrameworks() *operator.Response_GetFrameworks {
	var answer operator.Response_GetFrameworks
	for _, f := range m.frameworks {
		entry := operator.Response_GetFrameworks_Framework{FrameworkInfo: f.info, Active: f.stream != "", Connected: f.stream != ""}
		if f.removed {
			answer.CompletedFrameworks = append(answer.CompletedFrameworks, entry)
		} else {
			answer.Frameworks = append(answer.Frameworks, entry)
		}
	}
	return &answer
}

func (m *Master) getTasks() *operator.Response_GetTasks {
	var answer operator.Response_GetTasks
	for _, a := range m.agents {
		for _, t := range a.tasks {
			switch entry := t.forOperator(); {
			case a.state == Registered:
				answer.Tasks = append(answer.Tasks, entry)
			case a.state == Unreachable && !terminal(*entry.State):
				entry.State = mesos.TASK_UNREACHABLE.Enum()
				answer.UnreachableTasks = append(answer.UnreachableTasks, entry)
			}
		}
	}
	return &answer
}

func (t *task) forOperator() mesos.Task {
	entry := mesos.Task{
		Name: t.info.GetName(), TaskID: t.id, FrameworkID: t.framework.id, AgentID: t.agent.id, State: t.state.Enum(),
		Resources: t.resources.wire(true, nil),
		Labels:    t.info.GetLabels(), Discovery: t.info.GetDiscovery(), Container: t.info.GetContainer(),
	}
	if t.executor != nil {
		entry.ExecutorID = &t.executor.id
	}
	if t.reported != nil {
		entry.Statuses = []mesos.TaskStatus{*t.reported}
	}
	return entry
}

func (m *Master) getAgents() *operator.Response_GetAgents {
	var answer operator.Response_GetAgents
	for _, a := range m.agents {
		address := a.url.Address
		info := mesos.AgentInfo{ID: &a.id, Hostname: a.cfg.Hostname, Port: &address.Port, Attributes: a.attributes, Domain: a.domain}
		switch a.state {
		case Recovering:
			answer.RecoveredAgents = append(answer.RecoveredAgents, info)
		case Registered:
			answer.Agents = append(answer.Agents, operator.Response_GetAgents_Agent{
				AgentInfo: info, Active: !a.deactivated, PID: new(fmt.Sprintf("slave(1)@%s:%d", address.GetIP(), address.Port)),
				TotalResources: a.total().wire(true, nil), AllocatedResources: a.used().wire(true, nil),
			})
		}
	}
	return &answer
}

func (a *agent) total() pool {
	total := a.used()
	total.add(a.free...)
	for _, o := range a.offers {
		total.add(o.resources...)
	}
	return total
}

func (a *agent) used() (used pool) {
	for _, e := range a.executors {
		used.add(e.resources...)
	}
	for _, t := range a.tasks {
		if !terminal(t.state) {
			used.add(t.resources...)
		}
	}
	return used
}
