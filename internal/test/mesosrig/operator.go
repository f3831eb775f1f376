package mesosrig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/maintenance"
	"github.com/mesos/mesos-go/api/v1/lib/master"
)

var client = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	Timeout:       time.Minute,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// call fails on a standby and on a leader that is still recovering.
func (m *Master) call(call *master.Call) (*master.Response, error) {
	body, err := call.Marshal()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequest(http.MethodPost, "http://"+m.Addr+"/api/v1", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	request.Header.Set("Accept", "application/x-protobuf")
	reply, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	if body, err = io.ReadAll(reply.Body); err != nil {
		return nil, err
	}
	if reply.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%v: %s: %s", call.Type, reply.Status, body)
	}
	var response master.Response
	return &response, response.Unmarshal(body)
}

// voting says whether the master's replica of the log counts towards a quorum.
func (m *Master) voting() bool {
	reply, err := client.Get("http://" + m.Addr + "/metrics/snapshot?timeout=1secs")
	if err != nil {
		return false
	}
	defer func() { _ = reply.Body.Close() }()
	var metrics map[string]float64
	return json.NewDecoder(reply.Body).Decode(&metrics) == nil && metrics["registrar/log/recovered"] == 1
}

// Leader waits until a master that is neither killed nor frozen leads and has recovered.
func (c *Cluster) Leader(t testing.TB) (leader *Master) {
	t.Helper()
	await(t, "a leading master", func() bool {
		live := c.live()
		if len(live) == 0 {
			t.Fatal("no master is running")
		}
		for _, leader = range live {
			if _, err := leader.call(&master.Call{Type: master.Call_GET_HEALTH}); err == nil {
				return true
			}
		}
		return false
	})
	return leader
}

// KillLeader kills the leading master and returns it, without waiting for a successor.
func (c *Cluster) KillLeader(t testing.TB) *Master {
	t.Helper()
	leader := c.Leader(t)
	leader.Kill()
	return leader
}

// FreezeLeader freezes the leading master and returns it, without waiting for a successor.
func (c *Cluster) FreezeLeader(t testing.TB) *Master {
	t.Helper()
	leader := c.Leader(t)
	leader.Freeze(t)
	return leader
}

// Call sends an operator call to the leading master. A refusal fails the test.
func (c *Cluster) Call(t testing.TB, call *master.Call) *master.Response {
	t.Helper()
	response, err := c.Leader(t).call(call)
	require(t, err)
	return response
}

// Tasks returns the active tasks of all frameworks. A new leader knows only those of agents that are back.
func (c *Cluster) Tasks(t testing.TB) []mesos.Task {
	t.Helper()
	return c.Call(t, &master.Call{Type: master.Call_GET_TASKS}).GetGetTasks().GetTasks()
}

// CompletedTasks returns the ended tasks that the leading master remembers.
func (c *Cluster) CompletedTasks(t testing.TB) []mesos.Task {
	t.Helper()
	return c.Call(t, &master.Call{Type: master.Call_GET_TASKS}).GetGetTasks().GetCompletedTasks()
}

// Frameworks returns the frameworks that have not been removed, with their outstanding offers.
func (c *Cluster) Frameworks(t testing.TB) []master.Response_GetFrameworks_Framework {
	t.Helper()
	return c.Call(t, &master.Call{Type: master.Call_GET_FRAMEWORKS}).GetGetFrameworks().GetFrameworks()
}

// AgentStates returns the registered agents, with their reservations and volumes.
func (c *Cluster) AgentStates(t testing.TB) []master.Response_GetAgents_Agent {
	t.Helper()
	return c.Call(t, &master.Call{Type: master.Call_GET_AGENTS}).GetGetAgents().GetAgents()
}

// Teardown removes a framework and kills its tasks.
func (c *Cluster) Teardown(t testing.TB, frameworkID string) {
	t.Helper()
	c.Call(t, &master.Call{Type: master.Call_TEARDOWN,
		Teardown: &master.Call_Teardown{FrameworkID: mesos.FrameworkID{Value: frameworkID}}})
}

// ScheduleMaintenance replaces the schedule with one window for the agents; with no agent it clears it.
func (c *Cluster) ScheduleMaintenance(t testing.TB, start time.Time, length time.Duration, agents ...*Agent) {
	t.Helper()
	var schedule maintenance.Schedule
	if len(agents) > 0 {
		schedule.Windows = []maintenance.Window{{MachineIDs: machines(agents), Unavailability: mesos.Unavailability{
			Start:    mesos.TimeInfo{Nanoseconds: start.UnixNano()},
			Duration: &mesos.DurationInfo{Nanoseconds: length.Nanoseconds()},
		}}}
	}
	c.Call(t, &master.Call{Type: master.Call_UPDATE_MAINTENANCE_SCHEDULE,
		UpdateMaintenanceSchedule: &master.Call_UpdateMaintenanceSchedule{Schedule: schedule}})
}

// StartMaintenance takes scheduled agents down; they kill their tasks and exit.
func (c *Cluster) StartMaintenance(t testing.TB, agents ...*Agent) {
	t.Helper()
	c.Call(t, &master.Call{Type: master.Call_START_MAINTENANCE,
		StartMaintenance: &master.Call_StartMaintenance{Machines: machines(agents)}})
}

// StopMaintenance lets the agents register again, once they are restarted.
func (c *Cluster) StopMaintenance(t testing.TB, agents ...*Agent) {
	t.Helper()
	c.Call(t, &master.Call{Type: master.Call_STOP_MAINTENANCE,
		StopMaintenance: &master.Call_StopMaintenance{Machines: machines(agents)}})
}

// Drain deactivates an agent and kills its tasks.
func (c *Cluster) Drain(t testing.TB, a *Agent) {
	t.Helper()
	c.Call(t, &master.Call{Type: master.Call_DRAIN_AGENT, DrainAgent: &master.Call_DrainAgent{AgentID: a.id()}})
}

// Reactivate offers an agent again, once it has finished draining.
func (c *Cluster) Reactivate(t testing.TB, a *Agent) {
	t.Helper()
	await(t, a.name+" to finish draining", func() bool {
		for _, known := range c.AgentStates(t) {
			if known.AgentInfo.ID.Value == a.ID && known.DrainInfo != nil {
				return known.DrainInfo.State != mesos.DrainState_DRAINING
			}
		}
		return true
	})
	c.Call(t, &master.Call{Type: master.Call_REACTIVATE_AGENT, ReactivateAgent: &master.Call_ReactivateAgent{AgentID: a.id()}})
}

// MarkGone declares that an agent will never return.
func (c *Cluster) MarkGone(t testing.TB, a *Agent) {
	t.Helper()
	c.Call(t, &master.Call{Type: master.Call_MARK_AGENT_GONE, MarkAgentGone: &master.Call_MarkAgentGone{AgentID: a.id()}})
}

func (a *Agent) id() mesos.AgentID { return mesos.AgentID{Value: a.ID} }

func machines(agents []*Agent) []mesos.MachineID {
	ids := make([]mesos.MachineID, len(agents))
	for i, a := range agents {
		ids[i] = mesos.MachineID{Hostname: &a.Hostname, IP: &a.Hostname}
	}
	return ids
}
