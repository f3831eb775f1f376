package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

func validateCall(r Request) error {
	call := r.Call
	if _, known := scheduler.Call_Type_name[int32(call.Type)]; !known {
		return errors.New("Expecting 'type' to be present")
	}
	if call.Type != scheduler.Call_SUBSCRIBE && call.FrameworkID == nil {
		return errors.New("Expecting 'framework_id' to be present")
	}
	if !hasBody(call) {
		return fmt.Errorf("Expecting '%s' to be present", strings.ToLower(call.Type.String()))
	}
	switch call.Type {
	case scheduler.Call_SUBSCRIBE:
		info := call.Subscribe.FrameworkInfo
		if call.FrameworkID.GetValue() != info.ID.GetValue() {
			return errors.New("'framework_id' differs from 'subscribe.framework_info.id'")
		}
		if r.Principal != "" && info.Principal != nil && *info.Principal != r.Principal {
			return wrongPrincipal(r.Principal, info)
		}
	case scheduler.Call_UPDATE_FRAMEWORK:
		if call.FrameworkID.Value != call.UpdateFramework.FrameworkInfo.ID.GetValue() {
			return errors.New("'framework_id' differs from 'update_framework.framework_info.id'")
		}
	case scheduler.Call_ACKNOWLEDGE:
		if !validUUID(call.Acknowledge.UUID) {
			return errors.New("Not a valid UUID")
		}
	case scheduler.Call_ACKNOWLEDGE_OPERATION_STATUS:
		if !validUUID(call.AcknowledgeOperationStatus.UUID) {
			return errors.New("Not a valid UUID")
		}
	}
	return nil
}

func validUUID(bytes []byte) bool {
	id, err := uuid.FromBytes(bytes)
	return err == nil && id.Version() >= 1 && id.Version() <= 5
}

func wrongPrincipal(authenticated string, info *mesos.FrameworkInfo) error {
	return fmt.Errorf("Authenticated principal '%s' does not match principal '%s' set in `FrameworkInfo`", authenticated, info.GetPrincipal())
}

// hasBody says whether the call has the field that its type requires.
func hasBody(call *scheduler.Call) bool {
	switch call.Type {
	case scheduler.Call_SUBSCRIBE:
		return call.Subscribe.GetFrameworkInfo() != nil
	case scheduler.Call_ACCEPT:
		return call.Accept != nil
	case scheduler.Call_DECLINE:
		return call.Decline != nil
	case scheduler.Call_ACCEPT_INVERSE_OFFERS:
		return call.AcceptInverseOffers != nil
	case scheduler.Call_DECLINE_INVERSE_OFFERS:
		return call.DeclineInverseOffers != nil
	case scheduler.Call_KILL:
		return call.Kill != nil
	case scheduler.Call_SHUTDOWN:
		return call.Shutdown != nil
	case scheduler.Call_ACKNOWLEDGE:
		return call.Acknowledge != nil
	case scheduler.Call_ACKNOWLEDGE_OPERATION_STATUS:
		return call.AcknowledgeOperationStatus != nil
	case scheduler.Call_RECONCILE:
		return call.Reconcile != nil
	case scheduler.Call_RECONCILE_OPERATIONS:
		return call.ReconcileOperations != nil
	case scheduler.Call_MESSAGE:
		return call.Message != nil
	case scheduler.Call_REQUEST:
		return call.Request != nil
	case scheduler.Call_UPDATE_FRAMEWORK:
		return call.UpdateFramework != nil
	default:
		return true
	}
}

func validateRoles(info *mesos.FrameworkInfo, suppressed []string) error {
	multi := can(info, mesos.FrameworkInfo_Capability_MULTI_ROLE)
	names := rolesOf(info)
	switch {
	case multi && info.Role != nil:
		return errors.New("'FrameworkInfo.role' must not be set when the framework is MULTI_ROLE capable")
	case !multi && len(info.Roles) > 0:
		return errors.New("'FrameworkInfo.roles' must not be set when the framework is not MULTI_ROLE capable")
	case len(sortedSet(slices.Clone(names))) != len(names):
		return errors.New("'FrameworkInfo.roles' contains duplicate items")
	}
	for _, name := range names {
		if err := validateRole(name); err != nil {
			return fmt.Errorf("'FrameworkInfo.roles' contains invalid role: %w", err)
		}
	}
	for _, name := range suppressed {
		if !slices.Contains(names, name) {
			return fmt.Errorf("Suppressed role '%s' is not contained in the set of roles", name)
		}
	}
	return nil
}

