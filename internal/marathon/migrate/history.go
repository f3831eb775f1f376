package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// history is the versions of one app or pod.
type history struct {
	present definition
	pod     bool
	// sharedCgroups is set for a Marathon whose pods all share them, and so do not say it.
	sharedCgroups bool
	// runs are the versions that can be carried over, oldest first. The last is the
	// present one; if that cannot be carried over there are none.
	runs   []*spec.Run
	report Report
}

// read fetches the newest keep versions and those in use, and parses them.
func (h *history) read(ctx context.Context, m client, opts marathon.Options, keep int, inUse map[spec.Version]bool) error {
	id := h.present.head.ID
	present, warnings, err := h.parse(h.present, opts)
	if err != nil {
		h.report.leaveOut(id, "Ekiden refuses its definition: %v", err)
		return nil
	}
	for _, warning := range warnings {
		h.report.note(id, "%v", warning)
	}
	if h.pod && h.sharedCgroups {
		h.report.note(id, "it gets legacySharedCgroups, as in Marathon's upgrade to 1.10; add that to its file, or deploying it restarts the pod")
	}
	versions, err := h.pastVersions(ctx, m)
	if err != nil {
		return err
	}
	for i, version := range versions {
		if len(versions)-i < keep || inUse[version] {
			if err := h.readPast(ctx, m, opts, version); err != nil {
				return err
			}
		}
	}
	h.add(present, h.present)
	return nil
}

func (h *history) versionsPath() string {
	if h.pod {
		return "/v2/pods" + h.present.head.ID + "::versions"
	}
	return "/v2/apps" + h.present.head.ID + "/versions"
}

// pastVersions returns those before the present one, oldest first.
func (h *history) pastVersions(ctx context.Context, m client) (versions []spec.Version, err error) {
	if h.pod {
		versions, err = getOptional[[]spec.Version](ctx, m, h.versionsPath())
	} else {
		var answer struct{ Versions []spec.Version }
		answer, err = getOptional[struct{ Versions []spec.Version }](ctx, m, h.versionsPath())
		versions = answer.Versions
	}
	versions = slices.DeleteFunc(versions, func(v spec.Version) bool { return v <= 0 || v >= h.present.head.Version })
	slices.Sort(versions)
	return slices.Compact(versions), err
}

func (h *history) readPast(ctx context.Context, m client, opts marathon.Options, version spec.Version) error {
	past, err := get[definition](ctx, m, h.versionsPath()+"/"+version.String())
	if err != nil && !errors.Is(err, errNotFound) {
		return err
	}
	var run *spec.Run
	if past.head.Version = version; err == nil {
		run, _, err = h.parse(past, opts)
	}
	if err != nil {
		h.report.note(h.present.head.ID, "the past version %v is not carried over: %v", version, err)
	} else {
		h.add(run, past)
	}
	return nil
}

func (h *history) parse(d definition, opts marathon.Options) (*spec.Run, []marathon.Warning, error) {
	opts.AnySize = true // it runs already
	switch {
	case d.head.Version <= 0:
		return nil, nil, errors.New("it has no version")
	case d.head.ID != h.present.head.ID || !spec.ValidPath(d.head.ID):
		return nil, nil, errors.New("its id is not valid")
	case h.pod:
		run, warnings, err := marathon.ParsePod(d.text, "", opts)
		if err == nil && h.sharedCgroups {
			run.Pod.LegacySharedCgroups = true
		}
		return run, warnings, err
	}
	body, err := withoutRepeats(d.text)
	if err != nil {
		return nil, nil, err
	}
	return marathon.ParseApp(body, "", nil, opts)
}

// withoutRepeats drops the old spellings that Marathon before 1.5 shows beside the new ones.
func withoutRepeats(app []byte) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(app, &fields); err != nil {
		return nil, err
	}
	for old, current := range map[string]string{"uris": "fetch", "ports": "portDefinitions"} {
		if value, ok := fields[current]; ok && string(value) != "null" {
			delete(fields, old)
		}
	}
	return json.Marshal(fields)
}

// add appends the next newer version. A pod does not say when its configuration
// last changed, so that is worked out from the version before.
func (h *history) add(run *spec.Run, d definition) {
	version, told := d.head.Version, d.head.VersionInfo
	config := told.LastConfigChangeAt
	if n := len(h.runs); config == 0 && n > 0 && spec.Compare(h.runs[n-1], run) == spec.Scale {
		config = h.runs[n-1].ConfigVersion
	}
	h.runs = append(h.runs, run.At(version, cmp.Or(config, version), cmp.Or(told.LastScalingAt, version)))
}

// at returns the version that an instance was launched from. If Marathon no longer
// has it, the next newer one stands in under its number.
func (h *history) at(version spec.Version) *spec.Run {
	present := h.runs[len(h.runs)-1]
	if version <= 0 || version >= present.Version {
		return present
	}
	i, found := slices.BinarySearchFunc(h.runs, version, func(run *spec.Run, v spec.Version) int { return cmp.Compare(run.Version, v) })
	if !found {
		newer := h.runs[i]
		if version < newer.ConfigVersion {
			h.report.note(newer.ID, "some instances run version %v, which cannot be read; they are checked as those of %v are", version, newer.Version)
		}
		h.runs = slices.Insert(h.runs, i, newer.At(version, min(version, newer.ConfigVersion), version))
	}
	return h.runs[i]
}
