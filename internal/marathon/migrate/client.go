package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// maxAnswerBytes is room for about a million tasks.
const maxAnswerBytes = 1 << 30

var errNotFound = errors.New("404 Not Found")

// client reads one Marathon's API.
type client struct {
	client *http.Client
	base   *url.URL
}

// get decodes the answer for a path, which may end in a query.
func get[T any](ctx context.Context, m client, path string) (answer T, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("GET %s: %w", path, err)
		}
	}()
	route, query, _ := strings.Cut(path, "?")
	address := m.base.JoinPath(route)
	address.RawQuery = query
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return answer, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := m.client.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return answer, errNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		return answer, fmt.Errorf("%s; give credentials that may view every app and pod", response.Status)
	default:
		return answer, errors.New(response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer); err != nil {
		return answer, fmt.Errorf("this is not Marathon's answer, or it is over %d MiB: %w", maxAnswerBytes>>20, err)
	}
	return answer, nil
}

// getList is get for a list that is the only field of an object. Its absence must not pass for an empty cluster.
func getList[T any](ctx context.Context, m client, path, field string) ([]T, error) {
	answer, err := get[map[string][]T](ctx, m, path)
	if err == nil && answer[field] == nil {
		err = fmt.Errorf("GET %s: the answer has no %q", path, field)
	}
	return answer[field], err
}

// getOptional is get for a route that not every Marathon has.
func getOptional[T any](ctx context.Context, m client, path string) (T, error) {
	answer, err := get[T](ctx, m, path)
	if errors.Is(err, errNotFound) {
		err = nil
	}
	return answer, err
}

// The parts of Marathon's answers that an import uses.

type info struct {
	Version, FrameworkID string
	Config               config `json:"marathon_config"`
}

type config struct {
	FrameworkName   string   `json:"framework_name"`
	Role            string   `json:"mesos_role"`
	User            string   `json:"mesos_user"`
	Checkpoint      *bool    `json:"checkpoint"`
	FailoverTimeout int64    `json:"failover_timeout"`
	Features        []string `json:"features"`
	DefaultNetwork  string   `json:"default_network_name"`
	BridgeName      string   `json:"mesos_bridge_name"`
	EnvPrefix       string   `json:"env_vars_prefix"`
	EnforceRole     string   `json:"new_group_enforce_role"`
	MinServicePort  int      `json:"local_port_min"`
	MaxServicePort  int      `json:"local_port_max"`
	Executor        string   `json:"executor"`
}

type group struct {
	ID           string
	Version      spec.Version
	Dependencies []string
	EnforceRole  bool
	Groups       []group
}

// definition is an app or a pod: its text, and the fields around the definition proper.
type definition struct {
	text json.RawMessage
	head struct {
		ID              string
		Version         spec.Version
		VersionInfo     spec.VersionInfo
		LastTaskFailure *failure
	}
}

func (d *definition) UnmarshalJSON(text []byte) error {
	d.text = append(d.text[:0], text...)
	return json.Unmarshal(text, &d.head)
}

type failure struct {
	TaskID, SlaveID, Host, Message, State string
	Version                               spec.Version
	Timestamp                             state.Time
}

// task is an app's. One that has ended has no ports, times or version.
type task struct {
	ID, AppID, State, Role      string
	SlaveID, Host, Region, Zone string
	Ports                       []int
	IPAddresses                 []struct{ IPAddress string }
	StagedAt, StartedAt         state.Time
	Version                     spec.Version
	HealthCheckResults          []health
	LocalVolumes                []volume
}

type health struct {
	Alive                                  bool
	FirstSuccess, LastSuccess, LastFailure state.Time
	LastFailureCause                       string
}

type volume struct {
	ContainerPath, PersistenceID string
}

type podStatus struct {
	ID        string
	Instances []podInstance
}

type podInstance struct {
	ID, Role                                       string
	AgentID, AgentHostname, AgentRegion, AgentZone string
	// SpecReference ends in the instance's version.
	SpecReference string
	Networks      []struct{ Addresses []string }
	Containers    []container
	LocalVolumes  []volume
}

type container struct {
	Name, Status string
	// ContainerID is the task's id, and is absent once the task has ended.
	ContainerID string
	StatusSince state.Time
	Conditions  []struct{ Name, Value, Reason string }
	Endpoints   []struct {
		Name              string
		AllocatedHostPort int
	}
}
