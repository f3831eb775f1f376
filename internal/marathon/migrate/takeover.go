package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// ErrMarathonSubscribed is the refusal to fight a Marathon for its framework.
var ErrMarathonSubscribed = errors.New("a Marathon is still subscribed under this framework id; " +
	"stop every Marathon process, standbys included, and start Ekiden again")

// Master is the leading master's operator API, as a *mesosclient.Client has it.
type Master interface {
	Query(context.Context, master.Call_Type) (*master.Response, error)
}

// CheckVacant returns ErrMarathonSubscribed if a Marathon holds the subscription,
// or was the last to and failedOver says that it took it from us. known reports
// whether the master has heard of the framework.
//
// A dead or deposed member of our own may be connected too. It is told apart by
// RESERVATION_REFINEMENT, which we always declare and no Marathon does.
func CheckVacant(ctx context.Context, m Master, frameworkID string, failedOver bool) (known bool, err error) {
	answer, err := m.Query(ctx, master.Call_GET_FRAMEWORKS)
	if err != nil {
		return false, err
	}
	ours := mesos.FrameworkInfo_Capability{Type: mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT}
	for _, framework := range answer.GetGetFrameworks().GetFrameworks() {
		info := &framework.FrameworkInfo
		if info.GetID().GetValue() != frameworkID {
			continue
		}
		if (framework.Connected || failedOver) && !slices.Contains(info.Capabilities, ours) {
			return true, fmt.Errorf("%w (it gave its host as %q)", ErrMarathonSubscribed, info.GetHostname())
		}
		return true, nil
	}
	return false, nil
}

// Census is what the master knows of the cluster's tasks and agents.
type Census struct {
	Tasks  []mesos.Task
	Agents []master.Response_GetAgents_Agent
	// Awaited counts the agents that have yet to report to a new master. Their tasks are missing.
	Awaited int
}

// TakeCensus asks for the agents both before and after the tasks: an agent that
// reports in between would otherwise seem to have none.
func TakeCensus(ctx context.Context, m Master) (Census, error) {
	var answers [3]*master.Response
	for i, question := range [...]master.Call_Type{master.Call_GET_AGENTS, master.Call_GET_TASKS, master.Call_GET_AGENTS} {
		var err error
		if answers[i], err = m.Query(ctx, question); err != nil {
			return Census{}, err
		}
	}
	tasks := answers[1].GetGetTasks()
	return Census{
		Awaited: len(answers[0].GetGetAgents().GetRecoveredAgents()),
		Tasks:   slices.Concat(tasks.GetPendingTasks(), tasks.GetTasks()),
		Agents:  answers[2].GetGetAgents().GetAgents(),
	}, nil
}

// Adoption returns the command that records the framework's live tasks which view
// lacks, and completes the agents that an import knew only by name. Agents are
// taken to serve HTTP with the scheme of masterURL.
//
// A task of ours names its configuration in a label. Any other counts as the present
// version. A task that does not fit the definition is skipped, and stays unknown.
func (c *Census) Adoption(view *state.View, masterURL string) (adopt scheduler.Adopt, skipped []Finding) {
	frameworkID := view.Framework().ID
	sightings := c.unrecorded(view)
	agents, volumes := c.describeAgents(frameworkID, masterURL)
	needed := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(sightings)) {
		seen := sightings[id]
		if agent := agents[seen.agent.ID]; agent != nil {
			seen.agent, seen.volumes = *agent, volumes[id]
		}
		if instance, err := seen.adopted(view); err != nil {
			skipped = append(skipped, Finding{id, err.Error()})
		} else {
			adopt.Instances, needed[instance.AgentID] = append(adopt.Instances, instance), true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(agents)) {
		if stored := view.Agent(id); stored == nil && needed[id] || stored != nil && stored.URL == "" {
			adopt.Agents = append(adopt.Agents, agents[id])
		}
	}
	return adopt, skipped
}

// unrecorded returns, by instance id, the latest incarnations that are newer than their records.
func (c *Census) unrecorded(view *state.View) map[string]*sighting {
	sightings := map[string]*sighting{}
	for i := range c.Tasks {
		t := &c.Tasks[i]
		if t.FrameworkID.Value != view.Framework().ID || state.Terminal(t.GetState()) {
			continue
		}
		ref, ok := spec.ParseTaskID(t.TaskID.Value)
		if recorded := view.Instance(ref.Instance); !ok || recorded != nil && recorded.Incarnation >= ref.Incarnation {
			continue
		}
		if seen := sightings[ref.Instance]; seen == nil || seen.incarnation < ref.Incarnation {
			sightings[ref.Instance] = &sighting{
				id: ref.Instance, runID: ref.RunID(), incarnation: ref.Incarnation, agent: state.Agent{ID: t.AgentID.Value},
				tasks: map[string]state.Task{}, hostPorts: map[string][]int{},
			}
		}
		if seen := sightings[ref.Instance]; seen.incarnation == ref.Incarnation {
			seen.addTask(ref.Container, t)
		}
	}
	return sightings
}

