package model

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// maxScalar keeps every sum of thousandths inside an int64.
const maxScalar = 1e12

// toPool validates resources and converts them. A resource that names an
// allocation role must name this one.
func toPool(resources []mesos.Resource, role string) (pool, error) {
	out := make(pool, 0, len(resources))
	for i := range resources {
		r := &resources[i]
		p, err := toPiece(r)
		if err != nil {
			return nil, fmt.Errorf("Resource '%s' is invalid: %w", p, err)
		}
		if allocated := r.AllocationInfo.GetRole(); allocated != "" && allocated != role {
			return nil, fmt.Errorf("Resource '%s' is allocated to role '%s', and the offer to '%s'", p, allocated, role)
		}
		out.add(p)
	}
	return out, nil
}

func toPiece(r *mesos.Resource) (piece, error) {
	p := piece{name: r.Name, typ: r.GetType()}
	if r.Name == "" {
		return p, errors.New("Empty resource name")
	}
	if err := p.setValue(r); err != nil {
		return p, err
	}
	reservations, err := reservationsOf(r)
	if err != nil {
		return p, err
	}
	p.traits = newTraits(reservations, r.Disk)
	switch {
	case r.Disk != nil && r.Name != "disk":
		return p, errors.New("DiskInfo should not be set for " + r.Name + " resource")
	case r.Revocable != nil || r.Shared != nil:
		return p, errors.New("No agent has revocable or shared resources")
	case p.volume() && len(reservations) == 0:
		return p, errors.New("Persistent volumes cannot be created from unreserved resources")
	case p.volume() && r.Disk.Volume == nil:
		return p, errors.New("Expecting 'volume' to be set for persistent volume")
	case p.volume() && r.Disk.Volume.HostPath != nil:
		return p, errors.New("Expecting 'host_path' to be unset for persistent volume")
	case p.volume():
		return p, validateID(r.Disk.Persistence.ID)
	case r.Disk.GetVolume() != nil:
		return p, errors.New("Non-persistent volume not supported")
	}
	return p, nil
}

func (p *piece) setValue(r *mesos.Resource) error {
	switch {
	case p.typ == mesos.SCALAR && r.Scalar != nil && r.Ranges == nil && r.Set == nil:
		if !(math.Abs(r.Scalar.Value) <= maxScalar) {
			return errors.New("Invalid scalar resource: value is not finite or too large")
		}
		p.milli = int64(math.Round(r.Scalar.Value * 1000))
		if r.Scalar.Value != 0 && p.milli <= 0 {
			return errors.New("Invalid scalar resource: value <= 0")
		}
	case p.typ == mesos.RANGES && r.Ranges != nil && r.Scalar == nil && r.Set == nil:
		p.ranges = coalesce(slices.Clone(r.Ranges.Range))
		if slices.ContainsFunc(r.Ranges.Range, func(r mesos.Value_Range) bool { return r.Begin > r.End }) {
			return errors.New("Invalid ranges resource: begin > end")
		}
		if count(p.ranges) != count(r.Ranges.Range) {
			return errors.New("Invalid ranges resource: overlapping ranges")
		}
	case p.typ == mesos.SET && r.Set != nil && r.Scalar == nil && r.Ranges == nil:
		p.items = sortedSet(slices.Clone(r.Set.Item))
		if len(p.items) != len(r.Set.Item) {
			return errors.New("Invalid set resource: duplicated elements")
		}
	default:
		return errors.New("Invalid " + strings.ToLower(p.typ.String()) + " resource")
	}
	return nil
}

func count(ranges []mesos.Value_Range) (n uint64) {
	for _, r := range ranges {
		n += r.End - r.Begin + 1
	}
	return n
}

