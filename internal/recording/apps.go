package recording

import (
	"bytes"
	"encoding/json"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// AddDefinitions adds an app, a pod, a group or a list of those, in JSON, to a
// command for an empty cluster. role is that of definitions which name none.
func AddDefinitions(deploy *scheduler.Deploy, body []byte, role string) (warnings []marathon.Warning, err error) {
	bodies := []json.RawMessage{body}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		if bodies, err = marathon.SplitList(body); err != nil {
			return nil, err
		}
	}
	for _, body := range bodies {
		more, err := addDefinition(deploy, body, marathon.Options{MesosRole: role, Offline: true})
		if warnings = append(warnings, more...); err != nil {
			return warnings, err
		}
	}
	return warnings, nil
}

func addDefinition(deploy *scheduler.Deploy, body []byte, options marathon.Options) (warnings []marathon.Warning, err error) {
	header, err := marathon.ReadHeader(body)
	if err != nil {
		return nil, err
	}
	var run *spec.Run
	switch header.Kind {
	case marathon.GroupKind:
		return addGroup(deploy, body, options)
	case marathon.PodKind:
		run, warnings, err = marathon.ParsePod(body, "", options)
	default:
		run, warnings, err = marathon.ParseApp(body, "", nil, options)
	}
	if err == nil {
		deploy.Put = append(deploy.Put, run)
	}
	return warnings, err
}

func addGroup(deploy *scheduler.Deploy, body []byte, options marathon.Options) ([]marathon.Warning, error) {
	top, warnings, err := marathon.ParseGroup(body, "", options)
	if err != nil {
		return warnings, err
	}
	for group := range top.All() {
		deploy.Put = append(deploy.Put, group.Apps...)
		enforce := group.EnforceRole != nil && *group.EnforceRole
		deploy.PutGroups = append(deploy.PutGroups, state.Group{ID: group.ID, Dependencies: group.Dependencies, EnforceRole: enforce})
	}
	return warnings, nil
}
