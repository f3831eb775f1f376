package v1

import (
	"cmp"
	"iter"
	"maps"
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func (h *handlers) volumeRoutes() []*rest.Route {
	return []*rest.Route{
		rest.Read("/ekiden/v1/volumes", "List persistent volumes", getVolumes, "service sort offset limit", wire.Page[wire.Volume]{}).With(rest.LeaderOnly).Needs(rest.ReadEach),
		rest.Write("POST /ekiden/v1/volumes/destroy", "Destroy volumes that are not in use", h.destroyVolumes, "", wire.VolumeIDs{}, rest.Answers{200: wire.Volumes{}}).Needs(rest.DeployEach),
	}
}

func getVolumes(r *rest.Request) (*rest.Response, error) {
	view, outlook, err := r.Outlook()
	if err != nil {
		return nil, err
	}
	id := cmp.Or(idParameter(r, "service"), spec.Root)
	found := matching(allVolumes(view, outlook), func(v wire.Volume) bool { return spec.Within(v.Service, id) })
	return rest.Sorted(r, volumeOrders, found, func(v wire.Volume) wire.Volume { return v })
}

// allVolumes yields those on record, and then the strays.
func allVolumes(view *state.View, outlook *scheduler.Outlook) iter.Seq[wire.Volume] {
	var all []wire.Volume
	for i := range view.AllInstances() {
		all = append(all, volumesOf(view, i)...)
	}
	for instanceID, stray := range outlook.Strays() {
		volume := wire.Volume{Instance: instanceID, Host: stray.Host, Role: stray.Role, State: wire.VolumeStray}
		volume.Service, _ = spec.ParseInstanceID(instanceID)
		if stray.Doomed {
			volume.State = wire.VolumeDestroying
		}
		for _, id := range stray.Volumes {
			volume.ID = id
			all = append(all, volume)
		}
	}
	return slices.Values(all)
}

func volumesOf(view *state.View, i *state.Instance) (volumes []wire.Volume) {
	if i.Reservation == nil {
		return nil
	}
	volume := wire.Volume{Service: i.RunID, Instance: i.ID, Host: i.Host, Role: i.Role, State: volumeState(i), Until: i.Reservation.RetainedUntil}
	run := view.RunAt(i.RunID, i.Version)
	for n, id := range i.Reservation.Volumes {
		volume.ID = id
		// A plan's view can be older than the instance's version.
		if run != nil && n < len(run.Volumes) {
			volume.Name, volume.SizeMiB = run.Volumes[n].Name, run.Volumes[n].SizeMiB
		}
		volumes = append(volumes, volume)
	}
	return volumes
}

func volumeState(i *state.Instance) wire.VolumeState {
	switch {
	case i.Reservation.Release:
		return wire.VolumeDestroying
	case i.Retained():
		return wire.VolumeRetained
	case i.Retired:
		return wire.VolumeSuspended
	default:
		return wire.VolumeInUse
	}
}

func (h *handlers) destroyVolumes(r *rest.Request) (*rest.Response, error) {
	var body wire.VolumeIDs
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if len(body.IDs) == 0 {
		return nil, spec.Invalid("/ids", "is required")
	}
	view, outlook, err := r.Outlook()
	if err != nil {
		return nil, err
	}
	doomed, instanceIDs, err := namedVolumes(allVolumes(view, outlook), body.IDs)
	if err != nil {
		return nil, err
	}
	if _, err := r.Submit(scheduler.DestroyVolumes{Instances: instanceIDs}); err != nil {
		return nil, err
	}
	for n, volume := range doomed {
		doomed[n].State, doomed[n].Until = wire.VolumeDestroying, 0
		h.config.Log.Info("an operator destroys a volume", "volume", volume.ID, "agent", volume.Host, "client", r.ClientAddress())
	}
	return rest.OK(wire.Volumes{Volumes: doomed})
}

// namedVolumes refuses an id that names nothing, and a list that would take an unnamed volume with it.
func namedVolumes(all iter.Seq[wire.Volume], ids []string) (named []wire.Volume, instanceIDs []string, _ error) {
	wanted, found, instances := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, id := range ids {
		wanted[id] = true
	}
	isNamed := func(v wire.Volume) bool { return wanted[v.ID] || wanted[v.Instance] }
	for v := range all {
		if isNamed(v) {
			named, found[v.ID], found[v.Instance], instances[v.Instance] = append(named, v), true, true, true
		}
	}
	for _, id := range ids {
		if !found[id] {
			return nil, nil, rest.Missing("Volume", id)
		}
	}
	for v := range all {
		if instances[v.Instance] && !isNamed(v) {
			return nil, nil, rest.Refuse(http.StatusConflict, "The volumes of an instance go together. Name '%s' too, or the instance '%s'.", v.ID, v.Instance)
		}
	}
	return named, slices.Sorted(maps.Keys(instances)), nil
}

var volumeEffects = map[scheduler.Fate]wire.VolumeEffect{
	scheduler.Destroyed: wire.DestroyVolume, scheduler.Retained: wire.RetainVolume,
	scheduler.Reclaimed: wire.ReuseVolume, scheduler.Unfit: wire.LeaveVolume,
}

func volumesAtStake(c *change.Draft) []wire.VolumeChange {
	changes := []wire.VolumeChange{}
	for _, stake := range c.Reply.Stakes {
		for _, volume := range volumesOf(c.View, stake.Instance) {
			volume.Until = stake.Until
			changes = append(changes, wire.VolumeChange{Volume: volume, Effect: volumeEffects[stake.Fate]})
		}
	}
	return changes
}