func validateRole(name string) error {
	if name == "*" {
		return nil
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || part == "*" || part[0] == '-' {
			return fmt.Errorf("Role component '%s' is invalid", part)
		}
		if strings.ContainsAny(part, "\t\n\v\f\r \x7f") {
			return fmt.Errorf("Role component '%s' is invalid because it contains backspace or whitespace", part)
		}
	}
	return nil
}

// validateID guards ids that agents use as directory names.
func validateID(id string) error {
	switch {
	case id == "":
		return errors.New("ID must not be empty")
	case len(id) > 255:
		return errors.New("ID must not be greater than 255 characters")
	case id == "." || id == "..":
		return fmt.Errorf("'%s' is disallowed", id)
	case strings.ContainsFunc(id, func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) }):
		return fmt.Errorf("'%s' contains invalid characters", id)
	}
	return nil
}

// validateTask returns what the task needs.
func (d *deal) validateTask(info *mesos.TaskInfo) (pool, error) {
	if err := validateID(info.TaskID.Value); err != nil {
		return nil, err
	}
	need, err := toPool(info.Resources, d.role)
	switch {
	case d.framework.tasks[info.TaskID.Value] != nil:
		return nil, errors.New("Task has duplicate ID: " + info.TaskID.Value)
	case info.AgentID != d.agent.id:
		return nil, fmt.Errorf("Task uses invalid agent %s while agent %s is expected", info.AgentID.Value, d.agent.id.Value)
	case info.KillPolicy.GetGracePeriod().GetNanoseconds() < 0:
		return nil, errors.New("Task's 'kill_policy.grace_period' must be non-negative")
	case info.MaxCompletionTime.GetNanoseconds() < 0:
		return nil, errors.New("Task's `max_completion_time` must be non-negative")
	case err != nil:
		return nil, err
	case len(need) == 0:
		return nil, errors.New("Task uses no resources")
	case need.total("gpus")%1000 != 0:
		return nil, errors.New("Task uses invalid resources: The 'gpus' resource must be an unsigned integer")
	}
	return need, cmp.Or(
		validateHealthCheck(info.HealthCheck), validateCheck(info.Check), validateLimits(info.Limits, need),
		validateEnvironment(info.Command.GetEnvironment()), validateContainer(info.Container))
}

func validateHealthCheck(check *mesos.HealthCheck) error {
	var problem string
	switch {
	case check == nil:
		return nil
	case check.Type == mesos.HealthCheck_UNKNOWN:
		problem = "HealthCheck must specify 'type'"
	case check.Type == mesos.HealthCheck_COMMAND && check.Command.GetValue() == "":
		problem = "Expecting 'command' to be set for COMMAND health check"
	case check.Type == mesos.HealthCheck_HTTP && check.HTTP == nil:
		problem = "Expecting 'http' to be set for HTTP health check"
	case check.Type == mesos.HealthCheck_TCP && check.TCP == nil:
		problem = "Expecting 'tcp' to be set for TCP health check"
	case !slices.Contains([]string{"", "http", "https"}, check.HTTP.GetScheme()):
		problem = "Unsupported HTTP health check scheme: '" + check.HTTP.GetScheme() + "'"
	case check.HTTP != nil && check.HTTP.Path != nil && !strings.HasPrefix(*check.HTTP.Path, "/"):
		problem = "The path '" + *check.HTTP.Path + "' of HTTP health check must start with '/'"
	case min(check.GetDelaySeconds(), check.GetIntervalSeconds(), check.GetTimeoutSeconds(), check.GetGracePeriodSeconds()) < 0:
		problem = "Expecting its times to be non-negative"
	default:
		return nil
	}
	return errors.New("Task uses invalid health check: " + problem)
}

