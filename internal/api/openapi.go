package api

import (
	"cmp"
	"path"
	"reflect"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/openapi"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

var parameterTexts = map[string]string{
	"{id}":           "An id without its leading slash. Further slashes are not escaped",
	"{version}":      "A time such as 2020-01-01T00:00:00.000Z",
	"{taskId}":       "A task's id",
	"{instanceId}":   "An instance's id",
	"{deploymentId}": "A deployment's id",
	"{tokenName}":    "An access token's name",
	"message":        "Why, for the audit trail; at most 1,000 bytes",
	"active":         "Only deployments in progress",
	"cmd":            "Only apps whose cmd contains this, in any case",
	"condition":      "Only those that are deploying, suspended, delayed, waiting, unhealthy or running, or jobs that are failed, scheduled or finished",
	"direct":         "Only those directly in the group",
	"dryRun":         "Return the steps and change nothing",
	"embed": "Parts to add. Apps: apps.tasks, apps.counts, apps.deployments, apps.readiness, apps.lastTaskFailure, apps.taskStats. " +
		"Groups: group.groups, group.apps, group.pods, group.apps.tasks and so on. The queue: lastUnusedOffers",
	"event_type":    "Only events of these types",
	"file":          "stdout, the default, or stderr",
	"force":         "Supersede the deployments that hold locks",
	"from":          "A version; the default is the one before `to`",
	"group":         "A group's id; the default is the root",
	"host":          "Only tasks on this host",
	"id":            "Only apps whose id contains this, in any case",
	"instances":     "The new count; required",
	"label":         "A selector such as `a,b==x,c!=y,d in (x,y),e notin (x)`",
	"limit":         "The most items to return; 100 by default",
	"offset":        "Where to start: in a list, in items; in a log, in bytes, from the end if negative",
	"partialUpdate": "Keep the top-level fields that the body lacks; true by default",
	"q":             "Text to search for",
	"run":           "The number of a run",
	"scale":         "Lower the instance count instead of replacing the tasks",
	"service":       "An app's or pod's id",
	"sort":          "The field to sort by, with a minus before it to descend; a refusal lists the fields",
	"step":          "Act only if the deployment is at this step, counted from 1",
	"supersede":     "With force, the only deployments that may be superseded, separated by commas",
	"jobs":          "Only jobs",
	"status":        "Only tasks that are running or staging",
	"strict":        "Refuse unknown fields",
	"to":            "A version; the default is the present one",
	"wipe":          "Replace the instance with a new one, and destroy its persistent volumes",
}

func queryParameter(name string) openapi.Parameter {
	schema := &openapi.Schema{Type: "string"}
	switch {
	case rest.IsSwitch(name):
		schema.Type = "boolean"
	case name == "offset" || name == "limit" || name == "instances" || name == "run" || name == "step":
		schema.Type = "integer"
	case name == "embed" || name == "event_type" || name == "status":
		schema = &openapi.Schema{Type: "array", Items: schema}
	}
	return openapi.Parameter{Name: name, In: "query", Description: parameterTexts[name], Schema: schema}
}

// forms describes the types that write their own JSON.
func forms() map[reflect.Type]any {
	type unreachableTimes spec.UnreachableStrategy
	moment := &openapi.Schema{Type: "string", Format: "date-time"}
	word := func(w string) *openapi.Schema { return &openapi.Schema{Type: "string", Enum: []string{w}} }
	return map[reflect.Type]any{
		reflect.TypeFor[spec.Version]():             moment,
		reflect.TypeFor[state.Time]():               moment,
		reflect.TypeFor[time.Time]():                moment,
		reflect.TypeFor[spec.EnvValue]():            openapi.Either{"", spec.PullConfig{}},
		reflect.TypeFor[spec.Limit]():               openapi.Either{0.0, word("unlimited")},
		reflect.TypeFor[spec.UnreachableStrategy](): openapi.Either{unreachableTimes{}, word("disabled")},
		reflect.TypeFor[spec.ExternalOptions]():     openapi.Either{map[string]string{}, spec.CSIOptions{}},
	}
}

// Generated clients take the names of their types from the document, so a schema
// keeps its name when its Go type gets another, or moves to another package.
var (
	schemaPrefixes = map[string]string{"render": "marathon", "marathon": "spec", "v1": "api", "v2": "api"}
	schemaNames    = map[string]string{
		"marathon.Ref": "wire.Ref", "marathon.Step": "wire.Step", "marathon.Action": "wire.Action", "marathon.Counts": "wire.Counts",
		"rest.Message": "api.message", "change.GroupUpdate": "api.groupUpdate",
		"marathon.AppRequest": "spec.App", "marathon.containerRequest": "spec.Container", "marathon.dockerRequest": "spec.Docker",
		"marathon.dockerCredential": "spec.DockerCredential", "marathon.ipAddress": "spec.IPAddress",
		"marathon.ipDiscovery": "spec.IPDiscovery", "marathon.ipDiscoveryPort": "spec.IPDiscoveryPort",
	}
)

func schemaName(t reflect.Type) string {
	prefix := path.Base(t.PkgPath())
	return cmp.Or(schemaNames[t.String()], cmp.Or(schemaPrefixes[prefix], prefix)+"."+t.Name())
}

func (s *Server) describe() *openapi.Document {
	document := openapi.New("Ekiden", cmp.Or(s.config.Info.Version, "unknown"),
		"Marathon's API under /v2, and what Marathon lacks under /ekiden/v1. A token or a password is needed where the server has any.", forms(), schemaName)
	for _, r := range s.routes {
		op := openapi.Operation{
			Method: r.Method, Path: r.Path, Summary: r.Summary, Body: r.Body, Answers: r.Answers,
			Failure: wire.Error{}, Public: r.Permission == rest.Nothing,
		}
		for _, name := range r.Parameters() {
			op.Parameters = append(op.Parameters, openapi.Parameter{
				Name: strings.Trim(name, "{}"), In: "path", Description: parameterTexts[name], Required: true, Schema: &openapi.Schema{Type: "string"},
			})
		}
		op.Parameters = append(op.Parameters, rest.Each(strings.Fields(r.Query), queryParameter)...)
		if r.Audited() {
			op.Parameters = append(op.Parameters, queryParameter(rest.MessageParameter))
		}
		document.Add(op)
	}
	return document
}
