// Package v1 holds the handlers of Ekiden's own API under /ekiden/v1, which has all
// that Marathon's lacks. Its bodies are in package wire.
package v1

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/agents"
	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/openapi"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/secrets"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Config is what the handlers need besides a request.
type Config struct {
	Deployer *change.Deployer
	Defaults spec.Defaults
	// Member is this process's host:port, and Version its release.
	Member, Version string
	// Agents carries requests for logs and statistics to Mesos agents, and Directory lists them.
	Agents    http.RoundTripper
	Directory *agents.Directory
	// Backup and Series may be nil.
	Backup http.Handler
	Series func() []wire.Sample
	// MesosTrouble is that of api.Config.
	MesosTrouble func() error
	// HasPasswords reports whether the server stays closed without any token. Revoked is called after a revocation.
	HasPasswords func() bool
	Revoked      func()
	// Document returns the OpenAPI document of both APIs.
	Document func() *rest.Body
	Log      *slog.Logger
	// Keyring and AnnounceKeys are those of api.Config. AskMember decodes another member's answer to the same caller.
	Keyring      *secrets.Keyring
	AnnounceKeys func(context.Context) error
	AskMember    func(r *rest.Request, member, path string, into any) error
}

type handlers struct {
	config    Config
	sandboxes recentSandboxes
	meter     *agents.Meter
}

// Routes returns the operations under /ekiden/v1.
func Routes(config Config) []*rest.Route {
	h := &handlers{config: config, meter: agents.NewMeter(config.Agents)}
	return slices.Concat(h.clusterRoutes(), h.agentRoutes(), h.releaseRoutes(), h.volumeRoutes(), runRoutes(), h.secretRoutes(), quotaRoutes(), h.accessRoutes())
}

func (h *handlers) clusterRoutes() []*rest.Route {
	return []*rest.Route{
		rest.Read("/ekiden/v1/status", "Get this member's cluster context", h.getStatus, "", wire.Status{}).With(rest.Uncounted).Needs(rest.AnyCaller),
		rest.Read("/ekiden/v1/cluster", "Get the leader's status and totals", h.getCluster, "", wire.Cluster{}).With(rest.LeaderOnly).Needs(rest.ReadEach),
		rest.Read("/ekiden/v1/live", "Probe liveness", live, "", rest.Message{}).With(rest.Uncounted).Needs(rest.Nothing),
		rest.Read("/ekiden/v1/ready", "Probe readiness", h.ready, "", rest.Message{}).With(rest.Uncounted).Needs(rest.Nothing),
		rest.Read("/ekiden/v1/members", "List the members", getMembers, "", wire.Members{}).Needs(rest.AnyCaller),
		rest.Read("/ekiden/v1/assignments", "List health check shards and tokens", getAssignments, "", wire.Assignments{}).Needs(rest.ReadRoot),
		rest.Write("POST /ekiden/v1/safe-mode/exit", "Stop waiting for Mesos to confirm tasks", h.override(scheduler.ExitSafeMode{}), "", nil, rest.Answers{204: nil}).Needs(rest.AdminRoot),
		rest.Read("/ekiden/v1/unknown-tasks", "List tasks that are not on record", getUnknownTasks, "", wire.UnknownTasks{}).With(rest.LeaderOnly).Needs(rest.ReadRoot),
		rest.Write("POST /ekiden/v1/unknown-tasks/kill", "Allow the unknown tasks to be killed", h.override(scheduler.KillUnknown{}), "", nil, rest.Answers{204: nil}).Needs(rest.AdminRoot),
		rest.Read("/ekiden/v1/series", "Get recent counts of offers and launches", h.getSeries, "", wire.Series{}).With(rest.LeaderOnly).Needs(rest.ReadRoot),
		rest.Read("/ekiden/v1/backup", "Download the state", h.backup, "", openapi.Media("application/octet-stream")).Needs(rest.AdminRoot),
		rest.Read("/ekiden/v1/openapi.json", "Get this document", h.getDocument, "", map[string]json.RawMessage{}).Needs(rest.AnyCaller),
		{Name: "POST " + wire.ReportsPath, Summary: "Send a member's health verdicts", Handle: takeReport, Flags: rest.Uncounted | rest.Unaudited, Body: scheduler.Report{}, Permission: rest.Membership, Answers: rest.Answers{204: nil}},
	}
}