func validateCheck(check *mesos.CheckInfo) error {
	var problem string
	switch {
	case check == nil:
		return nil
	case check.Type == mesos.CheckInfo_UNKNOWN:
		problem = "CheckInfo must specify 'type'"
	case check.Type == mesos.CheckInfo_COMMAND && check.Command == nil,
		check.Type == mesos.CheckInfo_HTTP && check.HTTP == nil,
		check.Type == mesos.CheckInfo_TCP && check.TCP == nil:
		problem = fmt.Sprintf("Expecting '%s' to be set for %s check", strings.ToLower(check.Type.String()), check.Type)
	case check.HTTP != nil && check.HTTP.Path != nil && !strings.HasPrefix(*check.HTTP.Path, "/"):
		problem = "The path '" + *check.HTTP.Path + "' of HTTP check must start with '/'"
	case min(check.GetDelaySeconds(), check.GetIntervalSeconds(), check.GetTimeoutSeconds()) < 0:
		problem = "Expecting its times to be non-negative"
	default:
		return nil
	}
	return errors.New("Task uses invalid check: " + problem)
}

func validateLimits(limits map[string]mesos.Value_Scalar, need pool) error {
	known := 0
	for _, resource := range [...]struct{ name, noun string }{{"cpus", "cpu"}, {"mem", "memory"}} {
		limit, set := limits[resource.name]
		if !set {
			continue
		}
		known++
		if limit.Value < float64(need.total(resource.name))/1000 {
			return fmt.Errorf("The %[1]s limit must be greater than or equal to the %[1]s request", resource.noun)
		}
	}
	if known != len(limits) {
		return errors.New("Only cpus and mem may be included in a task's resource limits")
	}
	return nil
}

func validateEnvironment(env *mesos.Environment) error {
	for _, v := range env.GetVariables() {
		secret := v.GetType() == mesos.Environment_Variable_SECRET
		if secret != (v.Secret != nil) || secret == (v.Value != nil) {
			return fmt.Errorf("Task's `CommandInfo` is invalid: Environment variable '%s' of type '%s' must have that field set, and no other", v.Name, v.GetType())
		}
	}
	return nil
}

func validateContainer(container *mesos.ContainerInfo) error {
	if container != nil && container.GetType() == mesos.ContainerInfo_DOCKER && container.Docker == nil {
		return errors.New("Task's `ContainerInfo` is invalid: DockerInfo 'docker' is not set for DOCKER typed ContainerInfo")
	}
	return nil
}

func validateExecutor(info *mesos.ExecutorInfo, f *framework) error {
	switch {
	case info.Type == mesos.ExecutorInfo_DEFAULT && info.Command != nil:
		return errors.New("'ExecutorInfo.command' must not be set for 'DEFAULT' executor")
	case info.Type != mesos.ExecutorInfo_DEFAULT && info.Command == nil:
		return errors.New("'ExecutorInfo.command' must be set for 'CUSTOM' executor")
	case info.FrameworkID != nil && *info.FrameworkID != f.id:
		return fmt.Errorf("ExecutorInfo has an invalid FrameworkID (Actual: %s vs Expected: %s)", info.FrameworkID.Value, f.id.Value)
	}
	return validateID(info.ExecutorID.Value)
}

// validateGroup returns the group's executor and what each task needs.
func (d *deal) validateGroup(launch *mesos.Offer_Operation_LaunchGroup) (*executor, []pool, error) {
	infos := launch.TaskGroup.Tasks
	needs := make([]pool, len(infos))
	for i := range infos {
		info := &infos[i]
		var err error
		switch needs[i], err = d.validateTask(info); {
		case err != nil:
		case slices.ContainsFunc(infos[:i], func(other mesos.TaskInfo) bool { return other.TaskID == info.TaskID }):
			err = errors.New("Task has duplicate ID: " + info.TaskID.Value)
		case info.Container != nil && info.Container.GetType() == mesos.ContainerInfo_DOCKER:
			err = errors.New("Docker ContainerInfo is not supported on the task")
		}
		if err != nil {
			return nil, nil, fmt.Errorf("Task '%s' is invalid: %w", info.TaskID.Value, err)
		}
	}
	e, err := d.executorFor(&launch.Executor)
	switch {
	case err != nil:
	case len(infos) == 0:
		err = errors.New("Task group is empty")
	case e.info.Type == mesos.ExecutorInfo_UNKNOWN:
		err = errors.New("'ExecutorInfo.type' must be set")
	case e.resources.total("cpus") < minCPUs:
		err = fmt.Errorf("Executor '%s' uses less CPUs than the minimum required (0.01)", e.id.Value)
	case e.resources.total("mem") < minMem:
		err = fmt.Errorf("Executor '%s' uses less memory than the minimum required (32MB)", e.id.Value)
	}
	return e, needs, err
}