func (s *sighting) addTask(container string, t *mesos.Task) {
	record := state.Task{ID: t.TaskID.Value, State: t.GetState()}
	for _, status := range t.Statuses {
		at := state.Time(status.GetTimestamp() * 1000)
		if s.stagedAt == 0 || at < s.stagedAt {
			s.stagedAt = at
		}
		if status.GetState() == mesos.TASK_RUNNING && record.StartedAt == 0 {
			record.StartedAt = at
		}
		if status.Healthy != nil {
			record.Health = verdictAt(at, *status.Healthy)
		}
	}
	for _, label := range t.GetLabels().GetLabels() {
		if config := spec.Version(0); label.Key == scheduler.ConfigLabel && config.UnmarshalText([]byte(label.GetValue())) == nil {
			s.config = config
		}
	}
	for i := range t.Resources {
		s.role = t.Resources[i].GetAllocationInfo().GetRole()
	}
	s.tasks[container], s.hostPorts[container] = record, hostPorts(t)
}

// hostPorts reads a task's discovery info, which lists each port in declaration
// order, once for each protocol. Resources have no order, so they serve only for a single port.
func hostPorts(t *mesos.Task) (ports []int) {
	containerScope := func(l mesos.Label) bool { return l.Key == "network-scope" && l.GetValue() == "container" }
	for _, port := range t.GetDiscovery().GetPorts().GetPorts() {
		if !slices.ContainsFunc(port.GetLabels().GetLabels(), containerScope) {
			ports = append(ports, int(port.Number))
		}
	}
	if len(ports) > 0 {
		return slices.Compact(ports)
	}
	if offer := offers.ConvertOffer(&mesos.Offer{Resources: t.Resources}); offer.Total(offers.Ports) == 1 {
		i := slices.IndexFunc(offer.Pieces, func(p offers.Piece) bool { return p.Kind == offers.Ports && p.Amount == 1 })
		return []int{offer.Pieces[i].Ranges[0].Begin}
	}
	return nil
}

// describeAgents returns the agents by id, and the framework's persistence ids by instance and name.
func (c *Census) describeAgents(frameworkID, masterURL string) (map[string]*state.Agent, map[string]map[string]string) {
	scheme := "http"
	if address, err := url.Parse(masterURL); err == nil && address.Scheme != "" {
		scheme = address.Scheme
	}
	agents, volumes := map[string]*state.Agent{}, map[string]map[string]string{}
	for i := range c.Agents {
		info := &c.Agents[i].AgentInfo
		whole := offers.ConvertOffer(&mesos.Offer{
			AgentID: mesos.AgentID{Value: info.GetID().GetValue()}, Hostname: info.Hostname,
			Attributes: info.Attributes, Domain: info.Domain, Resources: c.Agents[i].TotalResources,
		})
		whole.Agent.URL = scheme + "://" + net.JoinHostPort(info.Hostname, strconv.Itoa(int(info.GetPort())))
		agents[whole.Agent.ID] = (*state.Agent)(whole.Agent)
		for p := range whole.Pieces {
			piece := &whole.Pieces[p]
			if id := scheduler.Holder(piece, frameworkID); id != "" && piece.Kind == offers.Volume {
				if volumes[id] == nil {
					volumes[id] = map[string]string{}
				}
				volumes[id][piece.Resource.Disk.GetVolume().GetContainerPath()] = piece.Resource.Disk.Persistence.ID
			}
		}
	}
	return agents, volumes
}

func (s *sighting) adopted(view *state.View) (*state.Instance, error) {
	var run *spec.Run
	if service := view.Service(s.runID); service != nil {
		run = view.RunAt(s.runID, service.Target)
	}
	if run == nil {
		return nil, fmt.Errorf("there is no app or pod %q", s.runID)
	}
	if s.config != 0 && s.config != run.ConfigVersion {
		for stored := range view.Versions(s.runID) {
			if stored.ConfigVersion == s.config {
				run = stored
			}
		}
	}
	// Probing the wrong port would end in a kill.
	if _, matched := s.ports(run); !matched && len(run.Probes) > 0 {
		return nil, errors.New("its ports do not match the definition")
	}
	if run.Resident() && len(s.volumes) == 0 {
		return nil, errors.New("its agent has no volume for it")
	}
	return s.instance(run)
}
