package placement_test

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

const roomy = "cpus:100 mem:100000 disk:1000 ports:31000-31999"

var config = placement.Config{FrameworkID: "fw"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// app has one cpu, 128 MiB and one port in role web, unless the fields say otherwise.
func app(fields string) *spec.Run {
	body := strings.TrimSuffix(`{"id":"/app","role":"web",`+fields, ",")
	if !strings.Contains(fields, `"cmd"`) {
		body += `,"cmd":"x"`
	}
	run, _, err := marathon.ParseApp([]byte(body+"}"), "", nil, marathon.Options{Offline: true})
	return must(run, err)
}

// offer reads words such as cpus:2, mem(web):64, ports:1-5,9-9, mount=/m:100 and rack=a.
func offer(host, words string) *offers.Offer { return offers.ConvertOffer(rawOffer(host, words)) }

func rawOffer(host, words string) *mesos.Offer {
	o := &mesos.Offer{
		ID: mesos.OfferID{Value: "offer-" + host}, AgentID: mesos.AgentID{Value: host}, Hostname: host,
		AllocationInfo: &mesos.Resource_AllocationInfo{Role: new("web")},
	}
	for word := range strings.FieldsSeq(words) {
		name, value, _ := strings.Cut(word, "=")
		switch {
		case strings.Contains(word, ":"):
			r := resource(word)
			r.AllocationInfo = o.AllocationInfo
			o.Resources = append(o.Resources, r)
		case name == "id":
			o.ID.Value = value
		case name == "role":
			o.AllocationInfo.Role = &value
		default:
			o.Attributes = append(o.Attributes, mesos.Attribute{Name: name, Type: mesos.TEXT, Text: &mesos.Value_Text{Value: value}})
		}
	}
	return o
}

func resource(word string) mesos.Resource {
	name, value, _ := strings.Cut(word, ":")
	name, role, isReserved := strings.Cut(strings.TrimSuffix(name, ")"), "(")
	r := mesos.Resource{Name: name}
	if isReserved {
		r.Reservations = []mesos.Resource_ReservationInfo{{Type: mesos.Resource_ReservationInfo_STATIC.Enum(), Role: &role}}
	}
	if kind, root, ok := strings.Cut(name, "="); ok {
		source := &mesos.Resource_DiskInfo_Source{Type: mesos.Resource_DiskInfo_Source_PATH, Path: &mesos.Resource_DiskInfo_Source_Path{Root: &root}}
		if kind == "mount" {
			source = &mesos.Resource_DiskInfo_Source{Type: mesos.Resource_DiskInfo_Source_MOUNT, Mount: &mesos.Resource_DiskInfo_Source_Mount{Root: &root}}
		}
		r.Name, r.Disk = "disk", &mesos.Resource_DiskInfo{Source: source}
	}
	if name != "ports" {
		r.Type, r.Scalar = mesos.SCALAR.Enum(), &mesos.Value_Scalar{Value: must(strconv.ParseFloat(value, 64))}
		return r
	}
	r.Type, r.Ranges = mesos.RANGES.Enum(), &mesos.Value_Ranges{}
	for text := range strings.SplitSeq(value, ",") {
		var ports mesos.Value_Range
		must(fmt.Sscanf(text, "%d-%d", &ports.Begin, &ports.End))
		r.Ranges.Range = append(r.Ranges.Range, ports)
	}
	return r
}

// cluster reads "host words" for each offer. One that names no resources is roomy.
func cluster(lines ...string) []*offers.Offer {
	var list []*offers.Offer
	for _, line := range lines {
		host, words, _ := strings.Cut(line, " ")
		if !strings.Contains(words, ":") {
			words += " " + roomy
		}
		list = append(list, offer(host, words))
	}
	return list
}

func identity(run *spec.Run, n int) launch.Identity {
	var id [16]byte
	binary.BigEndian.PutUint64(id[8:], uint64(n))
	return launch.Identity{InstanceID: spec.InstanceID(run.ID, id), Incarnation: 1, Index: n}
}

func template(run *spec.Run) *launch.Template {
	return launch.NewTemplate(run, launch.Config{FrameworkID: config.FrameworkID})
}

// place launches up to count instances and returns their hosts. spread and tally may be nil.
func place(round *placement.Round, run *spec.Run, spread *placement.Spread, count int, tally *placement.Tally) string {
	if spread == nil {
		spread = placement.NewSpread(run)
	}
	var hosts []string
	for _, p := range round.Place(run, spread, count, nil, tally) {
		round.Launch(p, template(run), identity(run, len(hosts)))
		hosts = append(hosts, p.Agent.Hostname)
	}
	return strings.Join(hosts, " ")
}

func operations(calls []mesosclient.Call) []mesos.Offer_Operation {
	var all []mesos.Offer_Operation
	for _, call := range calls {
		all = append(all, must(call.Decode()).GetAccept().GetOperations()...)
	}
	return all
}

func tasks(calls []mesosclient.Call) []mesos.TaskInfo {
	var all []mesos.TaskInfo
	for _, operation := range operations(calls) {
		all = append(all, operation.GetLaunch().GetTaskInfos()...)
	}
	return all
}

// words is the inverse of resource.
func words(resources []mesos.Resource) string {
	var parts []string
	for _, r := range resources {
		name := r.Name
		if source := r.GetDisk().GetSource(); source != nil {
			name = source.GetPath().GetRoot() + source.GetMount().GetRoot()
		}
		for _, reservation := range r.Reservations {
			name += "(" + reservation.GetRole() + ")"
		}
		if r.Ranges != nil {
			parts = append(parts, fmt.Sprintf("%s:%d", name, r.Ranges.Range[0].Begin))
		} else {
			parts = append(parts, fmt.Sprintf("%s:%v", name, r.Scalar.Value))
		}
	}
	return strings.Join(parts, " ")
}