func (h *handlers) releaseRoutes() []*rest.Route {
	const page = " offset limit"
	definition := openapi.Either{marathon.AppRequest{}, spec.Pod{}, change.GroupUpdate{}}
	definitions := openapi.Either{definition, openapi.ListOf{definition}}
	all := []*rest.Route{
		rest.Read("/ekiden/v1/services", "List apps and pods with their counts", getServices, "q condition group direct jobs sort"+page, wire.Page[wire.Service]{}).Needs(rest.ReadEach),
		rest.Read("/ekiden/v1/services/{id}", "Get an app or pod", getService, "", wire.ServiceDetail{}).Needs(rest.ReadID),
		rest.Read("/ekiden/v1/groups", "List a group's subgroups with their totals", getSubgroups, "group sort"+page, wire.Page[wire.Group]{}).Needs(rest.ReadEach),
		rest.Read("/ekiden/v1/instances", "List instances", getInstances, "service q sort"+page, wire.Page[wire.Instance]{}).Needs(rest.ReadEach),
		rest.Read("/ekiden/v1/problems", "List what needs attention", getProblems, "within sort"+page, wire.Page[wire.Problem]{}).With(rest.LeaderOnly).Needs(rest.ReadEach),
		rest.Read("/ekiden/v1/usage", "Get the cpu and memory in use", h.getUsage, "within", wire.Usage{}).Needs(rest.ReadEach),
		rest.Write("POST /ekiden/v1/kill/{taskId}", "Kill a task, which is then relaunched", killTask, "wipe", nil, rest.Answers{200: wire.Instance{}}).Needs(rest.DeployEach),
		rest.Read("/ekiden/v1/explain/{id}", "Say why an app or pod is not running", explain, "", wire.Explanation{}).With(rest.LeaderOnly).Needs(rest.ReadID),
		rest.Read("/ekiden/v1/diff/{id}", "Compare two versions", h.diff, "from to", wire.Diff{}).Needs(rest.ReadID),
		rest.Read("/ekiden/v1/logs/{taskId}", "Read a task's output", h.getLog, "file offset", wire.Log{}).Needs(rest.DeployEach),
		rest.Write("POST /ekiden/v1/plan", "Show what apply would do", h.plan, "force strict", definitions, rest.Answers{200: wire.Plan{}}).With(rest.Unaudited).Needs(rest.DeployEach),
		rest.Write("POST /ekiden/v1/apply", "Deploy apps, pods and groups as one deployment", h.apply, "force supersede strict", definitions, rest.Answers{200: wire.Plan{}}).Needs(rest.DeployEach),
		rest.Write("POST /ekiden/v1/scale/{id}", "Scale an app or pod", h.scale, "instances force supersede", nil, rest.Answers{200: wire.Plan{}}).Needs(rest.DeployID),
		rest.Write("POST /ekiden/v1/restart/{id}", "Restart an app or pod", h.restart, "force supersede", nil, rest.Answers{200: wire.Plan{}}).Needs(rest.DeployID),
		rest.Write("POST /ekiden/v1/rebalance/{id}", "Spread the instances of an app or pod again", rebalance, "", nil, rest.Answers{200: wire.Rebalance{}}).Needs(rest.DeployID),
		rest.Write("POST /ekiden/v1/rollback/{id}", "Return an app or pod to its previous configuration, or it or a group to a version", h.rollBack, "to keepCount force supersede", nil, rest.Answers{200: wire.Plan{}}).Needs(rest.DeployID),
		rest.Read("/ekiden/v1/deployments", "List deployments, ended ones too", getHistory, "service active sort"+page, wire.Page[wire.Deployment]{}).Needs(rest.ReadEach),
		rest.Read("/ekiden/v1/deployments/{deploymentId}", "Get a deployment and what it waits for", getDeployment, "", wire.DeploymentDetail{}).With(rest.LeaderOnly).Needs(rest.ReadEach),
		rest.Read("/ekiden/v1/deployments/{deploymentId}/changes", "List what a deployment does to each app and pod", h.getChanges, "offset limit", wire.Page[wire.DeploymentChange]{}).Needs(rest.ReadEach),
	}
	for _, move := range []scheduler.Move{scheduler.Pause, scheduler.Resume, scheduler.Promote, scheduler.RollBack, scheduler.Cancel} {
		name := "POST /ekiden/v1/deployments/{deploymentId}/" + string(move)
		parameters := map[scheduler.Move]string{scheduler.Promote: "force "}[move] + "step"
		all = append(all, rest.Write(name, "Steer a deployment: "+string(move), steer(move), parameters, nil, rest.Answers{200: wire.Deployment{}}).Needs(rest.DeployEach))
	}
	return all
}
