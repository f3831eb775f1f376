package spec

import "fmt"

// ParseApp reads an app. A non-empty id is from the URL and wins over the
// body's. With a base, the body's top-level fields replace the base's; without,
// absent fields take their defaults. The Run's versions are zero.
//
// Warnings are returned with an error too, since a misspelt field often
// explains it. Errors are *Error. A body that asks for a rollback is not a
// definition: see [ReadHeader].
func ParseApp(body []byte, id string, base *App, opts Options) (*Run, []Warning, error) {
	obj, err := readObject(body)
	if err != nil {
		return nil, nil, err
	}
	var r report
	r.warnRepeats(body, obj)
	app := &App{}
	if base != nil {
		app = deepCopy(base)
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
	run := opts.appRun(r.top(), app, Root, base)
	return finish(&r, run)
}

// ParsePod reads a pod, as ParseApp reads an app. A non-empty id is from the
// URL: the body's must be the same or absent.
func ParsePod(body []byte, id string, opts Options) (*Run, []Warning, error) {
	obj, err := readObject(body)
	if err != nil {
		return nil, nil, err
	}
	var r report
	r.warnRepeats(body, obj)
	pod := &Pod{}
	if err := r.decode(obj, pod, false); err != nil {
		return nil, r.warnings, err
	}
	if pod.ID == "" {
		pod.ID = id
	}
	if inBody, inURL := Canonical(Root, pod.ID), Canonical(Root, id); id != "" && inBody != inURL {
		err := badRequest(fmt.Errorf("is %q, but the URL names %q", clip(inBody), clip(inURL)))
		err.Message, err.Details[0].Path = "The pod's id differs from the one in the URL", "/id"
		return nil, r.warnings, err
	}
	run := opts.podRun(r.top(), pod)
	return finish(&r, run)
}

func finish[T any](r *report, result *T) (*T, []Warning, error) {
	if err := r.err(invalidObject); err != nil {
		return nil, r.warnings, err
	}
	return result, r.warnings, nil
}

// appRun normalises and checks a decoded app whose ids are relative to group.
// It returns nil once the request has any fault.
func (o Options) appRun(at *site, app *App, group string, base *App) *Run {
	app.ID = resolveRunID(at.field("id"), group, app.ID)
	app.Dependencies = resolveDependencies(at.field("dependencies"), group, app.Dependencies)
	app.Version, app.VersionInfo = 0, VersionInfo{}
	if base == nil {
		base = &App{}
	}
	o.rewriteOldSpellings(at, app)
	o.normalizeApp(at, app, base)
	app.Role = o.resolveRole(at, roleRequest{app.ID, app.Role, base.Role, app.AcceptedResourceRoles, app.resident()})
	o.checkApp(at, app)
	return checkedRun(at, app, nil)
}

func (o Options) podRun(at *site, pod *Pod) *Run {
	pod.ID, pod.Version = resolveRunID(at.field("id"), Root, pod.ID), 0
	o.normalizePod(at, pod)
	pod.Role = o.resolveRole(at, roleRequest{pod.ID, pod.Role, "", pod.Scheduling.Placement.AcceptedResourceRoles, pod.resident()})
	o.checkPod(at, pod)
	return checkedRun(at, nil, pod)
}

func checkedRun(at *site, app *App, pod *Pod) *Run {
	if at.report.faults > 0 {
		return nil
	}
	run, err := NewRun(app, pod)
	if err != nil {
		at.fail("%v", err)
		return nil
	}
	checkRun(at, run)
	return run
}
