package launch

import (
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// The labels that tie a dynamic reservation to a framework and to one of its instances.
const (
	FrameworkLabel = "marathon_framework_id"
	InstanceLabel  = "marathon_task_id"
)

// VolumeIDs returns the persistence ids of the instance's volumes at this site, in the
// order of the run's. A new volume's is "safe#name#UUID", with the instance's UUID.
func (t *Template) VolumeIDs(instanceID string, site Site) []string {
	const uuidLength = 36
	var ids []string
	for i, share := range site.Volumes {
		id := share.Resource.GetDisk().GetPersistence().GetID()
		if site.Reserve {
			id = spec.Safe(t.run.ID) + "#" + t.run.Volumes[i].Name + "#" + instanceID[max(0, len(instanceID)-uuidLength):]
		}
		ids = append(ids, id)
	}
	return ids
}

// Release adds the operations that destroy the volumes among these
// dynamically reserved resources and then unreserve them all.
func (a *Accept) Release(held []mesos.Resource) {
	var volumes []mesos.Resource
	bare := slices.Clone(held)
	for i, r := range held {
		if r.GetDisk().GetPersistence() == nil {
			continue
		}
		volumes, bare[i].Disk = append(volumes, r), nil
		if r.Disk.Source != nil {
			bare[i].Disk = &mesos.Resource_DiskInfo{Source: r.Disk.Source}
		}
	}
	a.operate(mesos.Offer_Operation_DESTROY, volumes)
	a.operate(mesos.Offer_Operation_UNRESERVE, bare)
}

// reserve adds RESERVE and CREATE, and returns the site as they leave it.
func (a *Accept) reserve(t *Template, instanceID string, site Site) Site {
	ids := t.VolumeIDs(instanceID, site)
	shares := slices.Concat(site.Shares, site.Volumes)
	reserved := make([]mesos.Resource, len(shares))
	for i, share := range shares {
		reserved[i] = t.reserved(*new(value).of(share), instanceID, t.run.Role)
		shares[i].Resource = &reserved[i]
	}
	a.operate(mesos.Offer_Operation_RESERVE, reserved)

	volumes := reserved[len(site.Shares):]
	for i := range volumes {
		volumes[i].Disk = &mesos.Resource_DiskInfo{
			Persistence: &mesos.Resource_DiskInfo_Persistence{ID: ids[i], Principal: optional(t.config.Principal)},
			Volume:      &mesos.Volume{ContainerPath: t.run.Volumes[i].Name, Mode: mode(false)},
			Source:      volumes[i].GetDisk().GetSource(),
		}
	}
	a.operate(mesos.Offer_Operation_CREATE, volumes)
	site.Shares, site.Volumes, site.Reserve = shares[:len(site.Shares)], shares[len(site.Shares):], false
	return site
}

// Grow adds the RESERVE by which an instance's reservation for a role gets these unreserved shares too.
func (a *Accept) Grow(t *Template, instanceID, role string, shares []Share) {
	reserved := make([]mesos.Resource, len(shares))
	for i, share := range shares {
		reserved[i] = t.reserved(*new(value).of(share), instanceID, role)
	}
	a.operate(mesos.Offer_Operation_RESERVE, reserved)
}

// reserved answers in the format of the offer, which names a role
// on each resource only for a framework without RESERVATION_REFINEMENT.
func (t *Template) reserved(r mesos.Resource, instanceID, role string) mesos.Resource {
	info := mesos.Resource_ReservationInfo{
		Principal: optional(t.config.Principal),
		Labels:    mesosLabels(map[string]string{FrameworkLabel: t.config.FrameworkID, InstanceLabel: instanceID}),
	}
	if r.Role != nil {
		r.Role, r.Reservation = &role, &info
	} else {
		info.Type, info.Role = mesos.Resource_ReservationInfo_DYNAMIC.Enum(), &role
		r.Reservations = []mesos.Resource_ReservationInfo{info}
	}
	return r
}

// operate adds one operation for each resource provider, as Mesos demands.
func (a *Accept) operate(kind mesos.Offer_Operation_Type, resources []mesos.Resource) {
	byProvider := map[string][]mesos.Resource{}
	for _, r := range resources {
		provider := r.GetProviderID().GetValue()
		byProvider[provider] = append(byProvider[provider], r)
	}
	for _, provider := range sortedKeys(byProvider) {
		operation, list := mesos.Offer_Operation{Type: kind}, byProvider[provider]
		switch kind {
		case mesos.Offer_Operation_RESERVE:
			operation.Reserve = &mesos.Offer_Operation_Reserve{Resources: list}
		case mesos.Offer_Operation_CREATE:
			operation.Create = &mesos.Offer_Operation_Create{Volumes: list}
		case mesos.Offer_Operation_DESTROY:
			operation.Destroy = &mesos.Offer_Operation_Destroy{Volumes: list}
		default:
			operation.Unreserve = &mesos.Offer_Operation_Unreserve{Resources: list}
		}
		start := a.openOperation()
		a.w.fields(&operation, operation.Size())
		a.w.close(start)
	}
}

// Holder says whom a piece is reserved for. Held is true of any reservation with Marathon's
// labels. instanceID is set only if it names an instance, and is this framework's or one
// that inherited accepts: reservations outlive the framework that made them. inherited may be nil.
func Holder(piece *offers.Piece, frameworkID string, inherited func(instanceID string) bool) (instanceID string, held bool) {
	if piece.Role == offers.Unreserved {
		return "", false
	}
	framework, hasFramework := piece.Label(FrameworkLabel)
	instanceID, hasInstance := piece.Label(InstanceLabel)
	if _, ok := spec.ParseInstanceID(instanceID); !ok {
		// Before there were instances, the label held a task id.
		ref, _ := spec.ParseTaskID(instanceID)
		instanceID = ref.Instance
	}
	if !hasFramework || framework != frameworkID && (inherited == nil || !inherited(instanceID)) {
		instanceID = ""
	}
	return instanceID, hasFramework || hasInstance
}
