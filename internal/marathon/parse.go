package marathon

import (
	"cmp"
	"fmt"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// ParseApp reads an app. A non-empty id is from the URL and wins over the
// body's. With a base, the body's top-level fields replace the base's; without,
// absent fields take their defaults. The Run's versions are zero.
//
// Warnings are returned with an error too, since a misspelt field often
// explains it. Errors are *Error. A body that asks for a rollback is not a
// definition: see [ReadHeader].
func ParseApp(body []byte, id string, base *spec.App, opts Options) (*spec.Run, []Warning, error) {
	obj, err := readObject(body)
	if err != nil {
		return nil, nil, err
	}
	var r findings
	named := cmp.Or(id, idIn(obj, spec.Root))
	if weigh[AppRequest](opts, r.top(), named, obj); r.faults > 0 {
		return nil, nil, r.err(spec.NotValid)
	}
	r.warnRepeats(body, obj)
	app := &AppRequest{}
	if base != nil {
		app = requestFor(base)
		app.yieldToOldSpellings(obj)
	}
	if err := r.decode(obj, app, base != nil); err != nil {
		return nil, r.warnings, err
	}
	// A definition that was read back may carry its version. Any other that does
	// is probably meant as a rollback, and must not pass for one.
	if base != nil && app.Version != base.Version && !has(obj, "versionInfo") {
		r.top().fail("version may only be combined with id")
	}
	if id != "" {
		app.ID = id
	}
	opts.update = id != "" || base != nil
	opts.keepCount(&app.Instances, has(obj, "instances"), named)
	run := opts.appRun(r.top(), app, spec.Root, base)
	return finish(&r, run)
}

// ParsePod reads a pod, as ParseApp reads an app. A non-empty id is from the
// URL: the body's must be the same or absent.
func ParsePod(body []byte, id string, opts Options) (*spec.Run, []Warning, error) {
	obj, err := readObject(body)
	if err != nil {
		return nil, nil, err
	}
	var r findings
	named := cmp.Or(id, idIn(obj, spec.Root))
	if weigh[spec.Pod](opts, r.top(), named, obj); r.faults > 0 {
		return nil, nil, r.err(spec.NotValid)
	}
	r.warnRepeats(body, obj)
	pod := &spec.Pod{}
	if err := r.decode(obj, pod, false); err != nil {
		return nil, r.warnings, err
	}
	if pod.ID == "" {
		pod.ID = id
	}
	if inBody, inURL := spec.Canonical(spec.Root, pod.ID), spec.Canonical(spec.Root, id); id != "" && inBody != inURL {
		err := badRequest(fmt.Errorf("is %q, but the URL names %q", spec.Clip(inBody), spec.Clip(inURL)))
		err.Message, err.Details[0].Path = "The pod's id differs from the one in the URL", "/id"
		return nil, r.warnings, err
	}
	scaling, _ := obj["scaling"].(object)
	opts.keepCount(&pod.Scaling.Instances, has(scaling, "instances"), named)
	run := opts.podRun(r.top(), pod)
	return finish(&r, run)
}

func finish[T any](r *findings, result *T) (*T, []Warning, error) {
	if err := r.err(spec.NotValid); err != nil {
		return nil, r.warnings, err
	}
	return result, r.warnings, nil
}

// appRun normalises and checks a decoded app whose ids are relative to group.
// It returns nil once the request has any fault.
func (o Options) appRun(at *site, request *AppRequest, group string, base *spec.App) *spec.Run {
	request.ID = resolveRunID(at.field("id"), group, request.ID)
	request.Dependencies = resolveDependencies(at.field("dependencies"), group, request.Dependencies)
	request.Version, request.VersionInfo = 0, spec.VersionInfo{}
	if base == nil {
		base = &spec.App{}
	}
	app := o.rewriteOldSpellings(at, request)
	o.normalizeApp(at, app, base)
	app.Role = o.resolveRole(at, roleRequest{app.ID, app.Role, base.Role, app.AcceptedResourceRoles, app.Resident()})
	o.checkApp(at, app)
	return o.checkedRun(at, app, nil)
}

func (o Options) podRun(at *site, pod *spec.Pod) *spec.Run {
	pod.ID, pod.Version = resolveRunID(at.field("id"), spec.Root, pod.ID), 0
	o.normalizePod(at, pod)
	pod.Role = o.resolveRole(at, roleRequest{pod.ID, pod.Role, "", pod.Scheduling.Placement.AcceptedResourceRoles, pod.Resident()})
	o.checkPod(at, pod)
	return o.checkedRun(at, nil, pod)
}

func (o Options) checkedRun(at *site, app *spec.App, pod *spec.Pod) *spec.Run {
	if at.findings.faults > 0 {
		return nil
	}
	run, err := spec.NewRun(app, pod)
	if err != nil {
		at.fail("%v", err)
		return nil
	}
	checkRun(at, run)
	checkJob(at, run)
	o.checkSize(at, run)
	o.checkDockerEngine(at, run)
	o.checkSecretUses(at, run)
	if o.Mesos != nil {
		warnOfTooNew(at, o.Mesos(), run)
	}
	return run
}