// reservationsOf reads either of Mesos's two reservation formats.
func reservationsOf(r *mesos.Resource) ([]mesos.Resource_ReservationInfo, error) {
	for _, reservation := range r.Reservations {
		if reservation.Type == nil || reservation.Role == nil {
			return nil, errors.New("Invalid reservation: 'Resource.ReservationInfo.type' and 'role' must be set")
		}
		if *reservation.Role == "*" {
			return nil, errors.New("Invalid reservation: role \"*\" cannot be reserved")
		}
	}
	switch {
	case len(r.Reservations) > 0:
		return r.Reservations, nil
	case r.GetRole() == "*" && r.Reservation != nil:
		return nil, errors.New("Invalid reservation: role \"*\" cannot be reserved")
	case r.GetRole() == "*":
		return nil, nil
	case r.Reservation == nil:
		return staticReservation(*r.Role), nil
	}
	return []mesos.Resource_ReservationInfo{{
		Type: mesos.Resource_ReservationInfo_DYNAMIC.Enum(), Role: r.Role,
		Principal: r.Reservation.Principal, Labels: r.Reservation.Labels,
	}}, nil
}

func staticReservation(role string) []mesos.Resource_ReservationInfo {
	return []mesos.Resource_ReservationInfo{{Type: mesos.Resource_ReservationInfo_STATIC.Enum(), Role: &role}}
}

// newTraits leaves out of the key what Mesos leaves out when it compares
// resources: the order of labels, and where a volume is mounted.
func newTraits(reservations []mesos.Resource_ReservationInfo, disk *mesos.Resource_DiskInfo) *traits {
	if len(reservations) == 0 && disk == nil {
		return nil
	}
	var key strings.Builder
	for _, r := range reservations {
		var labels []string
		for _, l := range r.Labels.GetLabels() {
			labels = append(labels, strconv.Quote(l.Key)+":"+strconv.Quote(l.GetValue()))
		}
		slices.Sort(labels)
		fmt.Fprintf(&key, "(%s,%q,%q,%s)", r.GetType(), r.GetRole(), r.GetPrincipal(), labels)
	}
	if s := disk.GetSource(); s != nil {
		fmt.Fprintf(&key, "[%s:%q,%q,%q]", s.Type, s.Path.GetRoot()+s.Mount.GetRoot(), s.GetID(), s.GetProfile())
	}
	if p := disk.GetPersistence(); p != nil {
		fmt.Fprintf(&key, "[%q]", p.ID)
	}
	return &traits{key: key.String(), reservations: reservations, disk: disk}
}

// wire converts p for a framework with or without RESERVATION_REFINEMENT.
func (p pool) wire(refined bool, allocation *mesos.Resource_AllocationInfo) []mesos.Resource {
	out := make([]mesos.Resource, len(p))
	values := make([]struct {
		typ    mesos.Value_Type
		scalar mesos.Value_Scalar
		ranges mesos.Value_Ranges
	}, len(p))
	for i := range p {
		q, r, v := &p[i], &out[i], &values[i]
		v.typ, v.scalar.Value, v.ranges.Range = q.typ, float64(q.milli)/1000, q.ranges
		r.Name, r.Type, r.Disk, r.AllocationInfo = q.name, &v.typ, q.disk(), allocation
		switch q.typ {
		case mesos.SCALAR:
			r.Scalar = &v.scalar
		case mesos.RANGES:
			r.Ranges = &v.ranges
		default:
			r.Set = &mesos.Value_Set{Item: q.items}
		}
		switch reservation := q.reservation(); {
		case refined:
			r.Reservations = q.reservations()
		case reservation == nil:
			r.Role = new("*")
		case q.dynamic():
			r.Role = reservation.Role
			r.Reservation = &mesos.Resource_ReservationInfo{Principal: reservation.Principal, Labels: reservation.Labels}
		default:
			r.Role = reservation.Role
		}
	}
	return out
}

func (p piece) String() string {
	value := strconv.FormatFloat(float64(p.milli)/1000, 'f', -1, 64)
	switch p.typ {
	case mesos.RANGES:
		var parts []string
		for _, r := range p.ranges {
			parts = append(parts, fmt.Sprintf("%d-%d", r.Begin, r.End))
		}
		value = "[" + strings.Join(parts, ",") + "]"
	case mesos.SET:
		value = "{" + strings.Join(p.items, ",") + "}"
	}
	return p.name + p.key() + ":" + value
}

func (p pool) String() string {
	parts := make([]string, len(p))
	for i := range p {
		parts[i] = p[i].String()
	}
	return strings.Join(parts, "; ")
}
