package offers

import (
	"cmp"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

const (
	maxPort = 65535
	// maxScalar is an exabyte in MiB. It keeps sums of thousandths far from overflow.
	maxScalar = 1 << 40
)

// Convert wraps an event and converts its offers. The result points into the event,
// which must not change afterwards.
func Convert(event *scheduler.Event) *Event {
	raw := event.GetOffers().GetOffers()
	converted := &Event{Event: event}
	if len(raw) > 0 {
		converted.Offers = make([]*Offer, len(raw))
		for i := range raw {
			converted.Offers[i] = ConvertOffer(&raw[i])
		}
	}
	return converted
}

// ConvertOffer converts one offer, which must not change afterwards.
func ConvertOffer(raw *mesos.Offer) *Offer {
	domain := raw.GetDomain().GetFaultDomain()
	offer := &Offer{
		ID:   raw.ID.Value,
		Role: raw.GetAllocationInfo().GetRole(),
		Agent: &Agent{
			ID:         raw.AgentID.Value,
			Hostname:   raw.Hostname,
			URL:        agentURL(raw.URL),
			Region:     domain.GetRegion().Name,
			Zone:       domain.GetZone().Name,
			Attributes: ConvertAttributes(raw.Attributes),
		},
		Unavailable: ConvertWindow(raw.Unavailability),
		Pieces:      make([]Piece, len(raw.Resources)),
	}
	for i := range raw.Resources {
		offer.Pieces[i] = ConvertResource(&raw.Resources[i])
	}
	return offer
}

// ConvertWindow converts the unavailability of an offer or inverse offer, which may be nil.
func ConvertWindow(u *mesos.Unavailability) Window {
	if u == nil {
		return Window{}
	}
	window := Window{Start: time.Unix(0, u.Start.Nanoseconds).UTC()}
	if u.Duration != nil {
		window.End = window.Start.Add(time.Duration(u.Duration.Nanoseconds))
	}
	return window
}

// ConvertAttributes gives attributes the form they have in an Agent.
func ConvertAttributes(raw []mesos.Attribute) []Attribute {
	if len(raw) == 0 {
		return nil
	}
	attributes := make([]Attribute, len(raw))
	for i := range raw {
		attributes[i] = Attribute{Name: raw[i].Name, Text: attributeText(&raw[i])}
	}
	slices.SortStableFunc(attributes, func(a, b Attribute) int { return strings.Compare(a.Name, b.Name) })
	return attributes
}

func attributeText(a *mesos.Attribute) string {
	switch a.Type {
	case mesos.SCALAR:
		text := strconv.FormatFloat(a.GetScalar().GetValue(), 'f', 3, 64)
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	case mesos.RANGES:
		var parts []string
		for _, r := range slices.SortedFunc(slices.Values(a.GetRanges().GetRange()), byBegin) {
			parts = append(parts, strconv.FormatUint(r.Begin, 10)+"-"+strconv.FormatUint(r.End, 10))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case mesos.SET:
		return "{" + strings.Join(slices.Sorted(slices.Values(a.GetSet().GetItem())), ",") + "}"
	default:
		return a.GetText().GetValue()
	}
}

func byBegin(a, b mesos.Value_Range) int { return cmp.Compare(a.Begin, b.Begin) }

func agentURL(u *mesos.URL) string {
	if u == nil {
		return ""
	}
	host := cmp.Or(u.Address.GetHostname(), u.Address.GetIP())
	return u.Scheme + "://" + net.JoinHostPort(host, strconv.Itoa(int(u.Address.Port)))
}

// ConvertResource gives a resource the form that it has in an Offer.
func ConvertResource(r *mesos.Resource) Piece {
	piece := Piece{Kind: kindOf(r), Role: cmp.Or(reservation(r).GetRole(), r.GetRole()), Resource: r}
	if piece.Kind == Ports {
		piece.Ranges, piece.Amount = convertPorts(r.GetRanges().GetRange())
	} else if value := r.GetScalar().GetValue(); value > 0 && value <= maxScalar {
		piece.Amount = int64(math.Round(value * 1000))
	}
	return piece
}

func kindOf(r *mesos.Resource) Kind {
	switch {
	case r.Revocable != nil || r.Shared != nil:
		return Other
	case r.Name == "ports" && r.GetType() == mesos.RANGES:
		return Ports
	case r.GetType() != mesos.SCALAR:
		return Other
	case r.Name == "cpus":
		return CPUs
	case r.Name == "mem":
		return Mem
	case r.Name == "gpus":
		return GPUs
	case r.Name == "disk":
		return diskKind(r.Disk)
	}
	return Other
}

func diskKind(disk *mesos.Resource_DiskInfo) Kind {
	source := disk.GetSource()
	switch {
	case disk.GetPersistence() != nil:
		return Volume
	case source == nil:
		return Disk
	case source.Type == mesos.Resource_DiskInfo_Source_PATH || source.Type == mesos.Resource_DiskInfo_Source_MOUNT:
		return SourceDisk
	}
	return Other
}

// convertPorts sorts the ranges and cuts off overlaps and numbers that are not ports.
func convertPorts(raw []mesos.Value_Range) (ranges []Range, count int64) {
	if !slices.IsSortedFunc(raw, byBegin) {
		raw = slices.SortedFunc(slices.Values(raw), byBegin)
	}
	ranges = make([]Range, 0, len(raw))
	next := uint64(1)
	for _, r := range raw {
		if begin, end := max(r.Begin, next), min(r.End, maxPort); begin <= end {
			ranges = append(ranges, Range{Begin: int(begin), End: int(end)})
			count += int64(end - begin + 1)
			next = end + 1
		}
	}
	return ranges, count
}
